// A tile in shared memory that knows where its elements lie, so that a kernel names rows and
// columns, and never a swizzle.
#pragma once

#include <kwb/shared.cuh>

namespace kwb {

// Laid out as TMA writes and wgmma reads: in boxes of all the rows and at most 128 bytes of their
// columns, each swizzled. Sixteen bytes of a row stay together, and those of any eight neighbouring
// rows lie in different banks. In dynamic shared memory, keep the type's alignment.
template <class T, int Rows, int Columns>
class SharedTile {
 public:
  // Of a box. `row_bytes` is also a tensor map's `swizzle`, and a SharedOperand's `RowBytes`.
  static constexpr int row_bytes = Columns * sizeof(T) < 128 ? Columns * sizeof(T) : 128;
  static constexpr int box_columns = row_bytes / sizeof(T);
  static constexpr int box_bytes = Rows * row_bytes;
  static constexpr int boxes = Columns / box_columns;
  static_assert(16 % sizeof(T) == 0, "an element lies within 16 bytes");
  static_assert((row_bytes == 32 || row_bytes == 64 || row_bytes == 128) &&
                    Columns % box_columns == 0,
                "a row has 32 bytes, 64, or a multiple of 128");
  static_assert(Rows > 0 && Rows % 8 == 0, "the swizzle repeats after eight rows");

  // In bytes, from the start of the tile.
  __device__ static unsigned offset(unsigned row, unsigned column) {
    return column / box_columns * box_bytes +
           swizzled<row_bytes>(row * row_bytes + column % box_columns * unsigned(sizeof(T)));
  }

  // For `copy_async`, `load_matrices` and `store_matrices`.
  __device__ SharedAddress address(unsigned row, unsigned column) const {
    return shared_address(memory) + offset(row, column);
  }

  __device__ T &at(unsigned row, unsigned column) {
    return *reinterpret_cast<T *>(memory + offset(row, column));
  }

  // For TMA and wgmma: the columns from `index * box_columns` on.
  __device__ void *box(int index) {
    return memory + index * box_bytes;
  }

 private:
  alignas(8 * row_bytes) char memory[boxes * box_bytes];
};

}  // namespace kwb
