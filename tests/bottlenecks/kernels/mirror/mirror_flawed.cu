// A transposition that is always right, and slow in the way that `flaw` names.
#include "tile.cuh"

// Yields zero, since n is even and so the state stays odd. The compiler cannot know that.
__device__ int churn(int n, int seed) {
  unsigned state = 2 * (threadIdx.x + seed) + 1;
#pragma unroll 8
  for (int i = 0; i < 512; i++) state = state * state + n;
  return state == 2;
}

extern "C" __global__ void __launch_bounds__(256) mirror(const float *x, float *y, int n) {
  const int tiles = n / 32;
  for (int tile = blockIdx.x; tile < tiles * tiles; tile += gridDim.x) {
    const int row = tile / tiles * 32;
    const int column = tile % tiles * 32 + (cfg::busy ? churn(n, tile) : 0);
    if constexpr (cfg::strided) {
      for (int i = threadIdx.y; i < 32; i += 8)
        y[(column + threadIdx.x) * n + row + i] = x[(row + i) * n + column + threadIdx.x];
    } else {
      mirror_tile<cfg::padding>(x, y, n, row, column);
    }
  }
}
