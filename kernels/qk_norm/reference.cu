// The reference for qk_norm: RMSNorm with one warp to a head, launched for Q and again for K.
#include "../rmsnorm/reference_row.cuh"

using T = cfg::dtype;

extern "C" __global__ void reference(const T *x, const T *w, double *y, double *bound,
                                     long long token_step, int head_size, double eps,
                                     double weight_bias) {
  const long long start = blockIdx.x * token_step + blockIdx.y * head_size;
  const auto head = [&](long long i) { return kwb::reference::widen(x[start + i]); };
  reference_row(head, w, y + start, bound + start, head_size, eps, weight_bias);
}
