// Writing accumulators out through shared memory and TMA (sm_90), or straight from registers.
#pragma once

#include <kwb/matrix.cuh>
#include <kwb/tma.cuh>
#include <kwb/unaligned.cuh>
#include <kwb/warpgroup.cuh>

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
    fill(buffer, pairs);
    publish();
    if (lane == 0) {
      tma_store(map, buffer, plane, row, column);
      tma_store_commit();
    }
  }

  // In place of `store`, for a row-major matrix whose rows start at any address, which TMA cannot
  // reach. The whole warp calls.
  template <class T>
  __device__ void store_unaligned(T *matrix, int rows, int columns, const unsigned *pairs,
                                  int first_row, int first_column) {
    const int lane = threadIdx.x % 32;
    __syncwarp();  // every lane has read the last strip
    fill(buffers[0], pairs);
    __syncwarp();  // and has written its part of this one
    T *corner = matrix + size_t(first_row) * columns + first_column;
    const int height = rows - first_row, width = columns - first_column;
    if (width >= Columns) {
#pragma unroll
      for (int start = 0; start < 16; start += 32 / row_lanes) {
        const int row = start + lane / row_lanes;
        write_row(corner + size_t(row) * columns, row, row < height);
      }
    } else {
#pragma unroll 1
      for (int i = lane; i < 16 * Columns; i += 32) {
        const int row = i / Columns, column = i % Columns;
        if (row < height && column < width)
          corner[size_t(row) * columns + column] = read<T>(row, column);
      }
    }
  }

  // `store` in its parts, for strips that leave later than they come. The whole warp calls each:
  // `await_sent` before buffers are filled again, `put`, `publish`, and `send` whenever it suits.
  __device__ void await_sent() {
    if (elect_one()) tma_store_wait<0>();
    __syncwarp();
  }

  __device__ void put(int buffer, const unsigned *pairs) {
    fill(buffers[buffer], pairs);
  }

  __device__ void publish() {
    fence_async_proxy();
    __syncwarp();  // every lane's part is visible to TMA
  }

  __device__ void send(const TensorMap &map, int buffer, int plane, int row, int column) {
    if (elect_one()) {
      tma_store(map, buffers[buffer], plane, row, column);
      tma_store_commit();
    }
  }

  // Before the warp exits.
  __device__ void finish() {
    if (threadIdx.x % 32 == 0) tma_store_wait<0>();
  }

 private:
  enum { row_bytes = 2 * Columns, row_lanes = Columns / 8 };

  __device__ static void fill(const void *buffer, const unsigned *pairs) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < Columns / 16; i++) {
      const unsigned offset = lane % 16 * row_bytes + lane / 16 * 16 + i * 32;
      store_matrices(shared_address(buffer) + swizzled<row_bytes>(offset), pairs + 4 * i);
    }
  }

  template <class Value>
  __device__ Value read(int row, int column) const {
    const unsigned offset = swizzled<row_bytes>(row * row_bytes + 2 * column);
    return *reinterpret_cast<const Value *>(buffers[0] + offset);
  }

  // Each of a row's lanes writes an aligned 16 bytes. Unless the row starts at such a boundary, one
  // of those chunks is cut in two, a head and a tail, and the lanes share its eight elements.
  template <class T>
  __device__ void write_row(T *to, int row, bool inside) const {
    using Chunk = Pack<unsigned, 4>;
    const int lane = threadIdx.x % row_lanes, head = -(size_t(to) / 2) % 8;
    const Chunk chunk =
        shifted(read<Chunk>(row, 8 * lane), read<Chunk>(row, 8 * (lane + 1) % Columns), head);
    if (inside && head + 8 * (lane + 1) <= Columns)
      kwb::store(reinterpret_cast<unsigned *>(to + head + 8 * lane), chunk);
#pragma unroll
    for (int start = 0; start < 8; start += row_lanes) {
      const int i = start + lane, column = i < head ? i : Columns - 8 + i;
      const T element = read<T>(row, column);
      if (inside && head > 0) to[column] = element;
    }
  }

  char buffers[Buffers][16 * row_bytes];
};

namespace detail {

// From two matrices side by side. Neighbouring lanes swap, so that each has four elements of a row
// and a store fills whole sectors.
__device__ inline uint2 four_in_a_row(unsigned left, unsigned right) {
  const bool odd = threadIdx.x % 2;
  const unsigned swapped = __shfl_xor_sync(~0u, odd ? left : right, 1);
  return odd ? make_uint2(swapped, right) : make_uint2(left, swapped);
}

// Where among the 16 columns this lane's four start.
__device__ inline int column_of_four() {
  return threadIdx.x % 2 * 8 + (threadIdx.x & 2) * 2;
}

}  // namespace detail

// The same strip straight to a row-major matrix: sooner done than by TMA if there are only a few,
// and cut off at any `rows`. `columns` is a multiple of 4. The whole warp calls.
template <int Columns, class T>
__device__ void store_strip(T *matrix, int rows, int columns, const unsigned *pairs, int first_row,
                            int first_column) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < Columns / 8; i++) {
    const unsigned *left = pairs + i / 2 * 4 + i % 2;
    const uint2 four = detail::four_in_a_row(left[0], left[2]);
    const int row = first_row + i % 2 * 8 + lane / 4;
    const int column = first_column + i / 2 * 16 + detail::column_of_four();
    if (row < rows && column < columns)
      *reinterpret_cast<uint2 *>(matrix + size_t(row) * columns + column) = four;
  }
}

// A strip of 16 rows by 8 columns, transposed on its way: its columns become the matrix's rows from
// `first_row` on, and each fills one sector. `columns` is a multiple of 4. The whole warp calls.
template <class T>
__device__ void store_strip_transposed(T *matrix, int rows, int columns, const unsigned *pairs,
                                       int first_row, int first_column) {
  const int lane = threadIdx.x % 32;
  const uint2 four = detail::four_in_a_row(transpose_matrix(pairs[0]), transpose_matrix(pairs[1]));
  const int row = first_row + lane / 4, column = first_column + detail::column_of_four();
  if (row < rows && column < columns)
    *reinterpret_cast<uint2 *>(matrix + size_t(row) * columns + column) = four;
}

}  // namespace kwb
