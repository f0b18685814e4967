// The setup, reference and verifier of moe_dispatch.
//
// Counts and offsets have one right value. The order of an expert's rows is free, so slots and rows
// are verified: each pair has a slot of its own among its expert's, which holds its token.
// Where there are several ranks, blockIdx.y is the one that holds the experts.
#include "routing.cuh"

using T = cfg::dtype;

// The number of a pair's expert on this rank, or -1.
__device__ int local_expert(long long id, int first_expert, int experts) {
  const long long expert = id - first_expert - (long long)blockIdx.y * experts;
  return expert >= 0 && expert < experts ? expert : -1;
}

// The rows that the reference has given to an expert of this rank.
struct Buffers {
  const double *counts, *offsets;
  int experts;

  __device__ bool holds(int expert, long long row) const {
    const double start = offsets[blockIdx.y * (experts + 1) + expert];
    return row >= start && row < start + counts[blockIdx.y * experts + expert];
  }
};

// `counts` starts as zero.
extern "C" __global__ void count(const int *ids, int *counts, long long pairs, int first_expert,
                                 int experts) {
  const long long pair = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const int expert = pair < pairs ? local_expert(ids[pair], first_expert, experts) : -1;
  if (expert >= 0) atomicAdd(&counts[blockIdx.y * experts + expert], 1);
}

extern "C" __global__ void add_up(const int *counted, double *counts, double *offsets, int experts,
                                  int align) {
  offsets += blockIdx.y * (experts + 1);
  offsets[0] = 0;
  for (int expert = 0; expert < experts; expert++) {
    const long long count = counted[blockIdx.y * experts + expert];
    counts[blockIdx.y * experts + expert] = count;
    offsets[expert + 1] = offsets[expert] + (count + align - 1) / align * align;
  }
}

// One warp to a row.
extern "C" __global__ void mask_padding(Buffers buffers, unsigned char *mask, long long hidden) {
  bool used = false;
  for (int expert = threadIdx.x; expert < buffers.experts; expert += 32) {
    used |= buffers.holds(expert, blockIdx.x);
  }
  used = __any_sync(~0u, used);
  const long long row = (long long)blockIdx.y * gridDim.x + blockIdx.x;
  for (long long i = threadIdx.x; i < hidden; i += 32) mask[row * hidden + i] = used;
}

// One block to a pair. `takers` starts as zero.
extern "C" __global__ void verify(const T *x, const int *ids, Buffers buffers, const T *rows,
                                  const int *slots, unsigned char *rows_wrong,
                                  unsigned char *slots_wrong, int *takers, int first_expert,
                                  int top_k, long long capacity, long long hidden) {
  const long long pair = blockIdx.x, listed = (long long)blockIdx.y * gridDim.x + pair;
  const int expert = local_expert(ids[pair], first_expert, buffers.experts);
  const long long slot = slots[listed], row = blockIdx.y * capacity + slot;
  const bool placed = expert >= 0 && buffers.holds(expert, slot);
  if (threadIdx.x == 0) {
    slots_wrong[listed] = placed ? atomicAdd(&takers[row], 1) > 0 : expert >= 0 || slot != -1;
  }
  for (long long i = threadIdx.x; placed && i < hidden; i += blockDim.x) {
    const float wanted = x[pair / top_k * hidden + i];
    if (float(rows[row * hidden + i]) != wanted) rows_wrong[row * hidden + i] = true;
  }
}
