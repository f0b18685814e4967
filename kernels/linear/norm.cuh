// The prologue: RMSNorm of a's rows, inside the stages of any frame that has lines of 128 bytes.
//
// A row's scale is not known until all of it has passed, but it is one factor for the row's whole
// product. So a stage is only multiplied by the norm's weights, its squares are added up on the
// way, and the epilogue applies the scale. That needs the range of bf16.
#pragma once

#include <kwb/tma.cuh>

// The norm's weights for a stage of `Lines` lines.
template <int Lines>
struct alignas(128) NormWeights {
  uint4 chunks[Lines][8];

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
};

// A thread's share of eight rows of one line. Four lanes share a row. Loading and storing are
// apart, so that the loads of several shares can be in flight together.
class NormShare {
 public:
  template <int Lines>
  __device__ void load(char (*rows)[128], const NormWeights<Lines> &all_weights, int line) {
    const int row = threadIdx.x % 32 / 4;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int chunk = threadIdx.x % 4 * 2 + i;
      places[i] = reinterpret_cast<uint4 *>(rows[row]) + (chunk ^ row);
      values[i] = *places[i];
      weights[i] = all_weights.chunks[line][chunk];
    }
  }

  // Writes the values back times their weights, and gives the sum of their squares. A proxy fence
  // and a barrier must precede the products.
  __device__ float weigh() const {
    float2 squares = {};
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const uint4 x = values[i], w = weights[i];
      *places[i] = {weigh_pair(x.x, w.x, squares), weigh_pair(x.y, w.y, squares),
                    weigh_pair(x.z, w.z, squares), weigh_pair(x.w, w.w, squares)};
    }
    return squares.x + squares.y;
  }

 private:
  __device__ static unsigned weigh_pair(unsigned pair, unsigned weights, float2 &squares) {
    const float low = __uint_as_float(pair << 16), high = __uint_as_float(pair & 0xFFFF0000);
    squares = {squares.x + low * low, squares.y + high * high};
    asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(weights));
    return pair;
  }

  uint4 *places[2];
  uint4 values[2], weights[2];
};
