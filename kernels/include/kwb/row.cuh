// A row held in registers, for kernels that reduce it and then use every element again.
//
// The block has the shape [Threads, rows]. Up to 32 threads to a row, a power of two, it takes
// several rows and they reduce by shuffles alone. With more, whole warps, it takes one.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/reduce.cuh>
#include <kwb/stream.cuh>

namespace kwb {

__device__ inline long long row_of_thread() {
  return (long long)blockIdx.x * blockDim.y + threadIdx.y;
}

// One thread's share of a row of `Length` elements: every `Threads`-th pack of `Width`.
template <class T, int Length, int Width, int Threads>
struct RowShare {
  static_assert(Length % Width == 0, "no pack straddles the end of a row");
  static constexpr int packs = (Length / Width + Threads - 1) / Threads;
  static constexpr int warps = (Threads + 31) / 32;

  Pack<T, Width> held[packs];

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

  // The sum over the threads of the row. `partials` is as for `block_sum`.
  __device__ static float sum(float value, float (&partials)[warps]) {
    if constexpr (Threads <= 32) {
      return warp_sum<Threads>(value);
    } else {
      return block_sum(value, partials);
    }
  }
};

}  // namespace kwb
