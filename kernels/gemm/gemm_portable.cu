// d = a b^T on the tensor cores of any GPU from sm_80 on.
//
// All threads copy tiles into a ring of `stages` by cp.async, and all warps multiply. A warp takes
// `warp_m` by `warp_n` outputs, and reads the next 16 of k by ldmatrix while mma works on these.
#include <kwb/async_copy.cuh>
#include <kwb/matrix.cuh>
#include <kwb/scheduler.cuh>

#include "epilogue.cuh"
#include "layouts.cuh"

using T = cfg::dtype;

constexpr int slices = cfg::block_k / 16;
constexpr int down = cfg::warp_m / 16, across = cfg::warp_n / 16;

// `Rows` of a or b, as they are stored, sliding along k.
template <bool Transposed, int Rows>
struct Operand {
  using Tile = kwb::TilePointer<T, Transposed ? cfg::block_k : Rows,
                                Transposed ? Rows : cfg::block_k, cfg::threads>;
  Tile tile;

  __device__ Operand(const T *stack, int rows, int k, int row)
      : tile(stack + size_t(blockIdx.y) * rows * k, Transposed ? k : rows, Transposed ? rows : k,
             Transposed ? 0 : row, Transposed ? row : 0) {}

  __device__ void fetch(kwb::SharedAddress to) {
    tile.load(to);
    tile.advance(Transposed ? cfg::block_k : 0, Transposed ? 0 : cfg::block_k);
  }

  // Four matrices: each eight lanes name the first row and k of one.
  __device__ static void read(unsigned *four, kwb::SharedAddress from, int row, int k) {
    const int line = threadIdx.x % 8;
    if constexpr (Transposed) {
      kwb::load_matrices_transposed(four, from + Tile::offset(k + line, row));
    } else {
      kwb::load_matrices(four, from + Tile::offset(row + line, k));
    }
  }
};

using A = Operand<a_transposed, cfg::block_m>;
using B = Operand<b_transposed, cfg::block_n>;
constexpr int stage_bytes = A::Tile::bytes + B::Tile::bytes;

// A warp's operands for 16 of k.
struct Slice {
  unsigned a[down][4], b[across][4];

  __device__ void read(kwb::SharedAddress stage, kwb::TileIndex corner, int k) {
    const int low = threadIdx.x / 8 % 2 * 8, high = threadIdx.x / 16 % 2 * 8;
#pragma unroll
    for (int i = 0; i < down; i++) A::read(a[i], stage, corner.row + 16 * i + low, k + high);
#pragma unroll
    for (int j = 0; j < across; j++)
      B::read(b[j], stage + A::Tile::bytes, corner.column + 16 * j + high, k + low);
  }

  __device__ void multiply(float (&sums)[down][2 * across][4]) const {
#pragma unroll
    for (int i = 0; i < down; i++) {
#pragma unroll
      for (int j = 0; j < 2 * across; j++)
        kwb::mma<T>(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
  }
};

__device__ void store_pair(T *d, const Epilogue &epilogue, const float *pair, int row, int column,
                           int m, int n) {
  if (row >= m || column >= n) return;
  const size_t offset = offset_of<d_transposed>(blockIdx.y, row, column, m, n);
  const size_t next = offset + (d_transposed ? m : 1);
  const float left = epilogue(pair[0], offset, column);
  const float right = epilogue(pair[1], next, column + 1);
  if constexpr (d_transposed) {
    d[offset] = T(left);
    d[next] = T(right);
  } else {
    *reinterpret_cast<unsigned *>(d + offset) = kwb::matrix_pair<T>(left, right);
  }
}

extern "C" __global__ void __launch_bounds__(cfg::threads)
    gemm_portable(const T *a_stack, const T *b_stack, T *d, Epilogue epilogue,
                  kwb::TileRaster raster, int m, int n, int k) {
  extern __shared__ __align__(128) char memory[];
  const auto stage = [](unsigned step) {
    return kwb::shared_address(memory) + step % cfg::stages * stage_bytes;
  };
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const kwb::TileIndex tile = raster[blockIdx.x];
  const kwb::TileIndex corner = {warp % cfg::warps_m * cfg::warp_m,
                                 warp / cfg::warps_m * cfg::warp_n};
  A a(a_stack, m, k, tile.row * cfg::block_m);
  B b(b_stack, n, k, tile.column * cfg::block_n);
  const auto fetch = [&](int step) {
    a.fetch(stage(step));
    b.fetch(stage(step) + A::Tile::bytes);
    kwb::copy_async_commit();
  };

  for (int step = 0; step < cfg::stages - 1; step++) fetch(step);
  kwb::copy_async_wait<cfg::stages - 2>();
  __syncthreads();  // the first stage has landed
  float sums[down][2 * across][4] = {};
  Slice operands[2];
  operands[0].read(stage(0), corner, 0);
#pragma unroll 1
  for (int step = 0; step * cfg::block_k < k; step++) {
#pragma unroll
    for (int slice = 1; slice <= slices; slice++) {
      if (slice == slices) {
        kwb::copy_async_wait<cfg::stages - 2>();
        __syncthreads();  // the next stage has landed, and this one is free
      }
      operands[slice % 2].read(stage(step + slice / slices), corner, slice % slices * 16);
      if (slice == 1) fetch(step + cfg::stages - 1);
      operands[(slice - 1) % 2].multiply(sums);
    }
  }
  kwb::copy_async_wait<0>();

  const int row = tile.row * cfg::block_m + corner.row + lane / 4;
  const int column = tile.column * cfg::block_n + corner.column + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 2 * down; i++) {
#pragma unroll
    for (int j = 0; j < 2 * across; j++)
      store_pair(d, epilogue, &sums[i / 2][j][i % 2 * 2], row + 8 * i, column + 8 * j, m, n);
  }
}
