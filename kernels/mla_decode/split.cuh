// Sharing ragged requests out evenly, in mla_paged_v2 to _v4.
//
// The requests' pages are laid end to end, with a unit before and after each request for the cost
// of starting and ending it. That line is cut into equal parts, one for each block of a row tile.
// What a part holds of one request is a piece.
#pragma once

#include "shapes.cuh"

// The parts that hold a request's pages.
struct Span {
  int first, last;
};

struct Problem {
  const int *table, *lengths;
  T *o;
  float *lse;
  // For each slot and strip of 16 rows, as the threads hold them.
  float4 (*partial_o)[latent / 8][32];
  float2 (*partial_lse)[8];
  Span *spans;
  int batch, s, heads, table_width, parts;
  float scale;

  __device__ int rows() const {
    return s * heads;
  }

  __device__ int tokens_seen(int length, int row) const {
    return length - max(s - 1 - row / heads, 0);
  }

  __device__ size_t strip(unsigned slot, unsigned row) const {
    return size_t(slot) * ((rows() + 15u) / 16) + row / 16;
  }
};

// A part's pieces, in order. A whole warp constructs it, and any of its lanes can then go on alone.
class Part {
 public:
  Part() = default;

  __device__ Part(const Problem &problem, int index)
      : index(index), total(0), request(0), start(0) {
    const int lane = threadIdx.x % 32;
    for (int i = lane; i < problem.batch; i += 32) total += units(problem.lengths[i]);
    total = __reduce_add_sync(~0u, total);
    parts = min(problem.parts, total);
    if (index >= parts) request = problem.batch;

    // Skips the requests that end before this part begins, 32 at a time.
    for (int skipped = 32; skipped == 32 && request < problem.batch; request += skipped) {
      const bool exists = request + lane < problem.batch;
      unsigned end = exists ? units(problem.lengths[request + lane]) : 0;
      const unsigned own = end;
      for (int distance = 1; distance < 32; distance *= 2) {
        const unsigned before = __shfl_up_sync(~0u, end, distance);
        if (lane >= distance) end += before;
      }
      const bool skips = exists && start + end <= boundary(index);
      skipped = __popc(__ballot_sync(~0u, skips));
      start += __reduce_add_sync(~0u, skips ? own : 0);
    }
  }

  // With `records`, also tells `combine` where the requests that start here are.
  __device__ Piece next(const Problem &problem, bool records = blockIdx.x == 0) {
    const int from = boundary(index);
    const int to = boundary(index + 1);
    while (request < problem.batch && start < to) {
      const int length = problem.lengths[request];
      const int pages = units(length) - 2;
      const int offset = start + 1;
      const int first = max(from - offset, 0);
      const int end = min(to - offset, pages);
      const int own = request++;
      start += pages + 2;
      if (first >= end) continue;
      if (records && first == 0) problem.spans[own] = {index, owner(offset + pages - 1)};
      return {own, length, first, end - first,
              end - first == pages ? whole : slot_of(index, first == 0)};
    }
    return {};
  }

 private:
  // An empty request counts as one page, all hidden.
  __device__ static int units(int length) {
    return max((length + page_tokens - 1) / page_tokens, 1) + 2;
  }

  // The first `total % parts` parts are one unit longer.
  __device__ int boundary(int part) const {
    return part * (total / parts) + min(part, total % parts);
  }

  __device__ int owner(int unit) const {
    const int longer = total % parts;
    return unit < boundary(longer) ? unit / (total / parts + 1) : (unit - longer) / (total / parts);
  }

  int index, parts;
  int total;
  int request;  // the next one
  int start;    // of that request on the line
};
