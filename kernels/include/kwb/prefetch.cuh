// Asking L2 for data before anything is ready to receive it.
#pragma once

namespace kwb {

__device__ inline void prefetch_l2(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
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
