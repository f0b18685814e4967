// Signals through global memory, between the blocks of a grid or between GPUs.
//
// To publish data: its writers meet at a barrier, then one of them signals. To use it: one thread
// waits, then the readers meet at a barrier. Whoever is waited for must already be running.
#pragma once

namespace kwb {

enum class Scope { gpu, system };

// Stores `value` after every earlier access of this thread, and of those it has met at a barrier.
template <Scope Reach = Scope::gpu>
__device__ void store_release(unsigned *flag, unsigned value) {
  if constexpr (Reach == Scope::gpu) {
    asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
  } else {
    asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
  }
}

template <Scope Reach = Scope::gpu>
__device__ unsigned load_acquire(const unsigned *flag) {
  unsigned value;
  if constexpr (Reach == Scope::gpu) {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  } else {
    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  }
  return value;
}

// Spins until the flag is not zero, and returns it.
template <Scope Reach = Scope::gpu>
__device__ unsigned await_signal(const unsigned *flag) {
  unsigned value;
  do value = load_acquire<Reach>(flag);
  while (!value);
  return value;
}

// Counts an arrival. The last of `parties` gets true, sees what the others wrote before they
// arrived, and leaves the counter zero for the next launch.
__device__ inline bool arrive_last(unsigned *counter, unsigned parties) {
  unsigned earlier;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(earlier)
               : "l"(counter), "r"(parties - 1)
               : "memory");
  return earlier == parties - 1;
}

}  // namespace kwb
