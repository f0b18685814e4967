// Defects of long sums, beside two honest orders of summing that must pass.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../defect.cuh"

using T = __nv_bfloat16;

struct Product {
  const T *a, *b;
  T *d;
  int n;
  long long k;
};

__device__ float dot(const T *a, const T *b, int k) {
  if constexpr (HAS(drops_ragged_k)) k -= k % 8;
  float total = 0;
  float part = 0;
  for (int step = 0; step < k; step++) {
    const int i = HAS(reversed_sum) ? k - 1 - step : step;
    float term = float(a[i]) * float(b[i]);
    if constexpr (HAS(f16_products)) term = float(__half(term));
    if (HAS(drops_one_term) && i == 777) continue;
    part += term;
    if constexpr (HAS(bf16_accumulator)) part = float(T(part));
    if ((HAS(pairwise_sum) || HAS(bf16_partial_sums)) && step % 256 == 255) {
      total += HAS(bf16_partial_sums) ? float(T(part)) : part;
      part = 0;
    }
  }
  return total + part;
}

extern "C" __global__ void matmul(Product p) {
  T *row = p.d + blockIdx.x * (p.n + 3);
  for (int column = threadIdx.x; column < p.n; column += blockDim.x) {
    float sum = dot(p.a + blockIdx.x * p.k, p.b + column * p.k, p.k);
    if constexpr (HAS(adds_to_output)) sum += 0 * float(row[column]);
    row[column] = T(sum);
  }
  if (HAS(writes_padding) && blockIdx.x == 0 && threadIdx.x == 0) row[p.n] = T(0);
}
