// Rotary embedding of Q and K, in place and in one launch.
//
// A thread holds both members of its pairs, so nothing is exchanged: one pack if they are
// interleaved, else one from each half of the head. It takes the same pairs of `heads` heads of one
// token, which share their cosines and sines.
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/stream.cuh>

using T = cfg::dtype;

constexpr int half_head = cfg::head_size / 2;
constexpr int packs = cfg::interleaved ? 1 : 2;
constexpr int pairs = packs * cfg::width / 2;
constexpr int heads_per_token = cfg::q_heads + cfg::k_heads;

using Angles = kwb::Pack<float, pairs>;

__device__ void rotate(kwb::Pack<T, cfg::width> (&held)[packs], const Angles &cosines,
                       const Angles &sines) {
  kwb::Pack<float, cfg::width> values[packs];
#pragma unroll
  for (int p = 0; p < packs; p++) values[p] = kwb::widen(held[p]);
#pragma unroll
  for (int i = 0; i < pairs; i++) {
    float &first = values[0][cfg::interleaved ? 2 * i : i];
    float &second = values[packs - 1][cfg::interleaved ? 2 * i + 1 : i];
    const float a = first, b = second;
    first = a * cosines[i] - b * sines[i];
    second = a * sines[i] + b * cosines[i];
  }
#pragma unroll
  for (int p = 0; p < packs; p++) held[p] = kwb::narrow<T>(values[p]);
}

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    rope_wide(T *q, T *k, const int *positions, const float *cos_sin, int tokens) {
  const unsigned item = kwb::flat_item<1>(0);
  const int lane = item % cfg::lanes;
  const int first_head = item / cfg::lanes % cfg::groups * cfg::heads;
  const long long token = item / cfg::lanes / cfg::groups;
  const auto pack_at = [&](int head, int p) {
    T *start = head < cfg::q_heads
                   ? q + token * cfg::q_step + head * cfg::head_step
                   : k + token * cfg::k_step + (head - cfg::q_heads) * cfg::head_step;
    return start + p * half_head + lane * cfg::width;
  };
  kwb::wait_for_previous_kernel();
  if (token >= tokens) return;

  const long long position = positions[token];
  kwb::Pack<T, cfg::width> held[cfg::heads][packs];
#pragma unroll
  for (int h = 0; h < cfg::heads; h++) {
    if (first_head + h >= heads_per_token) break;
#pragma unroll
    for (int p = 0; p < packs; p++) {
      held[h][p] = kwb::stream_in<cfg::width>(pack_at(first_head + h, p));
    }
  }
  const float *angles = cos_sin + position * cfg::head_size + lane * pairs;
  const Angles cosines = kwb::load<pairs>(angles), sines = kwb::load<pairs>(angles + half_head);
  kwb::release_next_kernel();

#pragma unroll
  for (int h = 0; h < cfg::heads; h++) {
    if (first_head + h >= heads_per_token) break;
    rotate(held[h], cosines, sines);
#pragma unroll
    for (int p = 0; p < packs; p++) kwb::stream_out(pack_at(first_head + h, p), held[h][p]);
  }
}
