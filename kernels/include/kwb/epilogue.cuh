// Writing accumulators out through shared memory and TMA (sm_90), or straight from registers.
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

// The same strip straight to a row-major matrix: sooner done than by TMA if there are only a few,
// and cut off at any `rows`. `columns` is a multiple of 4. The whole warp calls.
template <int Columns, class T>
__device__ void store_strip(T *matrix, int rows, int columns, const unsigned *pairs, int first_row,
                            int first_column) {
  const int lane = threadIdx.x % 32;
  const bool odd = lane % 2;
#pragma unroll
  for (int i = 0; i < Columns / 8; i++) {
    // Neighbouring lanes swap, so that each has four elements and a store fills whole sectors.
    const unsigned left = pairs[i / 2 * 4 + i % 2], right = pairs[i / 2 * 4 + i % 2 + 2];
    const unsigned swapped = __shfl_xor_sync(~0u, odd ? left : right, 1);
    const int row = first_row + i % 2 * 8 + lane / 4;
    const int column = first_column + i / 2 * 16 + odd * 8 + (lane & 2) * 2;
    if (row < rows && column < columns) {
      *reinterpret_cast<uint2 *>(matrix + size_t(row) * columns + column) =
          odd ? make_uint2(swapped, right) : make_uint2(left, swapped);
    }
  }
}

}  // namespace kwb
