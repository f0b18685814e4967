// The reference for layernorm, in f64, with one warp to a row.
//
// The bound allows f32 arithmetic in any order. The mean errs in proportion to the elements' own
// size, which shifts the whole row. The variance must be as good as one taken around the mean:
// mean(x^2) - mean(x)^2 cancels on rows with an offset, and is given no allowance for that.
#include <kwb/reference.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

extern "C" __global__ void reference(const T *x, const T *w, const T *b, double *y, double *bound,
                                     long long hidden, long long x_step, double eps) {
  const long long start = blockIdx.x * hidden;
  x += blockIdx.x * x_step;
  double sum = 0, magnitudes = 0, squares = 0;
  for (long long i = threadIdx.x; i < hidden; i += 32) {
    sum += widen(x[i]);
    magnitudes += fabs(widen(x[i]));
  }
  const double mean = warp_sum(sum) / hidden;
  for (long long i = threadIdx.x; i < hidden; i += 32) {
    const double centred = widen(x[i]) - mean;
    squares += centred * centred;
  }
  const double scale = 1 / sqrt(warp_sum(squares) / hidden + eps);
  const double shift = warp_sum(magnitudes) / hidden * scale;
  const double error = u * sum_roundings(hidden);
  for (long long i = threadIdx.x; i < hidden; i += 32) {
    const double normed = (widen(x[i]) - mean) * scale;
    y[start + i] = normed * widen(w[i]) + widen(b[i]);
    bound[start + i] = error * (fabs(normed) + shift) * fabs(widen(w[i])) + u * fabs(widen(b[i]));
  }
}
