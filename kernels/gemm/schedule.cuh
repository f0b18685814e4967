// The pieces of work of a dense product, for the frame in persistent.cuh.
//
// Tiles come in the raster's order, plane after plane. The tiles of a last, partly empty wave are
// cut into `parts` along k, so that more SMs have work. With few tiles, that is plain split-K.
//
// If the blocks are too few for a part each, those that remain take the last parts of several
// tiles in turn, and these are shorter by as much. Three tiles and four blocks give:
//
//   tile 0   0 0 0 3     It evens the work out as stream-K does. But blocks that run together are
//   tile 1   1 1 1 3     at the same place along k, and so they still share their loads in L2.
//   tile 2   2 2 2 3
#pragma once

#include <kwb/prefetch.cuh>
#include <kwb/split.cuh>

#include "persistent.cuh"

struct Schedule {
  // Writing a part's sums out takes about as long as this many steps. A tile's first part is longer
  // by as much, so that it finds the others written and adds them to its own. The plan's model has
  // the same number.
  static constexpr int lead_steps = 8;

  kwb::TileRaster raster;
  int by_rows;  // if not, the raster is transposed
  int k_steps;
  int whole_tiles, cut_tiles, parts;
  float4 *partials;
  unsigned *counters;

  // The blocks, or clusters, that remain for the last parts.
  __device__ int helpers() const {
    return piece_stride() - cut_tiles * (parts - 1);
  }

  __device__ bool takes_turns() const {
    return cfg::may_cut && helpers() > 0 && helpers() < cut_tiles &&
           unsigned(whole_tiles) % piece_stride() == 0;
  }

  // With turns, it differs from block to block.
  __device__ int count() const {
    if (!takes_turns()) return whole_tiles + cut_tiles * parts;
    const int helper = first_piece() - cut_tiles * (parts - 1);
    const int turns = helper < 0 ? 1 : unsigned(cut_tiles - helper - 1) / helpers() + 1;
    return whole_tiles + turns * piece_stride();
  }

  __device__ void cut(Piece &piece, int part) const {
    const unsigned others = parts - 1;
    const unsigned turns = takes_turns() ? unsigned(cut_tiles - 1) / helpers() + 1 : 1;
    const int turn_steps = (k_steps + others * lead_steps) / (others * turns + 1);
    const int last = max(1, turn_steps - lead_steps);
    const int middle = max(1, (k_steps - last - lead_steps) / int(others));
    const int first = k_steps - last - (others - 1) * middle;
    piece.first_step = part == 0 ? 0 : first + (part - 1) * middle;
    piece.steps = part == 0 ? first : part == others ? last : middle;
  }

  // Where the parts of this warp's rows meet.
  __device__ int slot(const Piece &piece) const {
    const int block = unsigned(piece.tag) % cut_tiles * cfg::cluster + blockIdx.x % cfg::cluster;
    return block * tile_warps + threadIdx.x / 32 % tile_warps;
  }

  // The tag counts the pieces of cut tiles, and is negative for a whole one.
  __device__ Piece piece(int index) const {
    int tag = index - whole_tiles;
    const bool is_cut = cfg::may_cut && tag >= 0;
    if (is_cut && takes_turns()) tag = first_piece() + unsigned(tag) / piece_stride() * helpers();
    const unsigned tile = is_cut ? whole_tiles + unsigned(tag) % cut_tiles : index;
    const int plane = cfg::batched ? tile / raster.count() : 0;
    const auto [along, across] = raster[tile - plane * raster.count()];
    Piece piece = whole_tile(plane, {by_rows ? along : across, by_rows ? across : along}, k_steps);
    piece.tag = tag;
    if (is_cut) {
      cut(piece, unsigned(tag) / cut_tiles);
      kwb::prefetch_l2(counters + slot(piece));  // or the merge would wait for memory
    }
    return piece;
  }

  // Whether this warp now holds the total.
  __device__ bool merge(Sums &sums, const Piece &piece) const {
    if (!cfg::may_cut || piece.tag < 0) return true;
    constexpr int length = sizeof(Sums) / sizeof(float), looks = 32;
    const int slot = this->slot(piece);
    return kwb::merge_parts<length, looks>(sums[0], partials + size_t(slot) * parts * length * 8,
                                           counters + slot, piece.tag / cut_tiles, parts);
  }
};
