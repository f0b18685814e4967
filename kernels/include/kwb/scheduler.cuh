// The order in which the tiles of a matrix are visited.
#pragma once

namespace kwb {

struct TileIndex {
  int row;
  int column;
};

// Bands of `group` rows of tiles, each walked column by column, and every other one backwards.
// Tiles that run at the same time then form a compact patch, and share their operands in L2.
struct TileRaster {
  int rows;
  int columns;
  int group;

  __device__ int count() const {
    return rows * columns;
  }

  __device__ TileIndex operator[](unsigned index) const {
    const unsigned band = index / unsigned(group * columns);
    const unsigned within = index - band * group * columns;
    const unsigned height = min(group, rows - int(band) * group);
    const int column = within / height;
    return {int(band * group + within % height), band % 2 ? columns - 1 - column : column};
  }
};

}  // namespace kwb
