// RMSNorm of one row in f64, by one warp, for the references of every op that normalises so.
//
// The bound allows f32 arithmetic in any order, an approximate reciprocal square root, and no other
// rounding before the output's.
#pragma once

#include <kwb/reference.cuh>

// `x(i)` gives element i of the row.
template <class Row, class T>
__device__ void reference_row(Row x, const T *w, double *y, double *bound, long long length,
                              double eps, double weight_bias) {
  using namespace kwb::reference;
  double squares = 0;
  for (long long i = threadIdx.x; i < length; i += 32) squares += x(i) * x(i);
  const double scale = 1 / sqrt(warp_sum(squares) / length + eps);
  const double error = u * sum_roundings(length);
  for (long long i = threadIdx.x; i < length; i += 32) {
    const double normed = x(i) * scale;
    y[i] = normed * (widen(w[i]) + weight_bias);
    bound[i] = error * fabs(normed) * (fabs(widen(w[i])) + fabs(weight_bias));
  }
}
