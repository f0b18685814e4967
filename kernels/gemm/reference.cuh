// Products in f64 with their bounds, for the references of gemm and its relatives.
// A block of 256 threads takes 64 x 64 outputs, and a thread 4 x 4 of them.
#pragma once

constexpr int side = 64, depth = 16, threads = 256, each = 4;
constexpr int across = side / each;
constexpr double u = 0x1p-24;

struct Product {
  double sum;
  double magnitude;  // the sum of the terms' magnitudes

  // What f32 sums of k terms may be off by: in any order, and with the tensor cores' truncation,
  // which drifts one way when all terms share a sign.
  __device__ double bound(long long k) const {
    return u * (2 * sqrt(double(k)) * magnitude + k / 4.0 * fabs(sum));
  }
};

using Tile = double[depth][side + 1];

template <class Read>
__device__ void load_tile(Tile &tile, Read read, long long rows, long long k, long long first_row,
                          long long first_k) {
  const int column = threadIdx.x % depth;
#pragma unroll
  for (int i = 0; i < side * depth / threads; i++) {
    const int row = threadIdx.x / depth + i * threads / depth;
    const bool inside = first_row + row < rows && first_k + column < k;
    tile[column][row] = inside ? read(first_row + row, first_k + column) : 0.0;
  }
}

// Calls `write(row, column, product)` for each output in square `index` of the m by n result.
// `a(row, i)` and `b(column, i)` give the factors.
template <class ReadA, class ReadB, class Write>
__device__ void multiply_square(long long index, long long m, long long n, long long k, ReadA a,
                                ReadB b, Write write) {
  __shared__ Tile a_tile, b_tile;
  const long long squares_m = (m + side - 1) / side;
  const long long first_row = index % squares_m * side, first_column = index / squares_m * side;
  const int row = threadIdx.x / across * each, column = threadIdx.x % across;

  Product products[each][each] = {};
  for (long long first_k = 0; first_k < k; first_k += depth) {
    load_tile(a_tile, a, m, k, first_row, first_k);
    load_tile(b_tile, b, n, k, first_column, first_k);
    __syncthreads();  // the tiles are written
    if (first_row + row < m) {
#pragma unroll 4
      for (int step = 0; step < depth; step++) {
        for (int i = 0; i < each; i++) {
          for (int j = 0; j < each; j++) {
            const double x = a_tile[step][row + i], y = b_tile[step][column + j * across];
            products[i][j].sum += x * y;
            products[i][j].magnitude += fabs(x) * fabs(y);
          }
        }
      }
    }
    __syncthreads();  // the tiles are free
  }

#pragma unroll
  for (int i = 0; i < each; i++) {
#pragma unroll
    for (int j = 0; j < each; j++) {
      const long long y = first_row + row + i, x = first_column + column + j * across;
      if (y < m && x < n) write(y, x, products[i][j]);
    }
  }
}
