// Transposing 32 x 32 tiles through shared memory, with a block of 32 x 8 threads.
#pragma once

template <int Padding>
__device__ void mirror_tile(const float *x, float *y, int n, int row, int column) {
  __shared__ float tile[32][32 + Padding];
#pragma unroll
  for (int i = 0; i < 32; i += 8)
    tile[i + threadIdx.y][threadIdx.x] = x[(row + i + threadIdx.y) * n + column + threadIdx.x];
  __syncthreads();  // the tile is whole
#pragma unroll
  for (int i = 0; i < 32; i += 8)
    y[(column + i + threadIdx.y) * n + row + threadIdx.x] = tile[threadIdx.x][i + threadIdx.y];
  __syncthreads();  // the tile is free
}
