// LayerNorm that reads each element once: y = (x - mean) / sqrt(variance + eps) * w + b.
//
// The row stays in registers, so the variance is taken around the mean in a second reduction,
// which costs no memory traffic and cannot cancel as mean(x^2) - mean(x)^2 does.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/row.cuh>

using T = cfg::dtype;
using Row = kwb::RowShare<T, cfg::hidden, cfg::width, cfg::threads>;

// The mean over the row of `term(element)`.
template <class Term>
__device__ float mean_of(const Row &row, float (&partials)[Row::warps], Term term) {
  float sum = 0;
#pragma unroll
  for (int p = 0; p < Row::packs; p++) {
    if (!Row::inside(p)) break;
    const auto values = kwb::widen(row.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) sum += term(values[i]);
  }
  return Row::sum(sum, partials) * float(1.0 / cfg::hidden);
}

extern "C" __global__ void __launch_bounds__(cfg::most_threads, cfg::resident_blocks)
    layernorm_wide(const T *x, const T *w, const T *b, T *y, int tokens) {
  __shared__ alignas(16) float sums[Row::warps], squares[Row::warps];
  const bool exists = cfg::threads > 32 || Row::number() < tokens;
  const long long start = Row::number() * cfg::hidden;

  Row weights, biases, row;
  if constexpr (cfg::early_weights) {
    weights.stream_in(w);
    biases.stream_in(b);
  }
  kwb::wait_for_previous_kernel();
  row.stream_in(x + Row::number() * cfg::x_step, exists);
  kwb::release_next_kernel();

  const float mean = mean_of(row, sums, [](float v) { return v; });
  const float variance = mean_of(row, squares, [=](float v) { return (v - mean) * (v - mean); });
  const float scale = rsqrtf(variance + float(cfg::eps));
  if constexpr (!cfg::early_weights) {
    weights.stream_in(w);
    biases.stream_in(b);
  }
#pragma unroll
  for (int p = 0; p < Row::packs; p++) {
    auto values = kwb::widen_again(row.held[p]);
    const auto factors = kwb::widen(weights.held[p]), shifts = kwb::widen(biases.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) {
      values[i] = (values[i] - mean) * scale * factors[i] + shifts[i];
    }
    if (exists && Row::inside(p))
      kwb::stream_out(y + start + Row::column(p), kwb::narrow<T>(values));
  }
}
