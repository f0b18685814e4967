// A warp's 8 x 8 matrices of 16-bit elements. Lane l holds row l / 4, columns 2 (l % 4) and the
// next, in one register. In memory a row is 16 bytes, and lane l points at row l % 8 of matrix l
// / 8.
#pragma once

#include <kwb/shared.cuh>

struct __nv_bfloat16;
struct __half;

namespace kwb {

template <class T>
concept Bf16 = requires(T *element, __nv_bfloat16 *known) {
  known = element;
};

template <class T>
concept F16 = requires(T *element, __half *known) {
  known = element;
};

// Rounds two neighbours of an accumulator into one register of a matrix of T.
template <class T>
__device__ inline unsigned matrix_pair(float left, float right) {
  static_assert(Bf16<T> || F16<T>);
  unsigned pair;
  if constexpr (Bf16<T>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(right), "f"(left));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(right), "f"(left));
  }
  return pair;
}

// Four matrices from shared memory (sm_75).
__device__ inline void load_matrices(unsigned *four, SharedAddress row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3])
               : "r"(row)
               : "memory");
}

// Four matrices to shared memory (sm_90).
__device__ inline void store_matrices(SharedAddress row, const unsigned *four) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(four[0]), "r"(four[1]), "r"(four[2]), "r"(four[3])
               : "memory");
}

}  // namespace kwb
