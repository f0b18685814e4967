// Writing accumulators out through shared memory and TMA (sm_90).
#pragma once

#include <kwb/matrix.cuh>
#include <kwb/tma.cuh>

namespace kwb {

// Lives in shared memory, one to a warp, so that no warp waits for another. It stores strips of
// 16 rows by `Columns` 16-bit elements; the box of the three-dimensional map is a strip, swizzled
// by the width of its rows.
template <int Columns, int Buffers>
class alignas(16 * Columns) StripStore {
 public:
  // `pairs` is the strip as an accumulator lays it out, through `matrix_pair`. `turn` counts the
  // warp's calls. The whole warp calls.
  __device__ void store(const TensorMap &map, const unsigned *pairs, unsigned turn, int plane,
                        int row, int column) {
    const int lane = threadIdx.x % 32;
    const void *buffer = buffers[turn % Buffers];
    if (lane == 0) tma_store_wait<Buffers - 1>();
    __syncwarp();  // the buffer's last store has read it
#pragma unroll
    for (int i = 0; i < Columns / 16; i++) {
      const unsigned offset = lane % 16 * row_bytes + lane / 16 * 16 + i * 32;
      store_matrices(shared_address(buffer) + swizzled<row_bytes>(offset), pairs + 4 * i);
    }
    fence_async_proxy();
    __syncwarp();  // every lane's part is visible to TMA
    if (lane == 0) {
      tma_store(map, buffer, plane, row, column);
      tma_store_commit();
    }
  }

  // Before the warp exits.
  __device__ void finish() {
    if (threadIdx.x % 32 == 0) tma_store_wait<0>();
  }

 private:
  enum { row_bytes = 2 * Columns };
  char buffers[Buffers][16 * row_bytes];
};

}  // namespace kwb
