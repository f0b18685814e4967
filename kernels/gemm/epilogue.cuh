// What every gemm plan does to a finished sum: activation(alpha sum + beta c + bias).
#pragma once

struct Epilogue {
  using Activation = cfg::activation_t;
  static constexpr bool is_identity =
      cfg::alpha == 1 && cfg::beta == 0 && !cfg::with_bias && cfg::activation == Activation::none;

  const cfg::dtype *c;
  const cfg::dtype *bias;

  // For the element that lies `offset` into d, and in `column` of its n.
  __device__ float operator()(float sum, size_t offset, int column) const {
    return combine(sum, cfg::beta != 0 ? float(c[offset]) : 0,
                   cfg::with_bias ? float(bias[column]) : 0);
  }

  __device__ static float combine(float sum, float c_value, float bias_value) {
    float x = float(cfg::alpha) * sum;
    if constexpr (cfg::beta != 0) x += float(cfg::beta) * c_value;
    if constexpr (cfg::with_bias) x += bias_value;
    if constexpr (cfg::activation == Activation::relu) x = fmaxf(x, 0);
    if constexpr (cfg::activation == Activation::gelu) x *= 0.5f + 0.5f * erff(x * 0.70710678f);
    if constexpr (cfg::activation == Activation::silu) x = __fdividef(x, 1 + __expf(-x));
    return x;
  }
};
