// gated_activation_wide with quantize_wide's encoder in place of its store. The product never
// reaches memory: 5 bytes move for each element of bf16 to FP8, where two kernels move 9.
#include "../gated_activation/gate.cuh"
#include "../quantize/encode.cuh"

extern "C" __global__ void __launch_bounds__(cfg::warps * 32)
    gated_activation_quantize_wide(const T *x, const float *global_scale, void *q, void *scales,
                                   long long elements) {
  gate<cfg::x_step>(x, elements, Encoder(q, scales, global_scale));
}
