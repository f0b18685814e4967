// Which block takes which queries, in attention_hopper_v2.
//
// A strip is 64 rows of one head, and is the work of one consumer. The strips of all heads that
// share a head of keys are put in order, the last rows first, and a tile is the next few of them.
// So under a causal mask a tile's strips see nearly the same keys, and with groups only one tile of
// each head of keys can have an idle consumer.
//
// Blocks claim tiles as they become free, one head of keys after another. Long tiles, which are
// bound by the tensor cores, then run beside short ones, which are bound by memory. Only the last
// few heads are taken together and by length, which leaves short tiles to fill the end.
#pragma once

#include "lengths.cuh"

struct Tile {
  int key_plane;  // batch and head of the keys
  int first_strip;
  int steps;  // blocks of keys; 0 once there is no tile left
};

struct Strip {
  int plane;  // batch and head of the queries
  int row;
  int steps;
  bool narrow;  // no strip of the tile sees a key in the second half of the last block
};

struct Schedule : Lengths {
  unsigned key_planes, plane_tiles;
  unsigned last_planes;  // that are taken together
  unsigned *claimed;

  __device__ Tile operator[](unsigned index) const {
    if (index >= key_planes * plane_tiles) return {};
    const unsigned early_planes = key_planes - last_planes;
    unsigned plane = index / plane_tiles, rank = index % plane_tiles;
    if (plane >= early_planes) {
      const unsigned within = index - early_planes * plane_tiles;
      plane = early_planes + within % last_planes;
      rank = within / last_planes;
    }
    const int first_strip = rank * cfg::consumers;
    return {int(plane), first_strip, steps_for(row_of(first_strip) + 63)};
  }

  // There is one claim after each tile, so the last one wraps the counter back to zero.
  __device__ Tile claim() const {
    return (*this)[gridDim.x + atomicInc(claimed, key_planes * plane_tiles - 1)];
  }

  // A consumer that is left over gets rows beyond the last, which TMA neither reads nor writes.
  __device__ Strip strip(const Tile &tile, int consumer) const {
    const unsigned index = tile.first_strip + consumer;
    const int plane = tile.key_plane * cfg::group + index % cfg::group;
    const int row = row_of(index) < 0 ? s : row_of(index);
    const int halfway = tile.steps * cfg::block_keys - cfg::block_keys / 2;
    return {plane, row, tile.steps, keys_seen(row_of(tile.first_strip) + 63) <= halfway};
  }

 private:
  __device__ int row_of(unsigned strip) const {
    return ((s - 1) / 64 - int(strip / cfg::group)) * 64;
  }
};
