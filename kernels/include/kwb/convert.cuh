// Packs of bf16, f16 or f32, to f32 and back.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <kwb/vector.cuh>

namespace kwb {

__device__ __nv_bfloat162 pair_type(__nv_bfloat16);
__device__ __half2 pair_type(__half);

// Two floats, rounded to nearest even by one instruction.
__device__ inline void round_pair(__nv_bfloat16 *to, float low, float high) {
  *reinterpret_cast<__nv_bfloat162 *>(to) = __floats2bfloat162_rn(low, high);
}

__device__ inline void round_pair(__half *to, float low, float high) {
  *reinterpret_cast<__half2 *>(to) = __floats2half2_rn(low, high);
}

template <class T, int N>
__device__ Pack<float, N> widen(const Pack<T, N> &pack) {
  Pack<float, N> wide;
#pragma unroll
  for (int i = 0; i < N; i++) wide[i] = float(pack[i]);
  return wide;
}

// A bf16 is the upper half of its f32, so each takes one instruction, where a conversion takes two.
template <int N>
requires(N > 1) __device__ Pack<float, N> widen(const Pack<__nv_bfloat16, N> &pack) {
  Pack<float, N> wide;
#pragma unroll
  for (int i = 0; i < N; i += 2) {
    const unsigned pair = reinterpret_cast<const unsigned &>(pack[i]);
    wide[i] = __uint_as_float(pair << 16);
    wide[i + 1] = __uint_as_float(pair & 0xFFFF0000);
  }
  return wide;
}

// For the second pass over a pack. The compiler would rather keep the floats of the first, in twice
// the registers; it cannot see that these are the same.
template <class T, int N>
__device__ Pack<float, N> widen_again(const Pack<T, N> &pack) {
  if constexpr (sizeof(T) == 2 && N > 1) {
    Pack<T, N> swapped;
    Pack<float, N> wide;
#pragma unroll
    for (int i = 0; i < N; i += 2) {
      asm("prmt.b32 %0, %1, 0, 0x1032;"
          : "=r"(reinterpret_cast<unsigned &>(swapped[i]))
          : "r"(reinterpret_cast<const unsigned &>(pack[i])));
    }
    const Pack<float, N> crossed = widen(swapped);
#pragma unroll
    for (int i = 0; i < N; i++) wide[i] = crossed[i ^ 1];
    return wide;
  } else {
    return widen(pack);
  }
}

// The largest element of a pack, compared two at a time where the dtype allows.
template <class T, int N>
__device__ float largest(const Pack<T, N> &pack) {
  if constexpr (sizeof(T) == 2 && N > 1) {
    using Pair = decltype(pair_type(pack[0]));
    const Pair *pairs = reinterpret_cast<const Pair *>(&pack);
    Pair top = pairs[0];
#pragma unroll
    for (int i = 1; i < N / 2; i++) top = __hmax2(top, pairs[i]);
    return float(__hmax(top.x, top.y));
  } else {
    float top = float(pack[0]);
#pragma unroll
    for (int i = 1; i < N; i++) top = fmaxf(top, float(pack[i]));
    return top;
  }
}

template <class T, int N>
__device__ Pack<T, N> narrow(const Pack<float, N> &wide) {
  Pack<T, N> pack;
  if constexpr (sizeof(T) == 2 && N > 1) {
#pragma unroll
    for (int i = 0; i < N; i += 2) round_pair(&pack[i], wide[i], wide[i + 1]);
  } else {
#pragma unroll
    for (int i = 0; i < N; i++) pack[i] = T(wide[i]);
  }
  return pack;
}

}  // namespace kwb
