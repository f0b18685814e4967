extern "C" __global__ void reference(const float *x, const float *before, double *y, double *bound,
                                     long long n, double alpha) {
  const long long i = blockIdx.x * 128LL + threadIdx.x;
  if (i >= n) return;
  y[i] = alpha * x[i] + before[i];
  bound[i] = 0x1p-23 * fabs(alpha * x[i]);
}
