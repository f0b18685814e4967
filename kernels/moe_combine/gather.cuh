// The weighted sum of a token's rows, for one pack of columns, in f32.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/stream.cuh>

// `rows` points at the columns in row 0, and `slots` and `weights` at the token's own. All its rows
// are asked for before the first is needed. A negative slot adds nothing, whatever its weight.
template <int TopK, int Hidden, int Width, class T>
__device__ kwb::Pack<float, Width> gather(const T *rows, const int *slots, const float *weights) {
  int own_slots[TopK];
  float own_weights[TopK];
#pragma unroll
  for (int k = 0; k < TopK; k++) {
    own_slots[k] = slots[k];
    own_weights[k] = weights[k];
  }
  kwb::Pack<T, Width> held[TopK];
#pragma unroll
  for (int k = 0; k < TopK; k++) {
    held[k] = kwb::stream_in_if<Width>(own_slots[k] >= 0, rows + (long long)own_slots[k] * Hidden);
  }
  kwb::Pack<float, Width> sum = {};
#pragma unroll
  for (int k = 0; k < TopK; k++) {
    const float weight = own_slots[k] >= 0 ? own_weights[k] : 0;
    const auto values = kwb::widen(held[k]);
#pragma unroll
    for (int i = 0; i < Width; i++) sum[i] += weight * values[i];
  }
  return sum;
}
