// The end of a data-parallel MoE layer: each token's rows go home, weighted and summed.
//
// A rank sums the rows that it holds of a token, and stores that part into its own region of the
// owner's inbox. A flag for each token and sender says whether there is a part, and publishes it.
// Block b takes the tokens b, b + blocks and so on of every owner, and then receives its own.
#include <kwb/launch.cuh>
#include <kwb/ranks.cuh>

#include "../all_reduce/sum.cuh"
#include "../moe_combine/gather.cuh"

using T = cfg::dtype;
using kwb::Scope;

enum Flag : unsigned { pending, nothing, sent };

constexpr int step = cfg::threads * cfg::width;

__device__ Flag send_part(const T *rows, const int *slots, const float *weights, T *to) {
  bool any = false;
#pragma unroll
  for (int k = 0; k < cfg::top_k; k++) any |= slots[k] >= 0;
  for (int column = threadIdx.x * cfg::width; any && column < cfg::hidden; column += step) {
    const auto part = gather<cfg::top_k, cfg::hidden, cfg::width>(rows + column, slots, weights);
    kwb::stream_out(to + column, kwb::narrow<T>(part));
  }
  return any ? sent : nothing;
}

// `inbox` and `flags` point at the token in the first sender's region.
__device__ void receive(const T *inbox, unsigned *flags, long long tokens, T *to) {
  __shared__ unsigned states[cfg::ranks];
  if (threadIdx.x < cfg::ranks) {
    states[threadIdx.x] = kwb::await_signal<Scope::system>(&flags[threadIdx.x * tokens]);
    flags[threadIdx.x * tokens] = pending;
  }
  __syncthreads();  // every sender's flag has been seen
  for (int column = threadIdx.x * cfg::width; column < cfg::hidden; column += step) {
    kwb::Pack<T, cfg::width> parts[cfg::ranks];
#pragma unroll
    for (int peer = 0; peer < cfg::ranks; peer++) {
      const T *part = inbox + peer * tokens * cfg::hidden + column;
      parts[peer] = kwb::stream_in_if<cfg::width>(states[peer] == sent, part);
    }
    kwb::stream_out(to + column, sum_of(parts));
  }
  __syncthreads();  // `states` is free for the next token
}

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    return_rows(const T *rows, const int *slots, kwb::Peers<const float> weights, T *y,
                kwb::Peers<T> inbox, kwb::Peers<unsigned> flags,
                kwb::RankBarrier<cfg::ranks> barrier, long long tokens) {
  const int rank = barrier.rank;
  kwb::wait_for_previous_kernel();
  barrier.sync();  // every inbox is free, and all weights are written

  for (long long token = blockIdx.x; token < tokens; token += gridDim.x) {
    const long long place = rank * tokens + token;
    Flag own = pending;  // thread i keeps the flag for rank i
    for (int turn = 0; turn < cfg::ranks; turn++) {
      const int owner = (rank + turn) % cfg::ranks;
      const Flag flag =
          send_part(rows, slots + (owner * tokens + token) * cfg::top_k,
                    weights[owner] + token * cfg::top_k, inbox[owner] + place * cfg::hidden);
      if (threadIdx.x == owner) own = flag;
    }
    __syncthreads();  // the parts are written
    if (threadIdx.x < cfg::ranks)
      kwb::store_release<Scope::system>(flags[threadIdx.x] + place, own);
  }
  for (long long token = blockIdx.x; token < tokens; token += gridDim.x) {
    receive(inbox[rank] + token * cfg::hidden, flags[rank] + token, tokens,
            y + token * cfg::hidden);
  }
}
