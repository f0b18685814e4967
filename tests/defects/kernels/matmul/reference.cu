#include <cuda_bf16.h>

extern "C" __global__ void reference(const __nv_bfloat16 *a, const __nv_bfloat16 *b, double *d,
                                     double *bound, int n, int k) {
  for (int column = threadIdx.x; column < n; column += blockDim.x) {
    double sum = 0;
    double magnitudes = 0;
    for (int i = 0; i < k; i++) {
      const double term = double(float(a[blockIdx.x * k + i])) * float(b[column * k + i]);
      sum += term;
      magnitudes += fabs(term);
    }
    const int at = blockIdx.x * (n + 3) + column;
    d[at] = sum;
    bound[at] = 0x1p-24 * (2 * sqrt(double(k)) * magnitudes + k / 4.0 * fabs(sum));
  }
}
