// Adding up sums whose terms were split between blocks, with no block waiting for another.
#pragma once

namespace kwb {

// Each of `parts` warps brings its sums. The last to come gets the total and true; the order of the
// additions is fixed all the same. `partials` has room for every part, and `counter` is zero before
// and after.
template <int Length>
__device__ bool merge_parts(float *sums, float4 *partials, unsigned *counter, int part, int parts) {
  static_assert(Length % 4 == 0);
  const int lane = threadIdx.x % 32;
  float4 *own = partials + part * Length * 8 + lane;
#pragma unroll
  for (int i = 0; i < Length; i += 4)
    __stcg(own + i * 8, make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]));
  __threadfence();
  __syncwarp();  // every lane's part is visible before the count says so
  const unsigned before = lane == 0 ? atomicInc(counter, parts - 1) : 0;
  if (__shfl_sync(~0u, before, 0) != parts - 1) return false;
  __syncwarp();  // no lane reads before the count was seen
  __threadfence();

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
