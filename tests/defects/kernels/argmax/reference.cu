extern "C" __global__ void setup(int *lengths, int columns, unsigned seed) {
  lengths[blockIdx.x] = blockIdx.x == 1 ? 0 : 1 + (seed + blockIdx.x * 7) % columns;
}

__device__ float largest_of(const float *row, int length) {
  float largest = row[0];
  for (int i = 1; i < length; i++) largest = fmaxf(largest, row[i]);
  return largest;
}

extern "C" __global__ void reference(const float *x, const int *lengths, double *largest,
                                     unsigned char *mask, int columns) {
  largest[blockIdx.x] = largest_of(x + blockIdx.x * columns, lengths[blockIdx.x]);
  mask[blockIdx.x] = lengths[blockIdx.x] > 0;
}

extern "C" __global__ void verify(const float *x, const int *lengths, const int *place,
                                  unsigned char *wrong, int columns) {
  const float *row = x + blockIdx.x * columns;
  const int length = lengths[blockIdx.x];
  const int at = place[blockIdx.x];
  wrong[blockIdx.x] = length > 0 && (at < 0 || at >= length || row[at] != largest_of(row, length));
}
