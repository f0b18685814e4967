extern "C" __global__ void reference(const long long *wanted, double *y) {
  y[blockIdx.x] = wanted[blockIdx.x];
}
