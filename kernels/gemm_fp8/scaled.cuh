// The job of a scaled 8-bit product, for the frame in persistent.cuh: the loads of a dense one, and
// each step's scales. The versions of the kernel differ in their consumers.
#pragma once

#include "../gemm/dense.cuh"
#include "scales.cuh"

using Scales = StepScales<cfg::block_m, cfg::scale_blocks>;

struct ScaledProduct : DenseProduct {
  using Output = cfg::out_dtype;

  const kwb::TensorMap &d, &a_scales, &b_scales;
  TensorScales tensor_scales;

  __device__ void prefetch_maps() const {
    DenseProduct::prefetch_maps();
    if constexpr (cfg::by_block) {
      kwb::tma_prefetch_map(a_scales);
      kwb::tma_prefetch_map(b_scales);
    }
    kwb::tma_prefetch_map(d);
  }

  __device__ int stage_bytes(const Piece &piece) const {
    return DenseProduct::stage_bytes(piece) + Scales::bytes;
  }

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    DenseProduct::load(shared, slot, full, piece, step);
    Scales::of(shared, slot).load(a_scales, b_scales, full, piece.row, piece.column, step);
  }

  __device__ bool finish(Sums &sums, const Piece &piece) const {
    return merge(sums, piece);
  }
};
