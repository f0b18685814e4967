// What the versions on tensor cores have in common: a page of the cache in shared memory, and the
// pieces that requests are cut into. A tile of queries has the shape of a page.
#pragma once

#include <kwb/tma.cuh>
#include <kwb/wgmma.cuh>

using T = cfg::dtype;

constexpr int page_tokens = 64;
constexpr int latent = 512;
constexpr int depth = 576;  // with the rotary part

constexpr int slabs = depth / 64;  // of 64 rows by 64 columns; the last is the rotary part
constexpr int slab_bytes = 64 * 128;
static_assert(sizeof(T) == 2, "a slab's row is 128 bytes");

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

constexpr int whole = -1;

// What one block's part of the work holds of one request.
struct Piece {
  int request;
  int length;
  int first_page;
  int pages;  // 0 once the part has no piece left
  int slot;   // of its partial results, or `whole`
};

// A part holds at most one cut piece that starts its request, and one that continues it.
__device__ inline int slot_of(int part, bool starts_request) {
  return 2 * part + starts_request;
}

// The page at `index` of a piece. That of an empty request may be any, since all of it is hidden.
template <class Problem>
__device__ int page_of(const Problem &problem, const Piece &piece, int index) {
  if (piece.length == 0) return 0;
  return problem.table[size_t(piece.request) * problem.table_width + piece.first_page + index];
}
