// The setup of every op that takes a router's choices: `top_k` expert ids for each token.
#pragma once

__device__ inline unsigned scramble(unsigned long long key) {
  key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
  key = (key ^ key >> 27) * 0x94D049BB133111EB;
  return key >> 33;
}

// `uniform` takes one expert from each of `top_k` ranges. `uneven` leaves every other expert empty,
// favours the first ones, and has ids that are no expert's on either side.
extern "C" __global__ void choose_experts(int *ids, long long pairs, int experts, int top_k,
                                          unsigned long long seed) {
  using enum cfg::routing_t;
  const long long pair = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  const unsigned draw = scramble((seed << 32) + pair);
  if constexpr (cfg::routing == uniform) {
    const int low = pair % top_k * experts / top_k, high = (pair % top_k + 1) * experts / top_k;
    ids[pair] = low + draw % max(high - low, 1);
  } else if constexpr (cfg::routing == uneven) {
    const int expert = min(draw % experts, scramble(draw) % experts) / 2 * 2;
    ids[pair] = draw % 11 == 0 ? -1 : draw % 13 == 0 ? experts : expert;
  } else {
    ids[pair] = seed % experts;
  }
}
