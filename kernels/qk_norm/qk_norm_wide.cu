// RMSNorm of every head of Q and of K, in place and in one launch.
//
// A head is too short for a block: 128 elements of bf16 are one pack each for 16 lanes. So a warp
// takes several heads side by side and reduces them by shuffles, with no shared memory and no
// barrier. A thread may work on several `heads` at once, to keep more loads in flight.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/row.cuh>

using T = cfg::dtype;
using Head = kwb::RowShare<T, cfg::head_size, cfg::width, cfg::lanes>;

// Heads are numbered through a token's Q, then its K, then the next token.
struct Place {
  T *start;
  bool exists, of_q;
};

__device__ Place place_of(unsigned number, T *q, T *k, int tokens) {
  constexpr unsigned heads_per_token = cfg::q_heads + cfg::k_heads;
  const long long token = number / heads_per_token;
  const int head = number % heads_per_token;
  const bool of_q = head < cfg::q_heads;
  T *start = of_q ? q + token * cfg::q_step + head * cfg::head_size
                  : k + token * cfg::k_step + (head - cfg::q_heads) * cfg::head_size;
  return {start, token < tokens, of_q};
}

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    qk_norm_wide(T *q, T *k, const T *q_weight, const T *k_weight, int tokens) {
  Place places[cfg::heads];
  Head heads[cfg::heads], weights[cfg::heads];
#pragma unroll
  for (int h = 0; h < cfg::heads; h++) {
    places[h] = place_of((blockIdx.x * cfg::heads + h) * blockDim.y + threadIdx.y, q, k, tokens);
    weights[h].stream_in(places[h].of_q ? q_weight : k_weight);
  }
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int h = 0; h < cfg::heads; h++) heads[h].stream_in(places[h].start, places[h].exists);
  kwb::release_next_kernel();

#pragma unroll
  for (int h = 0; h < cfg::heads; h++) {
    const float squares = kwb::warp_sum<cfg::lanes>(heads[h].sum_of_squares());
    const float scale = rsqrtf(squares * float(1.0 / cfg::head_size) + float(cfg::eps));
#pragma unroll
    for (int p = 0; p < Head::packs; p++) {
      auto values = kwb::widen(heads[h].held[p]), factors = kwb::widen(weights[h].held[p]);
#pragma unroll
      for (int i = 0; i < cfg::width; i++) {
        if constexpr (cfg::weight_bias != 0) factors[i] += float(cfg::weight_bias);
        values[i] = values[i] * scale * factors[i];
      }
      if (places[h].exists && Head::inside(p)) {
        kwb::stream_out(places[h].start + Head::column(p), kwb::narrow<T>(values));
      }
    }
  }
}
