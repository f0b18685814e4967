// The reference for gemm, in f64. A block takes 64 x 64 outputs, and a thread 4 x 4 of them.
//
// With S the sum of the products' magnitudes, the bound is u (2 sqrt(k) S + k / 4 |d|): f32 sums in
// any order, and the tensor cores' truncation, which drifts one way when all terms share a sign.
using T = cfg::dtype;

constexpr int side = 64, depth = 16, threads = 256, each = 4;
constexpr int across = side / each;
constexpr double u = 0x1p-24;

using Tile = double[depth][side + 1];

__device__ void load_tile(Tile &tile, const T *matrix, long long rows, long long k,
                          long long first_row, long long first_k) {
  const int column = threadIdx.x % depth;
#pragma unroll
  for (int i = 0; i < side * depth / threads; i++) {
    const int row = threadIdx.x / depth + i * threads / depth;
    const bool inside = first_row + row < rows && first_k + column < k;
    tile[column][row] = inside ? float(matrix[(first_row + row) * k + first_k + column]) : 0.0f;
  }
}

extern "C" __global__ void __launch_bounds__(threads, 2)
    reference(const T *a, const T *b, double *d, double *bound, long long m, long long n,
              long long k) {
  __shared__ Tile a_tile, b_tile;
  const long long tiles_m = (m + side - 1) / side;
  const long long first_row = blockIdx.x % tiles_m * side;
  const long long first_column = blockIdx.x / tiles_m * side;
  const int row = threadIdx.x / across * each;
  const int column = threadIdx.x % across;

  double sums[each][each] = {}, magnitudes[each][each] = {};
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
            sums[i][j] += x * y;
            magnitudes[i][j] += fabs(x) * fabs(y);
          }
        }
      }
    }
    __syncthreads();  // the tiles are free
  }

  const double root = sqrt(double(k));
#pragma unroll
  for (int i = 0; i < each; i++) {
#pragma unroll
    for (int j = 0; j < each; j++) {
      const long long y = first_row + row + i, x = first_column + column + j * across;
      if (y >= m || x >= n) continue;
      d[y * n + x] = sums[i][j];
      bound[y * n + x] = u * (2 * root * magnitudes[i][j] + k / 4.0 * fabs(sums[i][j]));
    }
  }
}
