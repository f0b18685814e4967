// The setup, reference and verifier of moe_dispatch.
//
// Counts and offsets have one right value. The order of an expert's rows is free, so slots and rows
// are verified: each pair has a slot of its own among its expert's, which holds its token.
#include "routing.cuh"

using T = cfg::dtype;

// `counts` starts as zero.
extern "C" __global__ void count(const int *ids, int *counts, long long pairs, int first_expert,
                                 int experts) {
  const long long pair = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const long long expert = pair < pairs ? (long long)ids[pair] - first_expert : -1;
  if (expert >= 0 && expert < experts) atomicAdd(&counts[expert], 1);
}

extern "C" __global__ void add_up(const int *counted, double *counts, double *offsets, int experts,
                                  int align) {
  long long offset = 0;
  for (int expert = 0; expert < experts; expert++) {
    counts[expert] = counted[expert];
    offsets[expert] = offset;
    offset += (counted[expert] + align - 1) / align * align;
  }
  offsets[experts] = offset;
}

// One warp to a row.
extern "C" __global__ void mask_padding(const double *counts, const double *offsets,
                                        unsigned char *mask, int experts, long long hidden) {
  const long long row = blockIdx.x;
  bool used = false;
  for (int expert = threadIdx.x; expert < experts; expert += 32) {
    used |= row >= offsets[expert] && row < offsets[expert] + counts[expert];
  }
  used = __any_sync(~0u, used);
  for (long long i = threadIdx.x; i < hidden; i += 32) mask[row * hidden + i] = used;
}

// One block to a pair. `takers` starts as zero.
extern "C" __global__ void verify(const T *x, const int *ids, const double *counts,
                                  const double *offsets, const T *rows, const int *slots,
                                  unsigned char *rows_wrong, unsigned char *slots_wrong,
                                  int *takers, int first_expert, int experts, int top_k,
                                  long long hidden) {
  const long long pair = blockIdx.x, expert = (long long)ids[pair] - first_expert;
  const long long slot = slots[pair];
  const bool local = expert >= 0 && expert < experts;
  const bool placed = local && slot >= offsets[expert] && slot < offsets[expert] + counts[expert];
  if (threadIdx.x == 0) {
    slots_wrong[pair] = placed ? atomicAdd(&takers[slot], 1) > 0 : local || slot != -1;
  }
  for (long long i = threadIdx.x; placed && i < hidden; i += blockDim.x) {
    const float wanted = x[pair / top_k * hidden + i];
    if (float(rows[slot * hidden + i]) != wanted) rows_wrong[slot * hidden + i] = true;
  }
}
