// The reference for gemm_fp8, in f64.
//
// Hopper's 8-bit tensor cores keep about 14 bits while they sum. The bound allows that over 128
// terms at a time, and not over all of k: a drift where terms share a sign, and a scatter wide
// enough for the rarest of a billion outputs.
#include "../gemm/reference.cuh"

extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const cfg::dtype *a, const cfg::dtype *b, const float *a_scale, const float *b_scale,
              double *d, double *bound, long long m, long long n, long long k, long long a_stride,
              long long b_stride) {
  const auto read_a = [&](long long row, long long i) {
    return double(float(a[row * k + i])) * a_scale[cfg::by_block ? i / 128 * a_stride + row : 0];
  };
  const auto read_b = [&](long long row, long long i) {
    const float scale = b_scale[cfg::by_block ? row / 128 * b_stride + i / 128 : 0];
    return double(float(b[row * k + i])) * scale;
  };
  const auto write = [&](long long row, long long column, Product product) {
    const double short_sums =
        0x1p-9 * (fabs(product.sum) + 2 * product.magnitude / sqrt(double(k)));
    d[row * n + column] = product.sum;
    bound[row * n + column] = product.bound(k) + short_sums;
  };
  multiply_square(blockIdx.x, m, n, k, read_a, read_b, write);
}
