// Each group of a's rows times its own b^T, in the frame of gemm_hopper.
//
// The host never learns the sizes: every thread walks through the groups as its tiles advance.
// A tile that overhangs its group multiplies the next group's rows, and leaves them unstored.
#include "../gemm/persistent.cuh"

constexpr int tile_rows = cfg::block_m * cfg::cluster_m;

struct Grouped {
  using Input = cfg::dtype;
  using Output = cfg::dtype;
  static constexpr auto a_major = kwb::Major::k, b_major = kwb::Major::k;

  const kwb::TensorMap &a, &b, &d;
  Output *output;
  const int *sizes;
  int m, n, groups, tiles_n, k_steps;

  int tiles = count_tiles();
  int group = 0, first_row = 0, first_tile = 0;  // where the walk has got to

  __device__ int size_of(int group) const {
    return min(max(__ldg(sizes + group), 0), m);
  }

  __device__ int tiles_down(int group) const {
    return unsigned(size_of(group) + tile_rows - 1) / tile_rows;
  }

  __device__ int count_tiles() const {
    int down = 0;
    for (int group = threadIdx.x % 32; group < groups; group += 32) down += tiles_down(group);
    return __reduce_add_sync(~0u, down) * tiles_n;
  }

  __device__ int count() const {
    return tiles;
  }

  // The tag is the row at which the group ends.
  __device__ Piece piece(int index) {
    for (; index >= first_tile + tiles_down(group) * tiles_n; group++) {
      first_tile += tiles_down(group) * tiles_n;
      first_row = min(first_row + size_of(group), m);
    }
    const kwb::TileRaster raster = {tiles_down(group), tiles_n, cfg::group};
    Piece piece = whole_tile(0, raster[index - first_tile], k_steps);
    piece.row += first_row;
    piece.tag = min(first_row + size_of(group), m);
    return piece;
  }

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    sharing_a().load(shared.stages[slot].a, a, full, 0, piece.row, step * 64);
    sharing_b().load(shared.stages[slot].b, b, full, group, piece.column, step * 64);
  }

  __device__ bool finish(Sums &, const Piece &piece) const {
    return piece.row < piece.tag;
  }

  // TMA clips only at the tensor's edge, so a strip that crosses the group's is stored by hand.
  __device__ bool store_itself(const unsigned *pairs, const Piece &piece, int row,
                               int column) const {
    const bool ragged = row + 16 > piece.tag;
    if (ragged) kwb::store_strip<cfg::strip>(output, piece.tag, n, pairs, row, column);
    return ragged;
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    grouped_gemm_hopper(const __grid_constant__ kwb::TensorMap a,
                        const __grid_constant__ kwb::TensorMap b,
                        const __grid_constant__ kwb::TensorMap d, cfg::dtype *output,
                        const int *sizes, int m, int n, int groups, int tiles_n, int k_steps) {
  run_persistent(Grouped{a, b, d, output, sizes, m, n, groups, tiles_n, k_steps});
}
