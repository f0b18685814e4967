// The block scales of one step along k, which TMA brings in beside the stage that they belong to.
#pragma once

#include <kwb/tma.cuh>

template <int Rows, int Blocks>
struct StepScales {
  alignas(128) float a[Rows];
  alignas(128) float b[Blocks][4];  // a copy moves at least four steps' worth

  // They lie after the frame's own shared memory.
  template <class Frame>
  __device__ static StepScales &of(const Frame &frame, int slot) {
    constexpr int offset = (sizeof(Frame) + 127) / 128 * 128;
    static_assert(offset + cfg::stages * sizeof(StepScales) <= cfg::smem);
    return ((StepScales *)((char *)&frame + offset))[slot];
  }

  // Before the stage's other copies start, so that its phase is still open.
  __device__ void load(const kwb::TensorMap &a_map, const kwb::TensorMap &b_map,
                       kwb::Mbarrier &full, int row, int column, int step) {
    full.expect(sizeof a + sizeof b);
    kwb::tma_load(a, a_map, full, step, row);
    kwb::tma_load(b, b_map, full, column / 128, step / 4 * 4);
  }
};
