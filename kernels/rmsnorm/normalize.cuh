// RMSNorm of this thread's row, up to the last rounding: what rmsnorm_wide and its quantising
// twin share. The row stays in registers between summing the squares and scaling.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/row.cuh>

using T = cfg::dtype;
using Row = kwb::RowShare<T, cfg::hidden, cfg::width, cfg::threads>;
using Floats = kwb::Pack<float, cfg::width>;

// Adds the residual's row to `row`, and stores the sum in its place.
__device__ inline void add_residual(Row &row, T *residual, bool exists) {
  Row other;
  other.stream_in(residual, exists);
#pragma unroll
  for (int p = 0; p < Row::packs; p++) {
    Floats sum = kwb::widen(row.held[p]);
    const Floats earlier = kwb::widen(other.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) sum[i] += earlier[i];
    row.held[p] = kwb::narrow<T>(sum);
    if (exists && Row::inside(p)) kwb::stream_out(residual + Row::column(p), row.held[p]);
  }
}

// Whole warps call `emit(element, values, inside)` for each pack; `element` counts from the start
// of the tensor, and a pack that is not `inside` it must not be written. `x_step` is the
// distance between rows of x.
template <long long x_step = cfg::hidden, class Emit>
__device__ void normalize(const T *x, const T *w, T *residual, int tokens, Emit emit) {
  __shared__ alignas(16) float partials[Row::warps];
  const bool exists = cfg::threads > 32 || Row::number() < tokens;
  const long long start = Row::number() * cfg::hidden;

  // Early weights cost registers. They save a trip to memory, which a decode step feels.
  Row weights, row;
  if constexpr (cfg::early_weights) weights.stream_in(w);
  kwb::wait_for_previous_kernel();
  row.stream_in(x + Row::number() * x_step, exists);
  kwb::release_next_kernel();
  if constexpr (cfg::add_residual) add_residual(row, residual + start, exists);

  const float squares = Row::sum(row.sum_of_squares(), partials);
  const float scale = rsqrtf(squares * float(1.0 / cfg::hidden) + float(cfg::eps));
  if constexpr (!cfg::early_weights) weights.stream_in(w);
#pragma unroll
  for (int p = 0; p < Row::packs; p++) {
    Floats values = kwb::widen_again(row.held[p]);
    Floats factors = kwb::widen(weights.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) {
      if constexpr (cfg::weight_bias != 0) factors[i] += float(cfg::weight_bias);
      values[i] = values[i] * scale * factors[i];
    }
    emit(start + Row::column(p), values, exists && Row::inside(p));
  }
}
