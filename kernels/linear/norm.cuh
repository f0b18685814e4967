// The prologue: RMSNorm of a's rows, inside the stages of any frame that has lines of 128 bytes.
//
// A row's scale is not known until all of it has passed, but it is one factor for the row's whole
// product. So a stage is only multiplied by the norm's weights, its squares are added up on the
// way, and the epilogue applies the scale. That needs the range of bf16.
#pragma once

#include <kwb/convert.cuh>
#include <kwb/tma.cuh>

// The norm's weights for a stage of `Lines` lines.
template <int Lines>
struct alignas(128) NormWeights {
  using Chunk = kwb::Pack<cfg::dtype, 8>;
  Chunk chunks[Lines][8];

  // They lie after the frame's own shared memory.
  template <class Frame>
  __device__ static NormWeights &of(Frame &frame, int slot) {
    constexpr int offset = (sizeof(Frame) + 127) / 128 * 128;
    static_assert(!cfg::fused_norm || offset + cfg::stages * sizeof(NormWeights) <= cfg::smem);
    return reinterpret_cast<NormWeights *>(reinterpret_cast<char *>(&frame) + offset)[slot];
  }

  // Before the stage's other copies start, so that its phase is still open.
  __device__ void load(const kwb::TensorMap &map, kwb::Mbarrier &full, int step) {
    full.expect(sizeof chunks);
    kwb::tma_load(chunks, map, full, 0, step * Lines * 64);
  }

  // Multiplies eight rows of a line in place. Four lanes share a row, and each gets the sum of its
  // own squares. The whole warp calls; a proxy fence and a barrier must precede the products.
  __device__ float weigh(char (*rows)[128], int line) const {
    const int row = threadIdx.x % 32 / 4;
    float squares = 0;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int chunk = threadIdx.x % 4 * 2 + i;
      auto *place = reinterpret_cast<cfg::dtype *>(rows[row] + (chunk ^ row) * sizeof(Chunk));
      auto values = kwb::widen(kwb::load<8>(place));
      const auto weights = kwb::widen(Chunk(chunks[line][chunk]));
#pragma unroll
      for (int j = 0; j < 8; j++) {
        squares += values[j] * values[j];
        values[j] *= weights[j];
      }
      kwb::store(place, kwb::narrow<cfg::dtype>(values));
    }
    return squares;
  }
};
