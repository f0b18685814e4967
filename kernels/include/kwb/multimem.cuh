// Multicast memory (sm_90, behind an NVSwitch): one address for the same place on every rank.
// The argument {"multicast": "x"} passes one, and only these instructions may use it.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace kwb {

// The sum over all ranks of 16 bytes of elements, taken in f32 by the switch.
__device__ inline uint4 multimem_sum(const __nv_bfloat16 *from);
__device__ inline uint4 multimem_sum(const __half *from);
__device__ inline uint4 multimem_sum(const float *from);

#define KWB_MULTIMEM_SUM(Type, shape)                                                         \
  __device__ inline uint4 multimem_sum(const Type *from) {                                    \
    uint4 sum;                                                                                \
    asm volatile("multimem.ld_reduce.relaxed.sys.global.add" shape " {%0, %1, %2, %3}, [%4];" \
                 : "=r"(sum.x), "=r"(sum.y), "=r"(sum.z), "=r"(sum.w)                         \
                 : "l"(from)                                                                  \
                 : "memory");                                                                 \
    return sum;                                                                               \
  }

KWB_MULTIMEM_SUM(__nv_bfloat16, ".acc::f32.v4.bf16x2")
KWB_MULTIMEM_SUM(__half, ".acc::f32.v4.f16x2")
KWB_MULTIMEM_SUM(float, ".v4.f32")
#undef KWB_MULTIMEM_SUM

// Writes 16 bytes to every rank.
__device__ inline void multimem_store(void *to, uint4 bits) {
  asm volatile("multimem.st.relaxed.sys.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to),
               "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)
               : "memory");
}

// Orders accesses through a multicast address with those to the same memory through its own.
__device__ inline void fence_alias() {
  asm volatile("fence.proxy.alias;" ::: "memory");
}

}  // namespace kwb
