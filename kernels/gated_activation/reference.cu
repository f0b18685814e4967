// The reference for gated_activation, in f64, with one block to a token.
//
// The bound allows an approximate exponential, and for GELU the cancellation in 1 + erf or
// 1 + tanh. It does not allow tanh.approx, which is right to only 11 bits.
#include <kwb/bounded.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

// The share of the gate that the activation lets through.
__device__ Bounded openness(Bounded gate) {
  using enum cfg::activation_t;
  const Bounded sqrt_half = rounded<float>(0.7071067811865476);
  const Bounded sqrt_two_over_pi = rounded<float>(0.7978845608028654);
  if constexpr (cfg::activation == silu) return 1 / (1 + exp(-gate));
  if constexpr (cfg::activation == gelu) return (1 + erf(gate * sqrt_half)) / 2;
  return (1 + tanh(sqrt_two_over_pi * (gate + rounded<float>(0.044715) * gate * gate * gate))) / 2;
}

extern "C" __global__ void reference(const T *x, double *y, double *bound, long long hidden,
                                     long long x_step) {
  const long long start = blockIdx.x * hidden;
  x += blockIdx.x * x_step;
  for (long long i = threadIdx.x; i < hidden; i += blockDim.x) {
    const Bounded gate = x[i], up = x[hidden + i];
    (gate * openness(gate) * up).write(y[start + i], bound[start + i]);
  }
}
