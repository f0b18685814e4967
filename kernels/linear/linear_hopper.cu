// A linear layer for many tokens, in the frame of gemm_hopper. A thread's sums already lie as the
// epilogues want them: four lanes share a row.
#include "../gemm/dense.cuh"
#include "epilogue.cuh"
#include "norm.cuh"

struct Linear : DenseProduct {
  using Weights = NormWeights<1>;
  using Row = RowShare<4>;

  const kwb::TensorMap &d, &norm_weight;
  Epilogue epilogue;
  float squares[slabs][2];  // of the thread's upper and lower rows

  // Either half of b, which is a plane of its map. The frame counts a tile's columns in both.
  __device__ Operand<kwb::Major::k, tile_width, cfg::cluster_m, 1> weights() const {
    return {b, b_edge, epilogue.width, sharing_b()};
  }

  __device__ void prefetch_maps() const {
    left().prefetch_maps();
    weights().prefetch_maps();
    if constexpr (!cfg::quantized) kwb::tma_prefetch_map(d);
  }

  __device__ void prefetch(const Piece &piece, int step) const {
    for (int half = 0; half < cfg::halves; half++)
      weights().prefetch(half, piece.column / cfg::halves, step * cfg::block_k);
  }

  __device__ int stage_bytes(const Piece &piece) const {
    const int weight_rows = cfg::halves * weights().rows_copied(piece.column / cfg::halves);
    return (left().rows_copied(piece.row) + weight_rows) * sizeof(Line);
  }

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    Stage &stage = shared.stages[slot];
    if constexpr (cfg::fused_norm) Weights::of(shared, slot).load(norm_weight, full, step);
    left().load(stage.a, full, 0, piece.row, step * cfg::block_k);
    for (int half = 0; half < cfg::halves; half++) {
      auto &tile = reinterpret_cast<Line(&)[tile_width]>(stage.b[half * tile_width]);
      weights().load(tile, full, half, piece.column / cfg::halves, step * cfg::block_k);
    }
  }

  __device__ void amend(Shared &shared, int slot, int warp, bool first) {
    if constexpr (cfg::fused_norm) {
#pragma unroll
      for (int i = 0; i < 2 * slabs; i++) {
        const int row = row_in_tile(warp) + i / 2 * 64 + i % 2 * 8;
        NormShare share;
        share.load(&shared.stages[slot].a[row], Weights::of(shared, slot), 0);
        float &sum = squares[i / 2][i % 2];
        sum = (first ? 0 : sum) + share.weigh();
      }
      kwb::fence_async_proxy();
      kwb::named_barrier_sync(3 + warp / 4, 128);  // the tensor cores see the warpgroup's rows
    }
  }

  __device__ void finish_row(float *sums, float own_squares, int row, int first_column) const {
    Row share = {.row = row, .first_column = first_column};
#pragma unroll
    for (int i = 0; i < cfg::halves * Row::pairs; i++)
      share.values[i / Row::pairs][i % Row::pairs] = {sums[4 * i], sums[4 * i + 1]};
    epilogue.apply(share, cfg::fused_norm ? kwb::warp_sum<4>(own_squares) : 0);
    if constexpr (cfg::quantized) epilogue.store(share);
#pragma unroll
    for (int i = 0; i < Row::pairs; i++) {
      sums[4 * i] = share.values[0][i].x;
      sums[4 * i + 1] = share.values[0][i].y;
    }
  }

  __device__ bool finish(Sums &sums, Piece &piece) const {
    if (!merge(sums, piece)) return false;
    piece.column /= cfg::halves;
#pragma unroll
    for (int i = 0; i < 2 * slabs; i++) {
      const int row = piece.row + i / 2 * 64 + i % 2 * 8 + threadIdx.x % 32 / 4;
      finish_row(&sums[i / 2][i % 2 * 2], squares[i / 2][i % 2], row, piece.column);
    }
    return !cfg::quantized;
  }

  // The strips of the second half have gone into the gate.
  __device__ bool store_itself(const unsigned *, const Piece &piece, int, int column) const {
    return column - piece.column >= tile_width;
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1) linear_hopper(
    const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap a_edge,
    const __grid_constant__ kwb::TensorMap normed,
    const __grid_constant__ kwb::TensorMap normed_edge, const __grid_constant__ kwb::TensorMap b,
    const __grid_constant__ kwb::TensorMap b_edge, const __grid_constant__ kwb::TensorMap d,
    const __grid_constant__ kwb::TensorMap norm_weight, Schedule schedule, Epilogue epilogue) {
  const DenseProduct product = {
      schedule,   cfg::norm_stage ? normed : a, cfg::norm_stage ? normed_edge : a_edge, b, b_edge,
      epilogue.m, cfg::halves * epilogue.width};
  run_persistent(Linear{product, d, norm_weight, epilogue});
}
