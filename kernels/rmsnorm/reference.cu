// The reference for rmsnorm, in f64, with one warp to a row.
// With a residual, the row is the sum as it is stored: rounded to the dtype.
#include "reference_row.cuh"

using T = cfg::dtype;

extern "C" __global__ void reference(const T *x, const T *w, const T *residual, double *y,
                                     double *bound, double *sum, long long hidden, long long x_step,
                                     double eps, double weight_bias) {
  const long long start = blockIdx.x * hidden;
  x += blockIdx.x * x_step;
  const auto row = [&](long long i) {
    const T value = residual ? T(float(x[i]) + float(residual[start + i])) : x[i];
    return kwb::reference::widen(value);
  };
  for (long long i = threadIdx.x; residual && i < hidden; i += 32) sum[start + i] = row(i);
  reference_row(row, w, y + start, bound + start, hidden, eps, weight_bias);
}
