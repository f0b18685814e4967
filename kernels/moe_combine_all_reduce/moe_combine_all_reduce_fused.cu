// The end of a tensor-parallel MoE layer at decode: combine and all-reduce in one launch.
//
// Each rank sums the rows of its own experts and stores that part from its registers into its
// region of every rank's inbox. After one barrier, each adds up the regions of its own.
#include <kwb/launch.cuh>
#include <kwb/ranks.cuh>

#include "../all_reduce/sum.cuh"
#include "../moe_combine/gather.cuh"

using T = cfg::dtype;
using Pack = kwb::Pack<T, cfg::width>;

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    combine_and_reduce(const T *rows, const int *slots, const float *weights, T *y,
                       kwb::Peers<T> inbox, kwb::RankBarrier<cfg::ranks> barrier, int elements) {
  const int first = blockIdx.x * cfg::threads * cfg::width;
  const int step = gridDim.x * cfg::threads * cfg::width;
  kwb::wait_for_previous_kernel();
  barrier.arrive();  // our inbox is free

  for (int start = first; start < elements; start += step) {
    const int element = start + threadIdx.x * cfg::width, pair = element / cfg::hidden * cfg::top_k;
    Pack part;
    if (element < elements) {
      part = kwb::narrow<T>(gather<cfg::top_k, cfg::hidden, cfg::width>(
          rows + element % cfg::hidden, slots + pair, weights + pair));
    }
    if (start == first) barrier.wait();  // the first gather has hidden its latency
#pragma unroll
    for (int peer = 0; peer < cfg::ranks; peer++) {
      if (element < elements)
        kwb::stream_out(inbox[peer] + barrier.rank * elements + element, part);
    }
  }
  barrier.sync();  // every part of this block's elements has come

  for (int element = first + threadIdx.x * cfg::width; element < elements; element += step) {
    Pack parts[cfg::ranks];
#pragma unroll
    for (int peer = 0; peer < cfg::ranks; peer++) {
      parts[peer] = kwb::stream_in<cfg::width>(inbox[barrier.rank] + peer * elements + element);
    }
    kwb::stream_out(y + element, sum_of(parts));
  }
}
