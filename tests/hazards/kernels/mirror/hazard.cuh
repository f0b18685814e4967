// A test compiles a kernel with one hazard switched on. The comment `// at: name` marks the line
// that the diagnosis must point to.
#pragma once

#define HAS(name) (cfg::hazard == cfg::hazard_t::name)
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ inline unsigned shared_address(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

__device__ inline void wait_phase(unsigned barrier, int parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::
          "r"(barrier),
      "r"(parity));
}
