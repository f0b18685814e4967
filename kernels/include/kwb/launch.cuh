// Dependent launch: a stage with "pdl" starts while the one before it is still running.
// Before sm_90 kernels never overlap so, and both calls do nothing.
#pragma once

namespace kwb {

// Returns once the kernel before has ended and its writes are visible. Until then, touch only
// shared memory and tensors marked "constant".
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next kernel start, once every block has called this or ended. It publishes no data.
__device__ inline void release_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A clock that all SMs share, for pacing early loads. It wraps round, and on Hopper ticks every 32
// ns.
__device__ inline unsigned time_ns() {
  unsigned now;
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(now));
  return now;
}

}  // namespace kwb
