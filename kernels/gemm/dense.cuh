// The loads of a dense 16-bit product, for the frame in persistent.cuh.
//
// TMA fills the rows of a box that lie beyond the tensor's edge with zeros, and is several times
// slower at that than at copying. One such tile would hold up a whole wave. So each operand has a
// second map, whose box has just the rows of the last tile. The rest of that stage keeps whatever
// it held, which reaches only sums that are never stored.
#pragma once

#include "schedule.cuh"

// A stack of matrices with `rows` rows. They come in tiles of `TileRows`, of which each block that
// shares the tile copies one box.
template <kwb::Major Order, int TileRows, int Sharers, int RanksApart>
struct Operand {
  // Where k is not the contiguous index, an edge shortens the rows of a box and adds no empty ones.
  static constexpr bool has_edge = Order == kwb::Major::k;
  static constexpr int box_rows = TileRows / Sharers;

  const kwb::TensorMap &whole, &edge;
  int rows;
  Sharing<Sharers, RanksApart> sharing;

  __device__ void prefetch_maps() const {
    if (!has_edge || rows >= box_rows) kwb::tma_prefetch_map(whole);
    if (has_edge && rows % box_rows) kwb::tma_prefetch_map(edge);
  }

  // By all sharers together.
  __device__ int rows_copied(int first_row) const {
    return has_edge ? max(0, min(rows - first_row, TileRows)) : TileRows;
  }

  // For this block's box, which may be empty.
  __device__ const kwb::TensorMap *map_for(int first_row) const {
    const int wanted = rows_copied(first_row) - sharing.slice * box_rows;
    return wanted >= box_rows ? &whole : wanted > 0 ? &edge : nullptr;
  }

  __device__ void load(Line (&tile)[TileRows], kwb::Mbarrier &full, int plane, int first_row,
                       int k) const {
    const kwb::TensorMap *map = map_for(first_row);
    if (map) sharing.template load<Order>(tile, *map, full, plane, first_row, k);
  }

  __device__ void prefetch(int plane, int first_row, int k) const {
    const kwb::TensorMap *map = map_for(first_row);
    if (has_edge && map) kwb::tma_prefetch(*map, {plane, first_row + sharing.slice * box_rows, k});
  }
};

// The frame's a and b are the left and right factors. With `swapped`, those are the op's b and a.
struct DenseProduct : Schedule {
  using Input = cfg::dtype;
  using Output = cfg::dtype;
  static constexpr auto a_major = cfg::left_transposed ? kwb::Major::mn : kwb::Major::k;
  static constexpr auto b_major = cfg::right_transposed ? kwb::Major::mn : kwb::Major::k;
  static constexpr bool starts_early = cfg::starts_early;

  const kwb::TensorMap &a, &a_edge, &b, &b_edge;
  int rows, columns;

  // With few tokens the weights are read once, and would push the early waves' tiles of d out of
  // L2. Dropping the weights first prevents that. It can also drop a line before its use, so it is
  // done only where d is at least a 64th of their size.
  __device__ kwb::Evict weights_policy() const {
    const int tokens = cfg::swapped ? columns : rows;
    const bool spares_d =
        tokens <= 256 && k_steps <= tokens && whole_tiles + cut_tiles > piece_stride();
    return spares_d ? kwb::Evict::first : kwb::Evict::normal;
  }

  __device__ Operand<a_major, cfg::block_m, cfg::cluster_n, cfg::cluster_m> left() const {
    return {a, a_edge, rows, sharing_a(cfg::swapped ? weights_policy() : kwb::Evict::normal)};
  }
  __device__ Operand<b_major, cfg::block_n, cfg::cluster_m, 1> right() const {
    return {b, b_edge, columns, sharing_b(cfg::swapped ? kwb::Evict::normal : weights_policy())};
  }

  __device__ void prefetch_maps() const {
    left().prefetch_maps();
    right().prefetch_maps();
  }

  __device__ void prefetch(const Piece &piece, int step) const {
    if constexpr (cfg::swapped) {
      left().prefetch(piece.plane, piece.row, step * cfg::block_k);
    } else {
      right().prefetch(piece.plane, piece.column, step * cfg::block_k);
    }
  }

  __device__ int stage_bytes(const Piece &piece) const {
    return (left().rows_copied(piece.row) + right().rows_copied(piece.column)) * sizeof(Line);
  }

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    Stage &stage = shared.stages[slot];
    left().load(stage.a, full, piece.plane, piece.row, step * cfg::block_k);
    right().load(stage.b, full, piece.plane, piece.column, step * cfg::block_k);
  }
};
