// rmsnorm_wide with quantize_wide's encoder in place of its store. The normalised row never reaches
// memory: 3 bytes move for each element of bf16 to FP8, where two kernels move 7.
#include "../quantize/encode.cuh"
#include "../rmsnorm/normalize.cuh"

extern "C" __global__ void __launch_bounds__(cfg::most_threads)
    rmsnorm_quantize_wide(const T *x, const T *w, T *residual, const float *global_scale, void *q,
                          void *scales, int tokens) {
  normalize<cfg::x_step>(x, w, residual, tokens, Encoder(q, scales, global_scale));
}
