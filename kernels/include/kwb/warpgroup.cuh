// Giving warps and warpgroups (four aligned warps) roles of their own.
#pragma once

namespace kwb {

// The shuffle tells the compiler that all lanes agree, so what follows from the index can stay in
// uniform registers. Whole warps of a one-dimensional block call it.
__device__ inline int uniform_warp_index() {
  return __shfl_sync(~0u, threadIdx.x / 32, 0);
}

// True in one lane of the calling warp, the same each time (sm_90).
__device__ inline bool elect_one() {
  int elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

// A warpgroup gives registers up, or waits to be given some (sm_90a). `Count` is a multiple of 8
// from 24 to 256, and the kernel needs `__launch_bounds__(threads, 1)`.
template <int Count>
__device__ inline void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
__device__ inline void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

}  // namespace kwb
