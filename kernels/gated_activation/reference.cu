// The reference for gated_activation, in f64, with one block to a token.
//
// Each activation is gate * p(gate) for a p between 0 and 1. The bound allows an approximate
// exponential, whose error grows with its argument, and for GELU the cancellation in 1 + erf or
// 1 + tanh. It does not allow tanh.approx, which is right to only 11 bits.
#include <kwb/reference.cuh>

using T = cfg::dtype;
using namespace kwb::reference;

__device__ double openness(double gate) {
  using enum cfg::activation_t;
  constexpr double sqrt_half = 0.7071067811865476, sqrt_two_over_pi = 0.7978845608028654;
  if constexpr (cfg::activation == silu) return 1 / (1 + exp(-gate));
  if constexpr (cfg::activation == gelu) return (1 + erf(gate * sqrt_half)) / 2;
  return (1 + tanh(sqrt_two_over_pi * (gate + 0.044715 * gate * gate * gate))) / 2;
}

extern "C" __global__ void reference(const T *x, double *y, double *bound, long long hidden) {
  const long long start = blockIdx.x * hidden;
  const double floor = cfg::activation == cfg::activation_t::silu ? 2 * flushed : 4 * u;
  for (long long i = threadIdx.x; i < hidden; i += blockDim.x) {
    const double gate = widen(x[2 * start + i]);
    const double product = gate * widen(x[2 * start + hidden + i]);
    const double p = openness(gate);
    y[start + i] = product * p;
    bound[start + i] = fabs(product) * (p * u * (16 + 4 * fabs(gate) * (1 - p)) + floor) + flushed;
  }
}
