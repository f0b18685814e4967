// Where a piece's results go. One that is a whole request writes the output. The others write f32
// partial results, which the kernel `combine` weighs by their log-sum-exp.
#pragma once

#include <kwb/launch.cuh>
#include <kwb/softmax.cuh>

#include "split.cuh"

// Here and below, a thread has two rows as in an accumulator: `row`, and the one 8 further on.
__device__ inline void write_final_lse(const Problem &problem, int request, int row, float2 lse) {
  const int quarter = threadIdx.x % 4;
  row += 8 * quarter;
  if (quarter >= 2 || row >= problem.rows()) return;
  problem.lse[size_t(request) * problem.rows() + row] = quarter ? lse.y : lse.x;
}

__device__ inline void write_lse(const Problem &problem, const Piece &piece, int row, float2 lse) {
  if (piece.slot == whole) {
    write_final_lse(problem, piece.request, row, lse);
  } else if (threadIdx.x % 4 == 0 && row / 16 * 16 < problem.rows()) {
    problem.partial_lse[problem.strip(piece.slot, row)][row % 8] = lse;
  }
}

// Neighbouring lanes trade halves, so that four lanes write a whole sector at a time.
__device__ inline void write_final_sums(const Problem &problem, int request, int row, int column,
                                        const float (&sums)[128]) {
  const int quarter = threadIdx.x % 4;
#pragma unroll
  for (int lower = 0; lower < 2; lower++, row += 8) {
    T *start =
        problem.o + (size_t(request) * problem.rows() + unsigned(row)) * latent + unsigned(column);
    uint2 *to = reinterpret_cast<uint2 *>(start) + quarter / 2 + quarter % 2 * 2;
#pragma unroll
    for (int i = 2 * lower; i < 128; i += 8) {
      const unsigned left = kwb::matrix_pair<T>(sums[i], sums[i + 1]);
      const unsigned right = kwb::matrix_pair<T>(sums[i + 4], sums[i + 5]);
      const unsigned got = __shfl_xor_sync(~0u, quarter % 2 ? left : right, 1);
      if (row < problem.rows()) to[i / 8 * 4] = quarter % 2 ? uint2{got, right} : uint2{left, got};
    }
  }
}

// The 256 columns from `column` on. Whole warps call.
__device__ inline void write_sums(const Problem &problem, const Piece &piece, int row, int column,
                                  float (&sums)[128], float2 shares) {
  if (__all_sync(~0u, row >= problem.rows())) return;
  kwb::scale_rows(sums, shares);
  if (__all_sync(~0u, piece.slot == whole))
    return write_final_sums(problem, piece.request, row, column, sums);
  float4(*to)[32] = problem.partial_o[problem.strip(piece.slot, row)] + column / 8;
#pragma unroll
  for (int i = 0; i < 128; i += 4) {
    to[i / 4][threadIdx.x % 32] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  }
}

// Two columns of one row, summed over the pieces.
struct Blend {
  float top = -1e38f, total = 0;
  float2 sum = {};

  __device__ void add(const float (&lse)[cfg::gather], const float2 (&o)[cfg::gather]) {
    float new_top = top;
#pragma unroll
    for (const float one : lse) new_top = fmaxf(new_top, one);
    const float decay = kwb::approximate_exp2((top - new_top) * kwb::log2_e);
    sum = {sum.x * decay, sum.y * decay};
    total *= decay;
    top = new_top;
#pragma unroll
    for (int i = 0; i < cfg::gather; i++) {
      const float weight = kwb::approximate_exp2((lse[i] - top) * kwb::log2_e);
      sum = {sum.x + o[i].x * weight, sum.y + o[i].y * weight};
      total += weight;
    }
  }

  __device__ void write(const Problem &problem, int request, int row, int column) const {
    if (row >= problem.rows()) return;
    const float share = total > 0 ? 1 / total : 0;
    T *to = problem.o + (size_t(request) * problem.rows() + row) * latent + column;
    *reinterpret_cast<unsigned *>(to) = kwb::matrix_pair<T>(sum.x * share, sum.y * share);
  }

  __device__ float lse() const {
    return top + __logf(total);
  }
};

// A warp joins the eight columns from `column` on of one strip. It asks for `cfg::gather` pieces
// before it uses any, since each is a trip to L2. A branch between them would undo that.
__device__ inline void combine_strip(const Problem &problem, Span span, int request, int row,
                                     int column) {
  Blend upper, lower;
  for (int first = span.first; first <= span.last; first += cfg::gather) {
    float2 o[2][cfg::gather];
    float lse[2][cfg::gather];
#pragma unroll
    for (int i = 0; i < cfg::gather; i++) {
      // Past the end the last piece is read again, and given no weight.
      const int part = min(first + i, span.last);
      const float hidden = first + i > span.last ? __int_as_float(0xFF800000) : 0;
      const size_t strip = problem.strip(slot_of(part, part == span.first), row);
      const float4 sums = problem.partial_o[strip][column / 8][threadIdx.x % 32];
      const float2 logs = problem.partial_lse[strip][row % 8];
      o[0][i] = {sums.x, sums.y};
      o[1][i] = {sums.z, sums.w};
      lse[0][i] = logs.x + hidden;
      lse[1][i] = logs.y + hidden;
    }
    upper.add(lse[0], o[0]);
    lower.add(lse[1], o[1]);
  }
  upper.write(problem, request, row, column + threadIdx.x % 4 * 2);
  lower.write(problem, request, row + 8, column + threadIdx.x % 4 * 2);
  if (column == 0) write_final_lse(problem, request, row, {upper.lse(), lower.lse()});
}

// Each warp takes eight columns, of every `gridDim.y`th strip of every `gridDim.z`th request.
extern "C" __global__ void __launch_bounds__(32 * cfg::combine_warps, 1)
    combine(const __grid_constant__ Problem problem) {
  kwb::wait_for_previous_kernel();
  const int column = (blockIdx.x * cfg::combine_warps + threadIdx.x / 32) * 8;
  for (int request = blockIdx.z; request < problem.batch; request += gridDim.z) {
    const Span span = problem.spans[request];
    if (span.first == span.last) continue;
    for (int row = blockIdx.y * 16; row < problem.rows(); row += gridDim.y * 16) {
      combine_strip(problem, span, request, row + threadIdx.x % 32 / 4, column);
    }
  }
}
