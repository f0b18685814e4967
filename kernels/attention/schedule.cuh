// Which block takes which tile of queries. Blocks claim tiles as they become free. Heads are taken
// in sections whose keys stay in L2, and in a section the last rows come first: under a causal mask
// they are the longest, so the short ones are left to fill the end.
#pragma once

#include "lengths.cuh"

struct Tile {
  int plane;  // batch and head
  int row;
  int steps;  // blocks of keys; 0 once there is no tile left
};

struct Schedule : Lengths {
  int group, planes, row_tiles, section;
  unsigned *claimed;

  __device__ Tile operator[](unsigned index) const {
    if (index >= planes * row_tiles) return {};
    const unsigned first_plane = index / unsigned(section * row_tiles) * section;
    const unsigned within = index - first_plane * row_tiles;
    const unsigned width = min(section, planes - first_plane);
    const int row = (row_tiles - 1 - within / width) * cfg::block_rows;
    return {int(first_plane + within % width), row, steps_for(row + cfg::block_rows - 1)};
  }

  // There is one claim after each tile, so the last one wraps the counter back to zero.
  __device__ Tile claim() const {
    return (*this)[gridDim.x + atomicInc(claimed, planes * row_tiles - 1)];
  }
};
