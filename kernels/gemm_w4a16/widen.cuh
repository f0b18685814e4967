// Turning codes into the numbers that tensor cores take: one mask and one multiply-add for a pair.
//
// A code is left where it lies in its byte, so the second row's counts 16 times. In f16 the byte
// goes under the exponent of 1024, where it adds itself to that. bf16 has only seven bits of
// fraction, but its subnormal numbers and those just above them are evenly spaced, so there the
// byte stands alone. The multiply-add then takes out the offset and the zero, without rounding.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/matrix.cuh>

#include "tile.cuh"

template <class T>
class Widener {
 public:
  // What a widened 1 stands for. No bf16 is large enough to bring the least subnormal up to 1.
  static constexpr float unit = kwb::Bf16<T> ? 64 : 1;

  Widener() = default;

  // For this thread's two rows, within one span of the tile.
  template <class Packed>
  __device__ Widener(const Packed &tile, int span) {
    const int pair = threadIdx.x % 128 / 4;
    unsigned zeros = 0x88;
    if constexpr (cfg::with_zeros) zeros = tile.zeros[span][pair];
    scales = tile.scales[span][pair];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const Pair zero = as_pair(zeros * 0x10001 & mask(row) | base);
      offset[row] = __hmul2(zero, as_pair(gain(row) ^ 0x80008000));
    }
  }

  __device__ float scale(int row) const {
    return float(row ? as_pair(scales).y : as_pair(scales).x);
  }

  // wgmma's four registers for one word. With `Scaled`, each weight is rounded once.
  template <bool Scaled>
  __device__ void widen(unsigned word, unsigned *fragments) const {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int row = i % 2;
      const Pair codes = isolate(word >> code_shift(i - row, 0), row);
      Pair weights = __hfma2(codes, as_pair(gain(row)), offset[row]);
      if constexpr (Scaled)
        weights = __hmul2(weights, as_pair(__byte_perm(scales, 0, row ? 0x3232 : 0x1010)));
      fragments[i] = reinterpret_cast<const unsigned &>(weights);
    }
  }

 private:
  using Pair = decltype(kwb::pair_type(T()));

  static constexpr unsigned base = kwb::Bf16<T> ? 0 : 0x64006400;

  __device__ static constexpr unsigned mask(int row) {
    return 0x000F000F << 4 * row;
  }

  // 2^127 and 2^123 in bf16, or 1 and 1/16 in f16. Twice each.
  __device__ static constexpr unsigned gain(int row) {
    return (kwb::Bf16<T> ? (row ? 0x7D00 : 0x7F00) : (row ? 0x2C00 : 0x3C00)) * 0x10001;
  }

  __device__ static Pair as_pair(unsigned bits) {
    return reinterpret_cast<const Pair &>(bits);
  }

  __device__ static Pair isolate(unsigned codes, int row) {
    if constexpr (base == 0) return as_pair(codes & mask(row));
    // The compiler would take two instructions, since one has room for only one constant.
    unsigned pair;
    asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(pair) : "r"(codes), "r"(mask(row)), "r"(base));
    return as_pair(pair);
  }

  Pair offset[2];
  unsigned scales;
};
