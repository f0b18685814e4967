// The reference for rmsnorm, in f64, with one block to a row.
//
// The bound allows f32 arithmetic in any order, an approximate reciprocal square root, and no other
// rounding before the output's. Squares are positive, so their sum errs by about sqrt(hidden)
// roundings, of which the root keeps half.
using T = cfg::dtype;

constexpr int threads = 128;
constexpr double u = 0x1p-24;

extern "C" __global__ void reference(const T *x, const T *w, double *y, double *bound,
                                     long long hidden, double eps, double weight_bias) {
  __shared__ double sums[threads];
  const long long start = blockIdx.x * hidden;
  double sum = 0;
  for (long long i = threadIdx.x; i < hidden; i += threads) {
    const double value = float(x[start + i]);
    sum += value * value;
  }
  sums[threadIdx.x] = sum;
  for (int half = threads / 2; half > 0; half /= 2) {
    __syncthreads();  // the upper half's sums are written
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  __syncthreads();  // sums[0] is the whole row's

  const double scale = 1 / sqrt(sums[0] / hidden + eps);
  const double roundings = 16 + 2 * sqrt(double(hidden)) + hidden / 16.0;
  for (long long i = threadIdx.x; i < hidden; i += threads) {
    const double normed = double(float(x[start + i])) * scale;
    const double weight = float(w[i]);
    y[start + i] = normed * (weight + weight_bias);
    bound[start + i] = u * roundings * fabs(normed) * (fabs(weight) + fabs(weight_bias));
  }
}
