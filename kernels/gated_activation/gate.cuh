// activation(gate) * up for this thread's packs, up to the last rounding: what
// gated_activation_wide and its quantising twin share.
#pragma once

#include <kwb/approximate.cuh>
#include <kwb/convert.cuh>
#include <kwb/launch.cuh>
#include <kwb/stream.cuh>

using T = cfg::dtype;
using Floats = kwb::Pack<float, cfg::width>;

__device__ inline float sigmoid(float x) {
  return kwb::approximate_reciprocal(1 + kwb::approximate_exp2(-kwb::log2_e * x));
}

// (1 + tanh(z)) / 2 is sigmoid(2 z), which is as cheap as tanh.approx and 12 bits better.
__device__ inline float activate(float x) {
  using enum cfg::activation_t;
  constexpr float sqrt_half = 0.70710678f, sqrt_eight_over_pi = 1.59576912f;
  if constexpr (cfg::activation == silu) {
    return x * sigmoid(x);
  } else if constexpr (cfg::activation == gelu) {
    return x * (0.5f + 0.5f * erff(x * sqrt_half));
  } else {
    return x * sigmoid(x * (sqrt_eight_over_pi + sqrt_eight_over_pi * 0.044715f * x * x));
  }
}

// Whole warps call `emit(element, values, inside)` for each pack; `element` counts from the start
// of the output, and a pack that is not `inside` it must not be written. `x_step` is the
// distance between rows of x.
template <long long x_step = 2 * cfg::hidden, class Emit>
__device__ void gate(const T *x, long long elements, Emit emit) {
  kwb::Pack<T, cfg::width> gates[cfg::packs], ups[cfg::packs];
  kwb::wait_for_previous_kernel();
#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const unsigned long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    const T *from = x + element + element / cfg::hidden * (x_step - cfg::hidden);
    gates[p] = kwb::stream_in_if<cfg::width>(element < elements, from);
    ups[p] = kwb::stream_in_if<cfg::width>(element < elements, from + cfg::hidden);
  }
  kwb::release_next_kernel();

#pragma unroll
  for (int p = 0; p < cfg::packs; p++) {
    const long long element = kwb::flat_item<cfg::packs>(p) * cfg::width;
    const Floats gate = kwb::widen(gates[p]);
    Floats values = kwb::widen(ups[p]);
#pragma unroll
    for (int i = 0; i < cfg::width; i++) values[i] *= activate(gate[i]);
    emit(element, values, element < elements);
  }
}
