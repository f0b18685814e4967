// A test compiles a kernel with one hazard switched on. The comment `// at: name` marks the line
// that the diagnosis must point to.
#pragma once

#define HAS(name) (cfg::hazard == cfg::hazard_t::name)
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ inline unsigned shared_address(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}
