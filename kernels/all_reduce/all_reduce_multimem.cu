// All-reduce in the switch. Each rank asks for the sum of its share and broadcasts it, so the
// tensor crosses each link about once in either direction, where all_reduce_peers sends it twice.
#include <kwb/launch.cuh>
#include <kwb/multimem.cuh>
#include <kwb/ranks.cuh>

using T = cfg::dtype;

extern "C" __global__ void __launch_bounds__(cfg::threads)
    all_reduce_multimem(const T *x, T *y, kwb::RankBarrier<cfg::ranks> barrier,
                        long long elements) {
  const long long first =
      ((blockIdx.x * cfg::ranks + barrier.rank) * cfg::threads + threadIdx.x) * cfg::width;
  const long long step = gridDim.x * cfg::ranks * cfg::threads * cfg::width;
  kwb::wait_for_previous_kernel();
  barrier.sync();  // every x is written, and every y is free
  kwb::fence_alias();
  for (long long element = first; element < elements; element += step) {
    kwb::multimem_store(y + element, kwb::multimem_sum(x + element));
  }
  kwb::fence_alias();
  barrier.sync();  // no peer still reads our x, or writes our y
}
