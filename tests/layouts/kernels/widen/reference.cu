extern "C" __global__ void reference(const unsigned short *x, double *y) {
  y[threadIdx.x] = x[threadIdx.x];
}
