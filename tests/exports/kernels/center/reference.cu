__global__ void gather(const int *x, int *sums, long long n) {
  int sum = 0;
  int positives = 0;
  for (long long i = blockIdx.x * 64 + threadIdx.x; i < n; i += gridDim.x * 64) {
    sum += x[i];
    positives += x[i] > 0;
  }
  atomicAdd(&sums[0], sum);
  atomicAdd(&sums[1], positives);
}

__global__ void apply(const int *x, const int *offset, const int *sums, const int *before,
                      double *total, double *y, long long n, int gain) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i == 0) *total = *before + sums[0];
  if (i < n) y[i] = gain * x[i] - sums[0] + sums[1] + (offset ? offset[i] : 0);
}
