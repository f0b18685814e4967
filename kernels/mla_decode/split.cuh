// Sharing ragged requests out evenly, and joining the results again.
//
// The requests' pages are laid end to end, with a unit before and after each request for the cost of
// starting and ending it. That line is cut into equal parts, one for each block of a row tile. What
// a part holds of one request is a piece. A piece that is a whole request writes the output; the
// others write f32 partial results, which `combine` weighs by their log-sum-exp.
#pragma once

#include <kwb/launch.cuh>
#include <kwb/softmax.cuh>

using T = cfg::dtype;

constexpr int page_tokens = 64;
constexpr int latent = 512;
constexpr int depth = 576;  // with the rotary part
constexpr int whole = -1;

struct Piece {
  int request;
  int length;
  int first_page;
  int pages;  // 0 once the part has no piece left
  int slot;   // of its partial results, or `whole`
};

// The parts that hold a request's pages.
struct Span {
  int first, last;
};

struct Problem {
  const int *table, *lengths;
  T *o;
  float *lse;
  float *partial_o, *partial_lse;  // [2 * parts][rows]
  Span *spans;
  int batch, s, heads, table_width, parts;
  float scale;

  __device__ int rows() const {
    return s * heads;
  }

  __device__ int tokens_seen(int length, int row) const {
    return length - max(s - 1 - row / heads, 0);
  }

  // Where a piece's results for `row` go, in the output or among the partial ones.
  __device__ size_t place(const Piece &piece, int row) const {
    return size_t(piece.slot == whole ? piece.request : piece.slot) * rows() + row;
  }
};

// A part holds at most one cut piece that starts its request, and one that continues it.
__device__ inline int slot_of(int part, bool starts_request) {
  return 2 * part + starts_request;
}

// A part's pieces, in order. A whole warp constructs it, and any of its lanes can then go on alone.
class Part {
 public:
  Part() = default;

  __device__ Part(const Problem &problem, int index) : index(index), total(0), request(0), start(0) {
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
  __device__ Piece next(const Problem &problem, bool records) {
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
      return {own, length, first, end - first, end - first == pages ? whole : slot_of(index, first == 0)};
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

// The page at `index` of a piece. That of an empty request may be any, since all of it is hidden.
__device__ inline int page_of(const Problem &problem, const Piece &piece, int index) {
  if (piece.length == 0) return 0;
  return problem.table[size_t(piece.request) * problem.table_width + piece.first_page + index];
}

// For the thread's two rows of an accumulator, the upper of which is `row`.
__device__ inline void write_lse(const Problem &problem, const Piece &piece, int row, float2 lse) {
  const int quarter = threadIdx.x % 4;
  row += 8 * quarter;
  if (quarter >= 2 || row >= problem.rows()) return;
  (piece.slot == whole ? problem.lse : problem.partial_lse)[problem.place(piece, row)] = quarter ? lse.y : lse.x;
}

// The same for the 256 columns from `column` on. Each four lanes write a whole sector at a time.
__device__ inline void write_sums(const Problem &problem, const Piece &piece, int row, int column,
                                  const float (&sums)[128], float2 shares) {
  const int quarter = threadIdx.x % 4;
#pragma unroll
  for (int lower = 0; lower < 2; lower++) {
    const bool exists = row + 8 * lower < problem.rows();
    const size_t start = problem.place(piece, row + 8 * lower) * latent + column;
    const float share = lower ? shares.y : shares.x;
    const auto pair = [&](int i) { return float2{sums[4 * i + 2 * lower] * share, sums[4 * i + 2 * lower + 1] * share}; };
    if (piece.slot != whole) {
      float2 *to = reinterpret_cast<float2 *>(problem.partial_o + start) + quarter;
#pragma unroll
      for (int i = 0; i < 32; i++) {
        if (exists) to[4 * i] = pair(i);
      }
      continue;
    }
    uint2 *to = reinterpret_cast<uint2 *>(problem.o + start) + quarter / 2 + quarter % 2 * 2;
#pragma unroll
    for (int i = 0; i < 32; i += 2) {
      const unsigned left = kwb::matrix_pair<T>(pair(i).x, pair(i).y);
      const unsigned right = kwb::matrix_pair<T>(pair(i + 1).x, pair(i + 1).y);
      const unsigned got = __shfl_xor_sync(~0u, quarter % 2 ? left : right, 1);
      if (exists) to[2 * i] = quarter % 2 ? uint2{got, right} : uint2{left, got};
    }
  }
}

// A warp joins 128 columns of one row.
__device__ inline void combine_row(const Problem &problem, Span span, int request, int row, int column) {
  const int lane = threadIdx.x % 32;
  const auto place = [&](int part) { return size_t(slot_of(part, part == span.first)) * problem.rows() + row; };
  float top = -1e38f;
  for (int part = span.first + lane; part <= span.last; part += 32) {
    top = fmaxf(top, problem.partial_lse[place(part)]);
  }
  top = kwb::warp_max(top);

  float total = 0;
  float4 sum = {};
#pragma unroll 8
  for (int part = span.first; part <= span.last; part++) {
    const float weight = __expf(problem.partial_lse[place(part)] - top);
    const float4 o = reinterpret_cast<const float4 *>(problem.partial_o + place(part) * latent + column)[lane];
    sum = {sum.x + weight * o.x, sum.y + weight * o.y, sum.z + weight * o.z, sum.w + weight * o.w};
    total += weight;
  }
  const float share = total > 0 ? 1 / total : 0;
  const size_t at = size_t(request) * problem.rows() + row;
  reinterpret_cast<uint2 *>(problem.o + at * latent + column)[lane] = {
      kwb::matrix_pair<T>(sum.x * share, sum.y * share), kwb::matrix_pair<T>(sum.z * share, sum.w * share)};
  if (column == 0 && lane == 0) problem.lse[at] = top + __logf(total);
}

// The blocks of grid row y take every `gridDim.y`th request, and share out its rows.
extern "C" __global__ void __launch_bounds__(128) combine(const __grid_constant__ Problem problem) {
  kwb::wait_for_previous_kernel();
  for (int request = blockIdx.y; request < problem.batch; request += gridDim.y) {
    const Span span = problem.spans[request];
    if (span.first == span.last) continue;
    for (int row = blockIdx.x; row < problem.rows(); row += gridDim.x) {
      combine_row(problem, span, request, row, threadIdx.x / 32 * 128);
    }
  }
}
