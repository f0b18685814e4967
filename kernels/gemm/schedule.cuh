// The pieces of work of a dense product, for the frame in persistent.cuh.
//
// Tiles come in the raster's order, plane after plane. The tiles of a last, partly empty wave are
// cut into `parts` along k, so that more SMs have work. With few tiles, that is plain split-K.
#pragma once

#include <kwb/split.cuh>

#include "persistent.cuh"

struct Schedule {
  kwb::TileRaster raster;
  int by_rows;  // if not, the raster is transposed
  int k_steps;
  int whole_tiles, cut_tiles, parts;
  float4 *partials;
  unsigned *counters;

  __device__ int count() const {
    return whole_tiles + cut_tiles * parts;
  }

  // The tag counts the pieces of cut tiles, and is negative for a whole one.
  __device__ Piece piece(int index) const {
    const int tag = index - whole_tiles;
    const bool cut = cfg::may_cut && tag >= 0;
    const unsigned tile = cut ? whole_tiles + tag % cut_tiles : index;
    const int plane = cfg::batched ? tile / raster.count() : 0;
    const auto [along, across] = raster[tile - plane * raster.count()];
    Piece piece = whole_tile(plane, {by_rows ? along : across, by_rows ? across : along}, k_steps);
    piece.tag = tag;
    if (cut) {
      const unsigned part = tag / cut_tiles;
      piece.first_step = part * k_steps / parts;
      piece.steps = (part + 1) * k_steps / parts - piece.first_step;
    }
    return piece;
  }

  // Whether this warp now holds the total.
  __device__ bool merge(Sums &sums, const Piece &piece) const {
    if (!cfg::may_cut || piece.tag < 0) return true;
    constexpr int length = sizeof(Sums) / sizeof(float);
    const int block = piece.tag % cut_tiles * cfg::cluster + blockIdx.x % cfg::cluster;
    const int slot = block * tile_warps + threadIdx.x / 32 % tile_warps;
    return kwb::merge_parts<length>(sums[0], partials + size_t(slot) * parts * length * 8,
                                    counters + slot, piece.tag / cut_tiles, parts);
  }
};
