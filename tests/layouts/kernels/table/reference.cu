extern "C" __global__ void reference(const long long *x, double *y) {
  y[blockIdx.x * blockDim.x + threadIdx.x] = x[threadIdx.x];
}
