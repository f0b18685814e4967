// Counting a router's choices, and laying the experts' buffers out one after another.
#pragma once

// Lives in shared memory. All threads of the block call each function but `add`.
template <int Experts, int Align>
struct Census {
  int counts[Experts];
  int offsets[Experts + 1];

  __device__ void clear() {
    for (int expert = threadIdx.x; expert < Experts; expert += blockDim.x) counts[expert] = 0;
    __syncthreads();  // no count is cleared after it has grown
  }

  // Returns how many were added to this expert before.
  __device__ int add(int expert) {
    return atomicAdd(&counts[expert], 1);
  }

  // The first warp takes the running sum of the padded counts, a run of experts to each lane.
  __device__ void lay_out() {
    constexpr int run = (Experts + 31) / 32;
    __syncthreads();  // the counts are complete
    if (threadIdx.x < 32) {
      const int first = threadIdx.x * run;
      int sizes[run], own = 0;
#pragma unroll
      for (int i = 0; i < run; i++) {
        sizes[i] = first + i < Experts ? (counts[first + i] + Align - 1u) / Align * Align : 0;
        own += sizes[i];
      }
      int end = own;
#pragma unroll
      for (int distance = 1; distance < 32; distance *= 2) {
        const int before = __shfl_up_sync(~0u, end, distance);
        if (threadIdx.x >= distance) end += before;
      }
      int offset = end - own;
#pragma unroll
      for (int i = 0; i < run; i++) {
        if (first + i < Experts) offsets[first + i] = offset;
        offset += sizes[i];
      }
      if (threadIdx.x == 31) offsets[Experts] = end;
    }
    __syncthreads();  // the offsets are visible
  }

  __device__ void store(int *counts_out, int *offsets_out) const {
    for (int expert = threadIdx.x; expert <= Experts; expert += blockDim.x) {
      if (expert < Experts) counts_out[expert] = counts[expert];
      offsets_out[expert] = offsets[expert];
    }
  }
};
