// What softmax needs to know of a part of a row: its largest element, and the sum of exp(x - that).
// Tallies of parts merge into the whole's, so a row needs one exchange between threads and not two.
#pragma once

#include <kwb/approximate.cuh>
#include <kwb/reduce.cuh>

// The top is never minus infinity, so a part that is all masked has the sum 0 and not NaN.
constexpr float lowest = -0x1.FFFFFEp127f;

struct alignas(8) Tally {
  float top = lowest;
  float sum = 0;

  // Subtracting before scaling keeps a mask near the lowest float from overflowing.
  __device__ float weight_of(float x) const {
    return kwb::approximate_exp2((x - top) * kwb::log2_e);
  }

  __device__ Tally merge(Tally other) const {
    Tally both = {fmaxf(top, other.top)};
    both.sum = sum * both.weight_of(top) + other.sum * both.weight_of(other.top);
    return both;
  }

  // Over each group of `Lanes` neighbouring lanes. The whole warp must call it.
  template <int Lanes = 32>
  __device__ Tally merge_lanes() const {
    Tally all = {kwb::warp_max<Lanes>(top)};
    all.sum = kwb::warp_sum<Lanes>(sum * all.weight_of(top));
    return all;
  }
};

// Over the `Warps` warps of a block, given each warp's own. A kernel may call it once.
template <int Warps>
__device__ Tally merge_warps(Tally of_warp) {
  __shared__ float2 tallies[Warps];
  const int lane = threadIdx.x % 32;
  if (lane == 0) tallies[threadIdx.x / 32] = {of_warp.top, of_warp.sum};
  __syncthreads();  // every warp's tally is visible
  return (lane < Warps ? Tally{tallies[lane].x, tallies[lane].y} : Tally{}).merge_lanes();
}
