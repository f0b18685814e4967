// Softmax with one block to a row, which it reads twice: once for the largest element and the sum
// together, and once to scale. It holds nothing, so it takes a row of any length on any GPU.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>

#include "tally.cuh"

using T = cfg::dtype;

constexpr int step = cfg::warps * 32 * cfg::width;

extern "C" __global__ void __launch_bounds__(cfg::warps * 32) softmax_rows(const T *x, T *y) {
  const long long start = (long long)blockIdx.x * cfg::columns;
  x += (long long)blockIdx.x * cfg::x_step;
  kwb::wait_for_previous_kernel();

  Tally own;
  for (long long column = threadIdx.x * cfg::width; column < cfg::columns; column += step) {
    const auto values = kwb::widen(kwb::load<cfg::width>(x + column));
    Tally pack;
#pragma unroll
    for (int i = 0; i < cfg::width; i++) pack.top = fmaxf(pack.top, values[i]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) pack.sum += pack.weight_of(values[i]);
    own = own.merge(pack);
  }
  const Tally row = merge_warps<cfg::warps>(own.merge_lanes());
  kwb::release_next_kernel();

  const float scale = 1 / row.sum;
  for (long long column = threadIdx.x * cfg::width; column < cfg::columns; column += step) {
    auto values = kwb::widen(kwb::load<cfg::width>(x + column));
#pragma unroll
    for (int i = 0; i < cfg::width; i++) values[i] = row.weight_of(values[i]) * scale;
    kwb::store(y + start + column, kwb::narrow<T>(values));
  }
}
