// d = a b^T on the ordinary cores, for any sizes and any GPU: the first rung of the ladder.
//
// A block of 16 x 16 threads takes a square of outputs, and brings a and b through shared memory,
// so that each element is fetched once for the block. A thread keeps `each` x `each` sums.
#include "epilogue.cuh"
#include "layouts.cuh"

using T = cfg::dtype;

constexpr int across = 16;

using Tile = float[cfg::block_k][cfg::side + 1];  // the padding spreads a column over the banks

template <bool Transposed>
__device__ void load_tile(Tile &tile, const T *matrix, int rows, int k, int first_row,
                          int first_k) {
  for (int i = threadIdx.x; i < cfg::side * cfg::block_k; i += cfg::threads) {
    const int row = i / cfg::block_k, column = i % cfg::block_k;
    const bool inside = first_row + row < rows && first_k + column < k;
    const size_t offset =
        offset_of<Transposed>(blockIdx.y, first_row + row, first_k + column, rows, k);
    tile[column][row] = inside ? float(matrix[offset]) : 0;
  }
}

extern "C" __global__ void __launch_bounds__(cfg::threads)
    gemm_simple(const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ d,
                Epilogue epilogue, int m, int n, int k) {
  __shared__ Tile a_tile, b_tile;
  const int tiles_m = (m + cfg::side - 1) / cfg::side;
  const int first_row = blockIdx.x % tiles_m * cfg::side;
  const int first_column = blockIdx.x / tiles_m * cfg::side;
  const int row = threadIdx.x / across, column = threadIdx.x % across;

  float sums[cfg::each][cfg::each] = {};
  for (int first_k = 0; first_k < k; first_k += cfg::block_k) {
    load_tile<a_transposed>(a_tile, a, m, k, first_row, first_k);
    load_tile<b_transposed>(b_tile, b, n, k, first_column, first_k);
    __syncthreads();  // the tiles are written
    for (int step = 0; step < cfg::block_k; step++) {
      for (int i = 0; i < cfg::each; i++) {
        for (int j = 0; j < cfg::each; j++)
          sums[i][j] += a_tile[step][row + i * across] * b_tile[step][column + j * across];
      }
    }
    __syncthreads();  // the tiles are free
  }

#pragma unroll
  for (int i = 0; i < cfg::each; i++) {
#pragma unroll
    for (int j = 0; j < cfg::each; j++) {
      const int y = first_row + row + i * across, x = first_column + column + j * across;
      const size_t offset = offset_of<d_transposed>(blockIdx.y, y, x, m, n);
      if (y < m && x < n) d[offset] = T(epilogue(sums[i][j], offset, x));
    }
  }
}
