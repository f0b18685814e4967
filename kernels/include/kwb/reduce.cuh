// Reductions in which every thread ends up with the result.
#pragma once

namespace kwb {

// The sum over each group of `Lanes` neighbouring lanes. The whole warp must call it.
template <int Lanes = 32>
__device__ float warp_sum(float value) {
  static_assert(Lanes >= 1 && Lanes <= 32 && (Lanes & (Lanes - 1)) == 0);
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0u, value, distance);
  }
  return value;
}

// The same for the largest value. It passes over NaN.
template <int Lanes = 32>
__device__ float warp_max(float value) {
  static_assert(Lanes >= 1 && Lanes <= 32 && (Lanes & (Lanes - 1)) == 0);
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
}

// The sum over a one-dimensional block of `Warps` warps. `partials` is shared memory, which may be
// used again only after another barrier.
template <int Warps>
__device__ float block_sum(float value, float (&partials)[Warps]) {
  value = warp_sum(value);
  if constexpr (Warps == 1) return value;
  const int lane = threadIdx.x % 32;
  if (lane == 0) partials[threadIdx.x / 32] = value;
  __syncthreads();  // every warp's sum is visible
  return warp_sum(lane < Warps ? partials[lane] : 0.0f);
}

}  // namespace kwb
