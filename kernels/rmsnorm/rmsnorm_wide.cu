// RMSNorm for serving: y = x / sqrt(mean(x^2) + eps) * (w + weight_bias), where with a residual
// x stands for x + residual, which is also stored in the residual's place.
//
// Like rmsnorm_vector it holds the row in registers. It also fits its threads to the work: more of
// them for a few tokens, fewer for many, and part of a warp for a short row.
#include "normalize.cuh"

extern "C" __global__ void __launch_bounds__(cfg::most_threads)
    rmsnorm_wide(const T *x, const T *w, T *residual, T *y, int tokens) {
  normalize<cfg::x_step>(x, w, residual, tokens,
                         [&](long long element, const Floats &values, bool inside) {
                           if (inside) kwb::stream_out(y + element, kwb::narrow<T>(values));
                         });
}
