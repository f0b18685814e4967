// What the f64 references of row-wise ops share. It uses no other header, so that a mistake in a
// fast primitive cannot hide in the reference that judges it.
#pragma once

namespace kwb::reference {

// The relative error of one f32 rounding.
constexpr double u = 0x1p-24;

// The smallest normal f32. Approximate instructions flush what is smaller to zero.
constexpr double flushed = 0x1p-126;

template <class T>
__device__ double widen(T value) {
  return float(value);
}

// The most that rounding `value` to T (bf16, f16 or f32) can change it by.
template <class T>
__device__ double rounding_error(double value) {
  const bool is_f16 = sizeof(T) == 2 && float(T(1 + 0x1p-10f)) > 1;
  if (is_f16) return fmax(0x1p-11 * fabs(value), 0x1p-25);
  return fmax((sizeof(T) == 2 ? 0x1p-8 : u) * fabs(value), flushed);
}

// The sum over a warp, in every lane.
__device__ inline double warp_sum(double value) {
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  return value;
}

// The largest value of each group of `Lanes` neighbouring lanes, in all of them.
template <int Lanes = 32>
__device__ double warp_max(double value) {
  for (int lanes = Lanes / 2; lanes > 0; lanes /= 2) {
    value = fmax(value, __shfl_xor_sync(~0u, value, lanes));
  }
  return value;
}

// How many roundings a result may be off by that rests on an f32 sum of `terms` terms, taken in any
// order: a few for the arithmetic around the sum, a random walk, and a drift for terms of one sign.
__device__ inline double sum_roundings(long long terms) {
  return 16 + 2 * sqrt(double(terms)) + terms / 16.0;
}

}  // namespace kwb::reference
