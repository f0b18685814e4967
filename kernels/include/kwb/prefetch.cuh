// Asking L2 for data before anything is ready to receive it.
#pragma once

namespace kwb {

__device__ inline void prefetch_l2(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// The operand of an instruction's `.L2::cache_hint` (sm_80).
__device__ inline unsigned long long evict_first_policy() {
  unsigned long long policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

// Asks for `bytes`, a multiple of 16 and so aligned, that will be read once. It does nothing before
// sm_90.
__device__ inline void prefetch_once(const void *address, int bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(address),
               "r"(bytes), "l"(evict_first_policy())
               : "memory");
#endif
}

// `Lines` lines of 128 bytes from each of `Rows` rows, as far as the row-major matrix has them.
// The block's first `Threads` threads call it.
template <int Rows, int Lines, int Threads>
__device__ void prefetch_tile(const void *matrix, int rows, size_t row_bytes, int first_row,
                              int first_line) {
#pragma unroll
  for (int start = 0; start < Rows * Lines; start += Threads) {
    const unsigned i = start + threadIdx.x;
    const int row = first_row + i / Lines;
    const size_t byte = size_t(first_line + i % Lines) * 128;
    if (i < Rows * Lines && row < rows && byte < row_bytes)
      prefetch_l2(static_cast<const char *>(matrix) + row * row_bytes + byte);
  }
}

}  // namespace kwb
