// Encoding f32 in 8 and 4 bits: to nearest, ties to even, saturating. The first value takes the
// low bits.
#pragma once

#include <cuda_fp8.h>

namespace kwb {

// Before sm_89, CUDA's header does this in software.
__device__ inline unsigned short encode_e4m3x2(float low, float high) {
  return __nv_cvt_float2_to_fp8x2(make_float2(low, high), __NV_SATFINITE, __NV_E4M3);
}

__device__ inline float decode_e4m3(unsigned char code) {
  return __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3));
}

// The magnitudes 0, 0.5, 1, 1.5, 2, 3, 4 and 6 have the codes 0 to 7, so the code of m is the least
// of the lines 2m, m + 2, m/2 + 4 and 7, rounded. Adding 2^23 rounds, and leaves it in the low
// bits.
__device__ inline unsigned encode_e2m1(float value) {
  constexpr float whole = 0x1p23f;
  const float m = fabsf(value);
  const float code =
      fminf(fminf(fmaf(m, 2, whole), m + (whole + 2)), fminf(fmaf(m, 0.5f, whole + 4), whole + 7));
  return (__float_as_uint(code) & 7) | (__float_as_uint(value) >> 28 & 8);
}

__device__ inline unsigned encode_e2m1x2(float low, float high) {
#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= 1000
  unsigned codes;
  asm("{ .reg .b8 pair; cvt.rn.satfinite.e2m1x2.f32 pair, %2, %1; cvt.u32.u8 %0, pair; }"
      : "=r"(codes)
      : "f"(low), "f"(high));
  return codes;
#else
  return encode_e2m1(low) + encode_e2m1(high) * 16;
#endif
}

}  // namespace kwb
