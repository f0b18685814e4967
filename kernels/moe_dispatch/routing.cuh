// The setup of every op that takes a router's choices: `top_k` expert ids for each token.
#pragma once

__device__ inline unsigned scramble(unsigned long long key) {
  key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
  key = (key ^ key >> 27) * 0x94D049BB133111EB;
  return key >> 33;
}

// `uniform` takes one expert from each of `top_k` ranges. `uneven` leaves every other expert empty,
// favours the first ones, and with `strays` has ids that are no expert's on either side.
extern "C" __global__ void choose_experts(int *ids, long long pairs, int experts, int top_k,
                                          bool strays, unsigned long long seed) {
  using enum cfg::routing_t;
  const long long pair = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  const unsigned draw = scramble((seed << 32) + pair);
  if constexpr (cfg::routing == uniform) {
    const int low = pair % top_k * experts / top_k, high = (pair % top_k + 1) * experts / top_k;
    ids[pair] = low + draw % max(high - low, 1);
  } else if constexpr (cfg::routing == uneven) {
    const int expert = min(draw % experts, scramble(draw) % experts) / 2 * 2;
    const int stray = draw % 2 ? -1 : experts;
    ids[pair] = strays && draw % 7 == 0 ? stray : expert;
  } else {
    ids[pair] = seed % experts;
  }
}
