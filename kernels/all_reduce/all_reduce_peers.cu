// All-reduce by loads from the peers' memory.
//
// Each rank either sums everything for itself, which is least work for two ranks, or (`sliced`)
// sums its share and stores that to all, which moves 2 (n - 1) / n of the tensor over each link
// instead of n - 1 times it.
#include <kwb/launch.cuh>
#include <kwb/ranks.cuh>
#include <kwb/stream.cuh>

#include "sum.cuh"

using T = cfg::dtype;

extern "C" __global__ void __launch_bounds__(cfg::threads)
    all_reduce_peers(kwb::Peers<const T> x, kwb::Peers<T> y, kwb::RankBarrier<cfg::ranks> barrier,
                     long long elements) {
  const int sharers = cfg::sliced ? cfg::ranks : 1, share = cfg::sliced ? barrier.rank : 0;
  const long long first =
      ((blockIdx.x * sharers + share) * cfg::threads + threadIdx.x) * cfg::width;
  const long long step = gridDim.x * sharers * cfg::threads * cfg::width;
  kwb::wait_for_previous_kernel();
  barrier.sync();  // every x is written, and every y is free

  for (long long element = first; element < elements; element += step) {
    kwb::Pack<T, cfg::width> parts[cfg::ranks];
#pragma unroll
    for (int peer = 0; peer < cfg::ranks; peer++) {
      parts[peer] = kwb::stream_in<cfg::width>(x[peer] + element);
    }
    const auto sum = sum_of(parts);
#pragma unroll
    for (int peer = 0; peer < cfg::ranks; peer++) {
      if (cfg::sliced || peer == barrier.rank) kwb::stream_out(y[peer] + element, sum);
    }
  }
  barrier.sync();  // no peer still reads our x, or writes our y
}
