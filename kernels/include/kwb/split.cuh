// Adding up sums whose terms were split between blocks. No block depends on another's running.
#pragma once

#include <kwb/signal.cuh>
#include <kwb/trace.cuh>

namespace kwb {

namespace detail {

// Whether the counter reaches `others` within so many looks. If so, it is zero again.
__device__ inline bool others_have_come(unsigned *counter, unsigned others, int looks) {
  KWB_TRACE_WAIT("other parts");
  bool have_come = false;
  // The whole warp loops. After a loop of one lane, ptxas keeps nothing in uniform registers.
#pragma unroll 1
  while (!have_come && looks-- > 0)
    have_come = __any_sync(~0u, threadIdx.x % 32 == 0 && load_acquire(counter) == others);
  if (have_come && threadIdx.x % 32 == 0) *counter = 0;
  __syncwarp();  // no lane reads before the count was seen
  return have_come;
}

// Leaves a warp's sums for another to add, and says whether they were the last.
template <int Length>
__device__ bool deposit_part(const float *sums, float4 *own, unsigned *counter, int parts) {
  KWB_TRACE_WORK("write part");
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < Length; i += 4)
    __stcg(own + i * 8 + lane, make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]));
  __syncwarp();  // every lane has written before the count says so
  KWB_TRACE_WAIT("count part");
  const bool is_last = lane == 0 && arrive_last(counter, parts);
  __syncwarp();  // no lane reads before the count was seen
  return __shfl_sync(~0u, is_last, 0);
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
  KWB_TRACE_WORK("add parts");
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
