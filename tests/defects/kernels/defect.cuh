#pragma once

#define HAS(name) (cfg::defect == cfg::defect_t::name)

// Waits for a flag that nothing sets. It gives up after some seconds, so that no GPU stays hung.
__device__ inline void stall(const volatile int *flag) {
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < 8'000'000'000LL) {
  }
}
