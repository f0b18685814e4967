// The reference for linear, in f64: the norm's scales, the products, and then the epilogues.
//
// A kernel may round each element of the normalised row to the dtype, before its scale or after.
// Those errors are independent, so they add up as a random walk. Rows of equal elements all round
// one way, which adds a drift.
#include <kwb/bounded.cuh>

#include "../gemm/reference.cuh"

using T = cfg::dtype;
using kwb::reference::Bounded;
using kwb::reference::rounded;

// One warp to a row.
extern "C" __global__ void scale_rows(const T *a, Bounded *scales, long long k, double eps) {
  kwb::reference::Sum squares;
  for (long long i = threadIdx.x; i < k; i += 32) {
    const Bounded x = a[blockIdx.x * k + i];
    squares += x * x;
  }
  const Bounded scale = rsqrt(squares.warp_total() / k + rounded<float>(eps));
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

struct Factors {
  const T *a, *b, *norm_weight;
  const Bounded *scales;
  long long m, n, k;

  __device__ double token(long long row, long long i) const {
    const double x = float(a[row * k + i]);
    return cfg::with_norm ? x * float(norm_weight[i]) * scales[row].value : x;
  }
  __device__ double weight(long long column, long long i) const {
    return float(b[column * k + i]);
  }
};

extern "C" __global__ void __launch_bounds__(threads, 2) multiply(Factors f, Bounded *sums) {
  multiply_square(
      blockIdx.x, f.m, f.n, f.k, [&](long long row, long long i) { return f.token(row, i); },
      [&](long long column, long long i) { return f.weight(column, i); },
      [&](long long row, long long column, Product product) {
        sums[row * f.n + column] = {product.sum, product.bound(f.k)};
      });
}

// The walk is a product too: of the squares of the largest rounding errors, and of the weights.
// An error's standard deviation is at most 0.58 of its largest, so four of those are seven sigmas.
extern "C" __global__ void __launch_bounds__(threads, 2) allow_norm(Factors f, Bounded *sums) {
  using kwb::reference::rounding_error;
  const auto square = [](double x) { return x * x; };
  multiply_square(
      blockIdx.x, f.m, f.n, f.k,
      [&](long long row, long long i) { return square(rounding_error<T>(f.token(row, i))); },
      [&](long long column, long long i) { return square(f.weight(column, i)); },
      [&](long long row, long long column, Product walk) {
        Bounded &sum = sums[row * f.n + column];
        sum.error += fmin(4, sqrt(double(f.k))) * sqrt(walk.sum) + rounding_error<T>(sum.value);
        sum = sum * Bounded(1, f.scales[row].error / f.scales[row].value);
      });
}

// One block to a row.
extern "C" __global__ void finish(const Bounded *sums, const T *bias, const T *residual,
                                  double *expected, double *bound, long long n, long long width) {
  const auto biased = [&](long long column) {
    const Bounded sum = sums[blockIdx.x * n + column];
    return cfg::with_bias ? sum + bias[column] : sum;
  };
  for (long long column = threadIdx.x; column < width; column += blockDim.x) {
    const long long at = blockIdx.x * width + column;
    Bounded x = biased(column);
    if constexpr (cfg::gated) x = x * (1 / (1 + exp(-x))) * biased(width + column);
    if constexpr (cfg::with_residual) x = x + residual[at];
    x.write(expected[at], bound[at]);
  }
}
