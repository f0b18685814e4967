// The values that quantize is to encode: x itself, with no error allowed.
using T = cfg::dtype;

extern "C" __global__ void reference(const T *x, double *values, double *bound, long long hidden,
                                     long long x_step) {
  const long long start = blockIdx.x * hidden;
  for (long long i = threadIdx.x; i < hidden; i += blockDim.x) {
    values[start + i] = float(x[blockIdx.x * x_step + i]);
    bound[start + i] = 0;
  }
}
