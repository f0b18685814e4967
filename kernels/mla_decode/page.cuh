// For mla_paged_v2 to _v4, which load every page whole, with whatever its unused slots hold.
#pragma once

#include "results.cuh"

// Zeroes the values of the tokens from `used` on: stale NaN would survive a probability of 0.
// `Threads` neighbouring threads call.
template <int Threads>
__device__ inline void clear_unused_values(Page &page, int used) {
#pragma unroll 1
  for (int slab = 0; slab < slabs - 1; slab++) {
#pragma unroll 1
    for (int i = used * 8 + threadIdx.x % Threads; i < page_tokens * 8; i += Threads) {
      reinterpret_cast<uint4 *>(page[slab])[i] = {};
    }
  }
}
