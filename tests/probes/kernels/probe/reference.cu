extern "C" __global__ void scramble(unsigned *x) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long bits = (index + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
  x[index] = (bits ^ bits >> 27) * 0x94D049BB133111EBULL >> 32;
}

extern "C" __global__ void reference(double *out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}
