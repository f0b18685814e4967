// A row held in registers, for kernels that reduce it and then use every element again.
//
// The block has the shape [Threads, rows]. Up to 32 threads to a row, a power of two, it takes
// several rows and they reduce by shuffles alone. With more, whole warps, it takes one.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/reduce.cuh>
#include <kwb/stream.cuh>

namespace kwb {

// One thread's share of a row of `Length` elements: every `Threads`-th pack of `Width`.
template <class T, int Length, int Width, int Threads>
struct RowShare {
  static_assert(Length % Width == 0, "no pack straddles the end of a row");
  static constexpr int packs = (Length / Width + Threads - 1) / Threads;
  static constexpr int warps = (Threads + 31) / 32;

  Pack<T, Width> held[packs];

  // Which of the grid's rows this thread works on.
  __device__ static long long number() {
    return Threads > 32 ? blockIdx.x : (long long)blockIdx.x * blockDim.y + threadIdx.y;
  }

  __device__ static int column(int p) {
    return (p * Threads + threadIdx.x) * Width;
  }

  // Only the last pack needs a test at run time.
  __device__ static bool inside(int p) {
    return (p + 1) * Threads * Width <= Length || column(p) < Length;
  }

  // Issues every load before the first is needed. Packs outside the row are zero, and so is a row
  // that does not `exist`: its threads must still take part in their warp's shuffles.
  __device__ void stream_in(const T *row, bool exists = true) {
#pragma unroll
    for (int p = 0; p < packs; p++) {
      held[p] = stream_in_if<Width>(exists && inside(p), row + column(p));
    }
  }

  __device__ void stream_out(T *row) const {
#pragma unroll
    for (int p = 0; p < packs; p++) {
      if (inside(p)) kwb::stream_out(row + column(p), held[p]);
    }
  }

  __device__ float sum_of_squares() const {
    float squares = 0;
#pragma unroll
    for (int p = 0; p < packs; p++) {
      const auto values = widen(held[p]);
#pragma unroll
      for (int i = 0; i < Width; i++) squares += values[i] * values[i];
    }
    return squares;
  }

  // The sum over the threads of the row. `partials` is shared memory, and serves once.
  __device__ static float sum(float value, float (&partials)[warps]) {
    value = warp_sum<(Threads < 32 ? Threads : 32)>(value);
    if constexpr (warps == 1) return value;
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();  // every warp's sum is visible
    // These loads overlap, where a second round of shuffles would wait for one another.
    value = partials[0];
#pragma unroll
    for (int warp = 1; warp < warps; warp++) value += partials[warp];
    return value;
  }
};

}  // namespace kwb
