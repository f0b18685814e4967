// Each element passes through one ldmatrix or stmatrix, and the named fragments say where it went.
// The test writes the plan, and `instruction.cuh` with MOVE.
#include "instruction.cuh"

constexpr int values = cfg::held_at.size / 32;

extern "C" __global__ void widen(const unsigned short *x, int *y) {
  __shared__ alignas(16) unsigned short tile[cfg::held_at.size];
  const unsigned address = __cvta_generic_to_shared(tile + cfg::row_at(threadIdx.x, 0));
  unsigned held[values / 2] = {};
  for (int v = 0; v < values; v++) {
    if (STORES) held[v / 2] |= unsigned(x[cfg::held_at(threadIdx.x, v)]) << v % 2 * 16;
    if (!STORES) tile[v * 32 + threadIdx.x] = x[v * 32 + threadIdx.x];
  }
  __syncthreads();  // the tile is ready to load
  MOVE;
  __syncthreads();  // the tile is stored
  for (int v = 0; v < values; v++) {
    if (STORES) y[v * 32 + threadIdx.x] = tile[v * 32 + threadIdx.x];
    if (!STORES) y[cfg::held_at(threadIdx.x, v)] = held[v / 2] >> v % 2 * 16 & 0xFFFF;
  }
}
