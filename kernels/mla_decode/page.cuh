// A page of the cache in shared memory, and the products over it. A tile of queries has the same
// shape.
#pragma once

#include <kwb/tma.cuh>
#include <kwb/wgmma.cuh>

#include "results.cuh"

constexpr int slabs = depth / 64;  // of 64 rows by 64 columns; the last is the rotary part
constexpr int slab_bytes = 64 * 128;

using Slab = char[slab_bytes];
using Page = Slab[slabs];

// The row that this lane points at, to move step `index` of its warp's 16 rows of a slab.
__device__ inline kwb::SharedAddress operand_row(const Slab &slab, int index) {
  const int lane = threadIdx.x % 32;
  const unsigned offset =
      (threadIdx.x / 32 % 4 * 16 + lane % 16) * 128 + index * 32 + lane / 16 * 16;
  return kwb::shared_address(slab) + kwb::swizzled<128>(offset);
}

// Half of the page's values: 256 columns, which lie in four slabs.
__device__ inline kwb::SharedOperand<kwb::Major::mn> values_of(const Page &page, int half) {
  return kwb::SharedOperand<kwb::Major::mn>(page[4 * half], slab_bytes);
}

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
