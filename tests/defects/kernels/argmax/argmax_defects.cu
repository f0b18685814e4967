// Defects under a verifier, a setup and a mask, beside another right answer that must pass.
#include "../defect.cuh"

extern "C" __global__ void argmax(const float *x, const int *lengths, int *place, float *largest,
                                  int columns) {
  const float *row = x + blockIdx.x * columns;
  const int length = HAS(ignores_lengths) ? columns : lengths[blockIdx.x];
  if (length == 0) return;
  int best = 0;
  for (int i = 1; i < length; i++) {
    if (row[i] > row[best] || (HAS(last_of_ties) && row[i] == row[best])) best = i;
  }
  place[blockIdx.x] = best + HAS(off_by_one);
  largest[blockIdx.x] = row[best];
}
