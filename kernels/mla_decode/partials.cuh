// Where a piece's results go, in mla_paged_v5. One that is a whole request writes the output. The
// others write partial results, which the kernel `combine` weighs by their log-sum-exp.
//
// For bf16, partial sums are f16, scaled by a power of two for each thread and row. That is half
// the traffic of f32, and errs by an eighth of what the probabilities' rounding does. For f16 it
// would be too coarse, so there they stay f32.
#pragma once

#include <cuda_fp16.h>

#include <kwb/epilogue.cuh>
#include <kwb/launch.cuh>
#include <kwb/softmax.cuh>

#include "line.cuh"

constexpr int strips = (Problem::rows + 15) / 16;
constexpr int strip_chunks = latent / 16;

// A thread's eight sums of 16 rows by 16 columns, in the order of an accumulator.
struct Chunk {
  static constexpr int words = cfg::packed ? 1 : 2;
  uint4 bits[words];

  __device__ static Chunk from(const float *sums) {
    Chunk chunk;
    unsigned *to = reinterpret_cast<unsigned *>(chunk.bits);
#pragma unroll
    for (int i = 0; i < 4 * words; i++) {
      to[i] = cfg::packed ? kwb::matrix_pair<__half>(sums[2 * i], sums[2 * i + 1])
                          : __float_as_uint(sums[i]);
    }
    return chunk;
  }

  __device__ float operator[](int i) const {
    if constexpr (cfg::packed) return __half2float(reinterpret_cast<const __half *>(bits)[i]);
    return reinterpret_cast<const float *>(bits)[i];
  }
};

// Sixteen rows of a piece's results, as the threads hold them. A float2 is of a thread's two rows.
struct alignas(128) PartialStrip {
  uint4 chunks[strip_chunks][Chunk::words][32];
  float2 scales[2][32];  // what to multiply each adder's chunks by
  float2 lse[8];
};
static_assert(sizeof(PartialStrip) == cfg::strip_bytes);

__device__ inline PartialStrip &partial_strip(const Problem &problem, unsigned slot, unsigned row) {
  return problem.partials[slot * strips + row / 16];
}

// Here and below, a thread has two rows as in an accumulator: `row`, and the one 8 further on.
__device__ inline void write_final_lse(const Problem &problem, int request, int row, float2 lse) {
  const int lower = threadIdx.x % 4;
  if (lower > 1 || row + 8 * lower >= Problem::rows) return;
  problem.lse[size_t(request) * Problem::rows + row + 8 * lower] = lower ? lse.y : lse.x;
}

// Whole warps call, and those lanes write for which `writes` is true.
template <int Length>
__device__ void write_final_sums(const Problem &problem, int request, int row, int column,
                                 const float (&sums)[Length], bool writes = true) {
  unsigned pairs[Length / 2];
  kwb::round_to_operand<T>(sums, pairs);
  kwb::store_strip<2 * Length>(problem.o + size_t(request) * Problem::rows * latent,
                               writes ? Problem::rows : 0, latent, pairs,
                               row - threadIdx.x % 32 / 4, column);
}

__device__ inline void write_lse(const Problem &problem, const Piece &piece, int row, float2 lse) {
  if (piece.slot == whole) return write_final_lse(problem, piece.request, row, lse);
  if (threadIdx.x % 4 == 0 && row / 16 < strips) {
    partial_strip(problem, piece.slot, row).lse[row % 8] = lse;
  }
}

// The power of two that, as a unit, puts the largest sum of a row between 2^14 and 2^15.
__device__ inline float unit_for_f16(const float (&sums)[128], int lower) {
  float even = 0x1p-100f, odd = 0;
#pragma unroll
  for (int i = 2 * lower; i < 128; i += 4) {
    even = fmaxf(even, fabsf(sums[i]));
    odd = fmaxf(odd, fabsf(sums[i + 1]));
  }
  constexpr int exponent_bits = 0x7F800000;
  return __int_as_float((__float_as_int(fmaxf(even, odd)) & exponent_bits) - (14 << 23));
}

// The 256 columns from `column` on. Whole warps call.
__device__ inline void write_sums(const Problem &problem, const Piece &piece, int row, int column,
                                  float (&sums)[128], float2 shares) {
  if (__all_sync(~0u, row >= Problem::rows)) return;
  if (__all_sync(~0u, piece.slot == whole)) {
    kwb::scale_rows(sums, shares);
    return write_final_sums(problem, piece.request, row, column, sums);
  }
  if constexpr (cfg::packed) {
    const float2 units = {unit_for_f16(sums, 0), unit_for_f16(sums, 1)};
    kwb::scale_rows(sums,
                    {kwb::approximate_reciprocal(units.x), kwb::approximate_reciprocal(units.y)});
    shares = {shares.x * units.x, shares.y * units.y};
  }
  const int lane = threadIdx.x % 32;
  PartialStrip &strip = partial_strip(problem, piece.slot, row);
  strip.scales[column / 256][lane] = shares;
#pragma unroll
  for (int i = 0; i < strip_chunks / 2; i++) {
    const Chunk chunk = Chunk::from(sums + 8 * i);
#pragma unroll
    for (int word = 0; word < Chunk::words; word++) {
      strip.chunks[column / 16 + i][word][lane] = chunk.bits[word];
    }
  }
}
