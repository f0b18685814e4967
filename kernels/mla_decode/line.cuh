// Sharing ragged requests out evenly, in mla_paged_v5.
//
// The requests' pages are laid end to end, with a margin before and after each request. It stands
// for the cost of starting and ending the request, and a cut that falls into it cuts no request.
// That line is cut into equal parts, one for each block of a row tile.
#pragma once

#include <kwb/ragged.cuh>

#include "shapes.cuh"

struct PartialStrip;

// A request, and the parts that hold its pages.
struct Cut {
  int request, first, last;
};

struct Problem {
  static constexpr int s = cfg::s, rows = cfg::rows;

  const T *q;
  const int *table, *lengths;
  T *o;
  float *lse;
  PartialStrip *partials;
  Cut *cuts;  // for each part, the request that it continues; or zeros
  int batch, table_width;
  int even_parts;  // so many parts cut requests of equal length evenly, or not at all
  float scale;

  __device__ static int tokens_seen(int length, int row) {
    return length - max(s - 1 - row / int(cfg::heads), 0);
  }
};

// An empty request counts as one page, all hidden.
__device__ inline int pages_in(int length) {
  return max((length + page_tokens - 1) / page_tokens, 1);
}

__device__ inline int units_in(int length) {
  return pages_in(length) + 2 * cfg::margin;
}

// A block's pieces, in order.
struct Part {
  int from, to;  // on the line
  int request;   // the next one
  int start;     // of that request on the line

  __device__ Piece next(const Problem &problem) {
    while (start < to) {
      const int length = problem.lengths[request];
      const int pages = pages_in(length);
      const int offset = start + cfg::margin;
      const int first = max(from - offset, 0);
      const int count = min(to - offset, pages) - first;
      const int own = request++;
      start += units_in(length);
      if (count <= 0) continue;
      return {own, length, first, count, count == pages ? whole : slot_of(blockIdx.y, first == 0)};
    }
    return {};
  }
};

// A whole warp calls everything. Each lane adds up a stretch of the requests, so that finding a
// part takes one trip to memory and two scans.
class Line {
 public:
  __device__ explicit Line(const Problem &problem) : problem(problem) {
    constexpr int at_once = 8;
    const int first = lane * stretch, end = min(first + stretch, problem.batch);
    int least = 0x7FFFFFFF, most = 0;
    for (int i = first; i < first + stretch; i += at_once) {
#pragma unroll
      for (int request = i; request < i + at_once; request++) {
        const int units = units_in(problem.lengths[min(request, problem.batch - 1)]);
        if (request < end) stretch_units += units;
        least = min(least, units);
        most = max(most, units);
      }
    }
    total = __reduce_add_sync(~0u, stretch_units);
    const bool equal = __reduce_min_sync(~0u, least) == __reduce_max_sync(~0u, most);
    parts = equal ? problem.even_parts : gridDim.y;
  }

  __device__ Part own_part() const {
    const kwb::EvenParts even(total, parts);
    const int from = even.start(blockIdx.y);
    if (from >= total) return {};
    const kwb::Stretch<int> near = kwb::warp_find(stretch_units, from);
    int start = near.start;
    for (int first = near.lane * stretch;; first += 32) {
      const int units = first + lane < problem.batch ? units_in(problem.lengths[first + lane]) : 0;
      const kwb::Stretch<int> found = kwb::warp_find(units, from - start);
      if (found.lane >= 0) {
        return {from, even.start(blockIdx.y + 1), first + found.lane, start + found.start};
      }
      start += __reduce_add_sync(~0u, units);
    }
  }

  // The request that this block continues, if it does.
  __device__ Cut own_cut() const {
    const Part part = own_part();
    const int first = part.start + cfg::margin;
    const int last = first + pages_in(problem.lengths[part.request]) - 1;
    if (part.from <= first || part.from > last) return {};
    const kwb::EvenParts even(total, parts);
    return {part.request, even.owner(first), even.owner(last)};
  }

 private:
  const Problem &problem;
  const int lane = threadIdx.x % 32;
  const int stretch = (problem.batch + 31) / 32;
  int stretch_units = 0, total, parts;
};
