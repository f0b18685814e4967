// The reference for gemm_w4a16, in f64.
//
// A kernel may scale its sums, or round each weight to the dtype as a dequantised checkpoint has
// it. A bound for any such roundings would hide a lost term, so the reference makes those very
// roundings, and allows what they add up to.
#include <kwb/reference.cuh>

#include "../gemm/reference.cuh"

using T = cfg::dtype;

__device__ int code_at(const unsigned char *codes, long long index) {
  const int bits = codes[index / 2] >> index % 2 * 4 & 15;
  return cfg::signed_codes && bits >= 8 ? bits - 16 : bits;
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const T *a, const unsigned char *b, const T *scales, const unsigned char *zeros,
              const T *bias, double *d, double *bound, long long m, long long n, long long k) {
  using kwb::reference::widen;
  const auto read_a = [&](long long row, long long i) { return widen(a[row * k + i]); };
  const auto weight = [&](long long row, long long i) {
    const long long group = i / cfg::group * n + row;
    const int zero = cfg::with_zeros ? code_at(zeros, group) : cfg::signed_codes ? 0 : 8;
    return (code_at(b, row * k + i) - zero) * widen(scales[group]);
  };
  const auto rounding = [&](long long row, long long i) {
    const double exact = weight(row, i);  // of at most 15 bits, so f32 holds it too
    return widen(T(float(exact))) - exact;
  };
  const auto write = [&](long long row, long long column, Product product) {
    const double sum = product.sum + (cfg::with_bias ? widen(bias[column]) : 0);
    d[row * n + column] = sum;
    bound[row * n + column] = product.bound(k) + u * fabs(sum);
  };
  const auto allow = [&](long long row, long long column, Product product) {
    bound[row * n + column] += fabs(product.sum);
  };
  multiply_square(blockIdx.x, m, n, k, read_a, weight, write);
  multiply_square(blockIdx.x, m, n, k, read_a, rounding, allow);
}
