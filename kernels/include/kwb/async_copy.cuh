// Copies from global to shared memory that pass by the registers (sm_80), and a tile that uses
// them.
#pragma once

#include <kwb/shared.cuh>

namespace kwb {

// Starts a copy of 16 bytes. Unless `inside`, it reads nothing and writes zeros.
__device__ inline void copy_async(SharedAddress to, const void *from, bool inside = true) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(inside ? 16 : 0)
               : "memory");
}

// The same for four bytes, such as an index that later copies will need.
__device__ inline void copy_word_async(SharedAddress to, const void *from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");
}

// Closes a group of this thread's copies.
__device__ inline void copy_async_commit() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for all but this thread's newest `Pending` groups. Other threads need a barrier as well.
template <int Pending>
__device__ inline void copy_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// A window of `Rows` by `Columns` that slides over a row-major matrix, and that `Threads` threads
// copy to shared memory. The matrix's rows are multiples of 16 bytes; beyond its edges lie zeros.
template <class T, int Rows, int Columns, int Threads>
class TilePointer {
 public:
  static constexpr int row_bytes = Columns * sizeof(T);
  static constexpr int bytes = Rows * row_bytes;

  __device__ TilePointer(const T *matrix, int rows, int columns, int row, int column)
      : stride(columns),
        rows_left(rows - row - own_row()),
        columns_left(columns - column - own_column()),
        next(matrix + size_t(row + own_row()) * columns + column + own_column()) {}

  // Where an element lies in a copy. The swizzle follows from the width: it moves the 16-byte
  // pieces of any eight consecutive rows to different banks.
  __device__ static unsigned offset(int row, int column) {
    constexpr int rows_per_line = row_bytes < 128 ? 128 / row_bytes : 1;
    constexpr int pieces = 8 / rows_per_line;
    return row * row_bytes + (column * sizeof(T) ^ row / rows_per_line % pieces * 16);
  }

  __device__ void load(SharedAddress tile) const {
#pragma unroll
    for (int row = 0; row < Rows; row += rows_at_once) {
      copy_async(tile + offset(own_row() + row, own_column()), next + size_t(row) * stride,
                 row < rows_left && columns_left > 0);
    }
  }

  __device__ void advance(int rows, int columns) {
    next += size_t(rows) * stride + columns;
    rows_left -= rows;
    columns_left -= columns;
  }

 private:
  static constexpr int threads_per_row = row_bytes / 16;
  static constexpr int rows_at_once = Threads / threads_per_row;
  static_assert(Threads % threads_per_row == 0 && Rows % rows_at_once == 0);

  __device__ static int own_row() {
    return threadIdx.x / threads_per_row;
  }
  __device__ static int own_column() {
    return threadIdx.x % threads_per_row * (16 / sizeof(T));
  }

  int stride, rows_left, columns_left;
  const T *next;
};

}  // namespace kwb
