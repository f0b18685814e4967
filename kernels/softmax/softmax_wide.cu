// Softmax that reads each element once, where softmax_rows reads it twice.
//
// The row stays in registers. One that is too long for a block, or one of only a few, is cut into
// slices for the blocks of a cluster, which exchange their tallies through shared memory. The
// exponential is taken twice: holding it as f32 would halve the bytes that an SM has in flight.
#include <kwb/convert.cuh>
#include <kwb/exchange.cuh>
#include <kwb/launch.cuh>
#include <kwb/row.cuh>

#include "tally.cuh"

using T = cfg::dtype;
using Slice = kwb::RowShare<T, cfg::slice, cfg::width, cfg::threads>;

using Exchange = kwb::ClusterGather<cfg::blocks>;

__device__ Tally merge_blocks(Exchange &exchange, Tally of_block) {
  const float4 message = exchange.gather({of_block.top, of_block.sum})[threadIdx.x % cfg::blocks];
  return Tally{message.x, message.y}.merge_lanes<cfg::blocks>();
}

extern "C" __global__ void __launch_bounds__(cfg::most_threads, cfg::resident_blocks)
    softmax_wide(const T *x, T *y, int rows) {
  __shared__ Exchange exchange;
  const long long row = (long long)(blockIdx.x / cfg::blocks) * blockDim.y + threadIdx.y;
  const int first_column = blockIdx.x % cfg::blocks * cfg::slice;
  const long long start = row * cfg::columns + first_column;
  x += row * cfg::x_step + first_column;
  const auto inside = [&](int p) {
    const bool ragged = cfg::slice * cfg::blocks > cfg::columns;
    return (cfg::threads > 32 || row < rows) && Slice::inside(p) &&
           (!ragged || first_column + Slice::column(p) < cfg::columns);
  };
  if constexpr (cfg::blocks > 1) exchange.open();

  const T masked = T(__uint_as_float(0xFF800000));  // minus infinity
  Slice slice;
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int p = 0; p < Slice::packs; p++) {
    slice.held[p] = kwb::stream_in_if<cfg::width>(inside(p), x + Slice::column(p), masked);
  }
  kwb::release_next_kernel();

  Tally tally;
#pragma unroll
  for (int p = 0; p < Slice::packs; p++) tally.top = fmaxf(tally.top, kwb::largest(slice.held[p]));
#pragma unroll
  for (int p = 0; p < Slice::packs; p++) {
    const auto values = kwb::widen(slice.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) tally.sum += tally.weight_of(values[i]);
  }
  tally = tally.merge_lanes<(cfg::threads < 32 ? cfg::threads : 32)>();
  if constexpr (Slice::warps > 1) tally = merge_warps<Slice::warps>(tally);
  if constexpr (cfg::blocks > 1) tally = merge_blocks(exchange, tally);

  const float scale = 1 / tally.sum;
#pragma unroll
  for (int p = 0; p < Slice::packs; p++) {
    auto values = kwb::widen_again(slice.held[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) values[i] = tally.weight_of(values[i]) * scale;
    if (inside(p)) kwb::stream_out(y + start + Slice::column(p), kwb::narrow<T>(values));
  }
}
