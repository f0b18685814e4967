// Three transpositions make one. They are three launches, or one with barriers of the whole grid.
#include <kwb/launch.cuh>

#include "tile.cuh"

__device__ void mirror_all(const float *x, float *y, int n) {
  const int tiles = n / 32;
  for (int tile = blockIdx.x; tile < tiles * tiles; tile += gridDim.x)
    mirror_tile<1>(x, y, n, tile / tiles * 32, tile % tiles * 32);
}

extern "C" __global__ void __launch_bounds__(256) step(const float *x, float *y, int n) {
  kwb::release_next_kernel();
  kwb::wait_for_previous_kernel();
  mirror_all(x, y, n);
}

// The last block to arrive sets `arrivals` back to zero, which is what the others wait for.
__device__ void grid_barrier(unsigned *arrivals) {
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    unsigned seen;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(seen)
                 : "l"(arrivals), "r"(gridDim.x - 1)
                 : "memory");
    do asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
    while (seen);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(256)
    all_steps(const float *x, float *first, float *second, float *y, unsigned *arrivals, int n) {
  mirror_all(x, first, n);
  grid_barrier(&arrivals[0]);
  mirror_all(first, second, n);
  grid_barrier(&arrivals[1]);
  mirror_all(second, y, n);
}
