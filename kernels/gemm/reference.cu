// The reference for gemm, in f64. The epilogue may work in f32, with the fast exponential.
#include "layouts.cuh"
#include "reference.cuh"

using T = cfg::dtype;
using Activation = cfg::activation_t;

__device__ double activate(double x) {
  if constexpr (cfg::activation == Activation::relu) return fmax(x, 0.0);
  if constexpr (cfg::activation == Activation::gelu) return x * (1 + erf(x * sqrt(0.5))) / 2;
  if constexpr (cfg::activation == Activation::silu) return x / (1 + exp(-x));
  return x;
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const T *a, const T *b, const T *c, const T *bias, double *d, double *bound,
              long long m, long long n, long long k) {
  const auto read_a = [&](long long row, long long i) {
    return float(a[offset_of<a_transposed>(blockIdx.y, row, i, m, k)]);
  };
  const auto read_b = [&](long long column, long long i) {
    return float(b[offset_of<b_transposed>(blockIdx.y, column, i, n, k)]);
  };
  const auto write = [&](long long row, long long column, Product product) {
    const size_t offset = offset_of<d_transposed>(blockIdx.y, row, column, m, n);
    const double scaled = cfg::alpha * product.sum;
    const double added = cfg::beta != 0 ? cfg::beta * float(c[offset]) : 0;
    const double shift = cfg::with_bias ? float(bias[column]) : 0;
    const double x = scaled + added + shift;
    double error = fabs(cfg::alpha) * product.bound(k);
    if (cfg::alpha != 1 || cfg::beta != 0 || cfg::with_bias)
      error += 4 * u * (fabs(scaled) + fabs(added) + fabs(shift));
    // Neither curve is steeper than 1.13.
    if (cfg::activation == Activation::gelu || cfg::activation == Activation::silu)
      error = 1.13 * error + 16 * u * fabs(x);
    d[offset] = activate(x);
    bound[offset] = error;
  };
  multiply_square(blockIdx.x, m, n, k, read_a, read_b, write);
}
