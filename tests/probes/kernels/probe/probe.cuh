// A probe writes rows of results, with a column for each thread of the grid.
#pragma once

struct Probe {
  const unsigned *x;
  unsigned *out;
  int row = 0, drawn = 0;

  __device__ static int column() {
    return blockIdx.x * blockDim.x + threadIdx.x;
  }
  __device__ unsigned draw() {
    return x[(drawn++ * 1031 + column()) % 65536];
  }
  __device__ void put(unsigned value) {
    out[row++ * 1024 + column()] = value;
  }
  __device__ void put_wide(unsigned long long value) {
    put(value);
    put(value >> 32);
  }
  // A whole buffer of the block's, once all threads have finished it.
  __device__ void put_shared(const void *buffer, int bytes) {
    __syncthreads();
    for (int i = threadIdx.x; i < bytes / 4; i += blockDim.x) put(((const unsigned *)buffer)[i]);
    __syncthreads();
  }
};

__device__ inline unsigned shared_address(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Random numbers that fill a register. Block 0 gets ordinary ones, block 1 many zeros, block 2 tiny
// ones, and block 3 any bits at all.
__device__ inline unsigned shape_bits(unsigned bits, unsigned kept, unsigned set, unsigned tiny) {
  if (blockIdx.x == 1 && bits % 3) return 0;
  if (blockIdx.x == 2) return bits & tiny;
  return blockIdx.x == 3 ? bits : (bits & kept) | set;
}
