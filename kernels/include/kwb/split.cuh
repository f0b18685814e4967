// Adding up sums whose terms were split between blocks. No block depends on another's running.
#pragma once

#include <kwb/signal.cuh>

namespace kwb {

namespace detail {

// Whether the counter reaches `others` within so many looks. If so, it is zero again.
__device__ inline bool others_have_come(unsigned *counter, unsigned others, int looks) {
  bool have_come = false;
  if (threadIdx.x % 32 == 0) {
#pragma unroll 1
    while (!have_come && looks-- > 0) have_come = load_acquire(counter) == others;
    if (have_come) *counter = 0;
  }
  __syncwarp();  // no lane reads before the count was seen
  return __shfl_sync(~0u, have_come, 0);
}

// Leaves a warp's sums for another to add, and says whether they were the last.
template <int Length>
__device__ bool deposit_part(const float *sums, float4 *own, unsigned *counter, int parts) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < Length; i += 4)
    __stcg(own + i * 8 + lane, make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]));
  __threadfence();
  __syncwarp();  // every lane's part is visible before the count says so
  const unsigned before = lane == 0 ? atomicInc(counter, parts - 1) : 0;
  if (__shfl_sync(~0u, before, 0) != parts - 1) return false;
  __syncwarp();  // no lane reads before the count was seen
  __threadfence();
  return true;
}

}  // namespace detail

// Each of `parts` warps brings its sums. The last to come gets the total and true; the order of the
// additions is fixed all the same. `partials` has room for every part, and `counter` is zero before
// and after.
//
// Part 0 first looks for the others up to `Looks` times. If they have all come, its own sums never
// leave their registers. That pays where it has the most terms, and nothing else left to do.
template <int Length, int Looks = 0>
__device__ bool merge_parts(float *sums, float4 *partials, unsigned *counter, int part, int parts) {
  static_assert(Length % 4 == 0);
  const int lane = threadIdx.x % 32;
  const bool is_last =
      (Looks > 0 && part == 0 && detail::others_have_come(counter, parts - 1, Looks)) ||
      detail::deposit_part<Length>(sums, partials + part * Length * 8, counter, parts);
  if (!is_last) return false;

  // The first two parts commute, so either of them can stay in its registers.
  const bool kept = part < 2;
#pragma unroll
  for (int i = 0; i < Length; i++) sums[i] = kept ? sums[i] : 0;
#pragma unroll 1
  for (int other = 0; other < parts; other++) {
    if (kept && other == part) continue;
#pragma unroll
    for (int i = 0; i < Length; i += 4) {
      const float4 more = __ldcg(partials + (other * Length + i) * 8 + lane);
      sums[i] += more.x;
      sums[i + 1] += more.y;
      sums[i + 2] += more.z;
      sums[i + 3] += more.w;
    }
  }
  return true;
}

}  // namespace kwb
