extern "C" __global__ void reference(const float *x, double *y) {
  y[blockIdx.x * 128 + threadIdx.x] = x[blockIdx.x * 128 + 127 - threadIdx.x];
}
