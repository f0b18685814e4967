extern "C" __global__ void reference(const float *x, double *y, int n) {
  for (int i = threadIdx.x; i < n; i += 32) y[blockIdx.x * n + i] = x[i * n + blockIdx.x];
}
