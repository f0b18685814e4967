// The exchange that starts a data-parallel MoE layer. moe_dispatch_wide then sorts what has come.
//
// Every rank's inbox has a region for each sender, with a place for each of its tokens, so senders
// need not agree on anything. A token crosses a link once, however many of its experts lie behind
// it, and not at all if none does. A flag for each token publishes it. Block b takes the tokens b,
// b + blocks and so on, both as their sender and as their receiver.
#include <kwb/launch.cuh>
#include <kwb/ranks.cuh>
#include <kwb/row.cuh>

using T = cfg::dtype;
using Row = kwb::RowShare<T, cfg::hidden, cfg::width, cfg::threads>;
using kwb::Scope;

extern "C" __global__ void __launch_bounds__(cfg::threads)
    exchange(const T *x, const int *ids, kwb::Peers<T> inbox, kwb::Peers<int> inbox_ids,
             kwb::Peers<unsigned> flags, kwb::RankBarrier<cfg::ranks> barrier, int tokens) {
  kwb::wait_for_previous_kernel();
  barrier.sync();  // every inbox is free

  for (long long token = blockIdx.x; token < tokens; token += gridDim.x) {
    const long long place = (long long)barrier.rank * tokens + token;
    Row row;
    row.stream_in(x + token * cfg::hidden);
    // Starting from itself, each rank sends to another at any moment.
    for (int turn = 0; turn < cfg::ranks; turn++) {
      const int peer = (barrier.rank + turn) % cfg::ranks;
      bool wanted = false;
#pragma unroll
      for (int k = 0; k < cfg::top_k; k++) {
        const unsigned expert = unsigned(ids[token * cfg::top_k + k]) - peer * cfg::experts;
        if (threadIdx.x == k) inbox_ids[peer][place * cfg::top_k + k] = expert;
        wanted |= expert < cfg::experts;
      }
      if (wanted) row.stream_out(inbox[peer] + place * cfg::hidden);
    }
    __syncthreads();  // the token is written
    if (threadIdx.x < cfg::ranks) kwb::store_release<Scope::system>(flags[threadIdx.x] + place, 1);
  }

  for (long long token = blockIdx.x; token < tokens && threadIdx.x < cfg::ranks;
       token += gridDim.x) {
    unsigned *flag = flags[barrier.rank] + (long long)threadIdx.x * tokens + token;
    kwb::await_signal<Scope::system>(flag);
    *flag = 0;
  }
}
