// The reference for contraction, in f64. It indexes every mode by itself, and folds none.
#include "../gemm/reference.cuh"

extern "C" __global__ void reference(const cfg::dtype *x, const cfg::dtype *w, double *y,
                                     double *bound, long long tokens, long long heads,
                                     long long head_size, long long hidden) {
  const long long sequence = blockIdx.y, place = blockIdx.x * 256LL + threadIdx.x;
  const long long token = place / hidden, feature = place % hidden;
  if (token >= tokens) return;
  Product product = {};
  for (long long head = 0; head < heads; head++) {
    for (long long i = 0; i < head_size; i++) {
      const double left = float(x[((sequence * tokens + token) * heads + head) * head_size + i]);
      const double term = left * float(w[(head * head_size + i) * hidden + feature]);
      product.sum += term;
      product.magnitude += fabs(term);
    }
  }
  y[sequence * tokens * hidden + place] = product.sum;
  bound[sequence * tokens * hidden + place] = product.bound(heads * head_size);
}
