// Defects of arithmetic and of coverage, most of which a loose allclose on normal inputs lets pass.
#include <cuda_bf16.h>

#include <kwb/reduce.cuh>

#include "../defect.cuh"

using T = cfg::dtype;

__device__ float rounded(float value) {
  return float(T(value));
}

__device__ float sum_of_squares(const T *row) {
  __shared__ float partials[4];
  float sum = 0;
  for (int i = threadIdx.x; i < cfg::hidden; i += 128) {
    const float value = HAS(saturates_huge) ? fminf(fabsf(row[i]), 100) : float(row[i]);
    sum += value * value;
    if constexpr (HAS(bf16_accumulator)) sum = rounded(sum);
  }
  if constexpr (!HAS(no_barrier)) return kwb::block_sum(sum, partials);
  sum = kwb::warp_sum(sum);
  if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = sum;
  return partials[0] + partials[1] + partials[2] + partials[3];
}

__device__ float scale_of(const T *row) {
  const float eps = cfg::eps;
  float mean = sum_of_squares(row) / (cfg::hidden - HAS(mean_of_hidden_less_one));
  if constexpr (HAS(assumes_zero_mean)) {
    float centre = 0;
    for (int i = 0; i < cfg::hidden; i++) centre += float(row[i]) / cfg::hidden;
    mean -= centre * centre;
  }
  if constexpr (HAS(no_eps)) return rsqrtf(mean);
  if constexpr (HAS(eps_outside_root)) return 1 / (sqrtf(mean) + eps);
  return rsqrtf(mean + eps);
}

extern "C" __global__ void rmsnorm(const T *x, const T *w, T *y, int tokens) {
  if (HAS(skips_last_row) && blockIdx.x == tokens - 1) return;
  const long long row = (long long)blockIdx.x * cfg::hidden;
  float scale = scale_of(x + row);
  if (HAS(every_fourth_row) && blockIdx.x % 4 == 1) scale = 1 + blockIdx.x;
  if constexpr (HAS(doubled)) scale *= 2;
  if constexpr (HAS(zeros)) scale = 0;

  const int end = HAS(skips_tail) ? cfg::hidden / 8 * 8 : cfg::hidden;
  for (int i = threadIdx.x; i < end; i += 128) {
    float value = float(x[row + i]) * scale;
    if constexpr (HAS(rounds_before_weight)) value = rounded(value);
    if constexpr (!HAS(no_weight)) value *= float(w[i]);
    if constexpr (HAS(truncates)) value = __int_as_float(__float_as_int(value) & 0xFFFF0000);
    y[row + i] = T(value);
  }
}
