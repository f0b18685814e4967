// y[t] = the sum over k of weights[t, k] * rows[slots[t, k]].
//
// It gathers where dispatch scatters, so it needs no atomics and gives the same bits every time.
// The output is one flat list of packs, with a thread to each.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>

#include "gather.cuh"

using T = cfg::dtype;

// Without the bound's 1, ptxas saves registers by waiting for each row before it asks for the next.
extern "C" __global__ void __launch_bounds__(cfg::warps * 32, 1)
    moe_combine_wide(const T *rows, const int *slots, const float *weights, T *y,
                     long long elements) {
  const unsigned long long element = kwb::flat_item<1>(0) * cfg::width;
  const long long first_pair = element / cfg::hidden * cfg::top_k;
  kwb::wait_for_previous_kernel();
  kwb::release_next_kernel();
  if (element >= elements) return;
  const auto sum = gather<cfg::top_k, cfg::hidden, cfg::width>(
      rows + element % cfg::hidden, slots + first_pair, weights + first_pair);
  kwb::stream_out(y + element, kwb::narrow<T>(sum));
}
