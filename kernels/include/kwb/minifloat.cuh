// Encoding f32 in 8 and 4 bits: to nearest, ties to even, saturating. The first value takes the
// low bits.
#pragma once

#include <cuda_fp8.h>

#include <kwb/vector.cuh>

namespace kwb {

// Before sm_89, CUDA's header does this in software.
__device__ inline unsigned short encode_e4m3x2(float low, float high) {
  return __nv_cvt_float2_to_fp8x2(make_float2(low, high), __NV_SATFINITE, __NV_E4M3);
}

__device__ inline float decode_e4m3(unsigned char code) {
  return __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3));
}

// The codes of up to eight `values`, each times a `multiplier` that is not negative.
//
// Before Blackwell there is no instruction for it. The magnitudes 0, 0.5, 1, 1.5, 2, 3, 4 and 6
// have the codes 0 to 7: three straight ramps, each of which is one saturating FMA. Adding them to
// 2^23 rounds, and leaves the code in the low bits. That spares the integer pipe, which is half as
// wide.
template <int N>
__device__ unsigned encode_e2m1(const float *values, float multiplier) {
  static_assert(N % 2 == 0 && N <= 8);
  unsigned codes = 0;
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
#pragma unroll
  for (int i = 0; i < N; i += 2) {
    unsigned pair;
    asm("{ .reg .b8 pair; cvt.rn.satfinite.e2m1x2.f32 pair, %2, %1; cvt.u32.u8 %0, pair; }"
        : "=r"(pair)
        : "f"(values[i] * multiplier), "f"(values[i + 1] * multiplier));
    codes |= pair << 4 * i;
  }
  return codes;
#else
  constexpr float whole = 0x1p23f;
  unsigned tops = 0;  // the top four bits of each value, of which the sign is wanted
#pragma unroll
  for (int i = N - 1; i >= 0; i--) {
    const auto ramp = [&](float start) {
      return __saturatef(fmaf(fabsf(values[i]), 0.5f * multiplier, -start));
    };
    const float code = fmaf(ramp(1), 2, fmaf(ramp(0), 4, whole)) + ramp(2);
    codes = codes * 16 + (__float_as_uint(code) - __float_as_uint(whole));
    tops = __funnelshift_l(__float_as_uint(values[i]), tops, 4);
  }
  return codes | (tops & 0x88888888);
#endif
}

}  // namespace kwb
