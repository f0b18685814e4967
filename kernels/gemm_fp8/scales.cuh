// The block scales of a stage, which TMA brings in beside the stage's tiles of a and b.
#pragma once

#include <kwb/tma.cuh>

// For `Rows` rows of a and `Blocks` blocks of 128 rows of b, over `Steps` steps of 128 along k.
template <int Rows, int Blocks, int Steps = 1>
struct StepScales {
  static_assert(4 % Steps == 0, "a stage's scales of b lie within one copy of four");

  alignas(128) float a[Steps][Rows];
  alignas(128) float b[Blocks][4];  // a copy moves at least four steps' worth

  // What the stage's barrier must expect for them.
  static constexpr int bytes = cfg::by_block ? sizeof a + sizeof b : 0;

  // Where a frame has no room for them, they lie after its own shared memory.
  template <class Frame>
  __device__ static StepScales &of(const Frame &frame, int slot) {
    constexpr int offset = (sizeof(Frame) + 127) / 128 * 128;
    static_assert(offset + cfg::stages * sizeof(StepScales) <= cfg::smem);
    return ((StepScales *)((char *)&frame + offset))[slot];
  }

  __device__ void load(const kwb::TensorMap &a_map, const kwb::TensorMap &b_map,
                       kwb::Mbarrier &full, int row, int column, unsigned step) {
    if constexpr (cfg::by_block) {
      kwb::fence_async_proxy();  // the consumers' reads of the last scales come before this copy
      kwb::tma_load(a, a_map, full, step, row);
      kwb::tma_load(b, b_map, full, column / 128u, step / 4 * 4);
    }
  }
};

// The scales as plain memory.
struct TensorScales {
  const float *a, *b;

  // That of the whole product, or 1 with block scales. The kernel before may have written it.
  __device__ float whole() const {
    return cfg::by_block ? 1 : *a * *b;
  }
};
