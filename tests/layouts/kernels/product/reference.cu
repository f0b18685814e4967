extern "C" __global__ void reference(const signed char *a, const signed char *b, double *d, int k) {
  int sum = 0;
  for (int i = 0; i < k; i++) sum += a[blockIdx.x * k + i] * b[threadIdx.x * k + i];
  d[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
