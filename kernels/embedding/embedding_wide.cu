// y[t] = table[ids[t]], or zeros for an id outside the table.
//
// A block takes one segment of a row, so a few tokens still spread over many SMs; short rows share
// a block. It waits for memory twice: for the id, and then for all its packs at once. The id's
// address follows from the block's number alone, since a decode step feels each instruction.
#include <kwb/launch.cuh>
#include <kwb/stream.cuh>

using T = cfg::dtype;

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    embedding_wide(const int *ids, const T *table, T *y, unsigned tokens) {
  constexpr bool shares_block = cfg::block_rows > 1;
  const unsigned token =
      shares_block ? blockIdx.x * cfg::block_rows + threadIdx.y : blockIdx.x / cfg::segments;
  const auto column = [&](int p) {
    const unsigned segment = blockIdx.x % cfg::segments;
    return ((segment * cfg::packs + p) * cfg::threads + threadIdx.x) * cfg::width;
  };
  kwb::wait_for_previous_kernel();
  if (shares_block && token >= tokens) return;
  const unsigned id = ids[token];  // a negative one becomes too large
  kwb::release_next_kernel();

  kwb::Pack<T, cfg::width> held[cfg::packs];
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const bool wanted = id < cfg::vocabulary && column(p) < cfg::hidden;
    held[p] =
        kwb::stream_in_if<cfg::width>(wanted, table + (long long)id * cfg::hidden + column(p));
  }
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    if (column(p) < cfg::hidden)
      kwb::stream_out(y + (long long)token * cfg::hidden + column(p), held[p]);
  }
}
