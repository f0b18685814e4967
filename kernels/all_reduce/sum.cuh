// The sum of one pack from each rank. It is taken in the ranks' order, so all get the same bits.
#pragma once

#include <kwb/convert.cuh>

template <class T, int Width, int Ranks>
__device__ kwb::Pack<T, Width> sum_of(const kwb::Pack<T, Width> (&parts)[Ranks]) {
  auto sum = kwb::widen(parts[0]);
#pragma unroll
  for (int rank = 1; rank < Ranks; rank++) {
#pragma unroll
    for (int i = 0; i < Width; i++) sum[i] += float(parts[rank][i]);
  }
  return kwb::narrow<T>(sum);
}
