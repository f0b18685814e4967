// d = a b^T on Hopper's tensor cores, with one persistent block on each SM.
//
// One thread of the producer warpgroup streams tiles of a and b into a ring of stages by TMA.
// Blocks of a cluster that need the same tile each fetch a slice of it, and multicast that.
// Each consumer warpgroup multiplies its share of the tile's rows by wgmma. With `overlap` it then
// only rounds its sums, and stores them strip by strip while the next tile's products are running.
#include <kwb/cluster.cuh>
#include <kwb/epilogue.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/scheduler.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

using T = cfg::dtype;
using Pipeline = kwb::Pipeline<cfg::stages, cfg::cluster>;

constexpr int consumer_warps = 4 * cfg::consumers;
constexpr int slabs = cfg::block_m / cfg::consumers / 64;  // accumulators of a consumer
constexpr int slab_strips = cfg::block_n / cfg::strip;
constexpr int strips = slabs * slab_strips;

struct Stage {
  T a[cfg::block_m][cfg::block_k];
  T b[cfg::block_n][cfg::block_k];
};

struct Shared {
  Stage stages[cfg::stages];
  kwb::StripStore<cfg::strip, cfg::store_buffers> stores[consumer_warps];
  Pipeline pipeline;
};
static_assert(sizeof(Shared) <= cfg::smem && sizeof(Stage) % 1024 == 0);

// The raster counts in clusters' tiles. A block whose own lies beyond the edge multiplies zeros.
struct Tiles {
  kwb::TileRaster raster;
  int k_steps;

  __device__ static int first() {
    return blockIdx.x / cfg::cluster;
  }
  __device__ static int stride() {
    return gridDim.x / cfg::cluster;
  }
  __device__ static kwb::TileIndex in_cluster() {
    const int rank = blockIdx.x % cfg::cluster;
    return {rank % cfg::cluster_m, rank / cfg::cluster_m};
  }
  __device__ kwb::TileIndex corner(int index) const {
    const kwb::TileIndex tile = raster[index];
    return {(tile.row * cfg::cluster_m + in_cluster().row) * cfg::block_m,
            (tile.column * cfg::cluster_n + in_cluster().column) * cfg::block_n};
  }
};

// Loads this block's slice of a tile for all `Sharers`, whose ranks are `Apart` from `first_rank`.
template <int Sharers, int Apart, int Rows>
__device__ void load_slice(T (&tile)[Rows][cfg::block_k], const kwb::TensorMap &map,
                           kwb::Mbarrier &full, int slice, int first_rank, int row, int column) {
  if constexpr (Sharers == 1) {
    kwb::tma_load(tile, map, full, row, column);
  } else {
    constexpr int ranks = ((1 << Sharers * Apart) - 1) / ((1 << Apart) - 1);
    const int offset = slice * (Rows / Sharers);
    kwb::tma_multicast(tile[offset], map, full, ranks << first_rank, row + offset, column);
  }
}

__device__ void produce(Shared &shared, const kwb::TensorMap &a, const kwb::TensorMap &b,
                        Tiles tiles) {
  const auto [down, across] = Tiles::in_cluster();
  Pipeline::Cursor at;
  for (int index = Tiles::first(); index < tiles.raster.count(); index += Tiles::stride()) {
    const kwb::TileIndex corner = tiles.corner(index);
#pragma unroll 1
    for (int step = 0; step < tiles.k_steps; step++, at.advance()) {
      Stage &stage = shared.stages[at.stage];
      kwb::Mbarrier &full = shared.pipeline.acquire(at, sizeof stage);
      const int column = step * cfg::block_k;
      load_slice<cfg::cluster_n, cfg::cluster_m>(stage.a, a, full, across, down, corner.row,
                                                 column);
      load_slice<cfg::cluster_m, 1>(stage.b, b, full, down, across * cfg::cluster_m, corner.column,
                                    column);
    }
  }
  shared.pipeline.drain(at);
}

struct Consumer {
  Shared &shared;
  const kwb::TensorMap &d;
  const int warp;

  Pipeline::Cursor at;
  int held_stage;  // the one that the newest products read
  unsigned stored = 0;
  float sums[slabs][cfg::block_n / 2];
  unsigned rounded[slabs][cfg::block_n / 4];

  __device__ Consumer(Shared &shared, const kwb::TensorMap &d, int warp)
      : shared(shared), d(d), warp(warp) {}

  __device__ int first_row() const {
    return warp / 4 * slabs * 64;
  }

  // Starts one stage's products, and frees the stage before it.
  __device__ void multiply(bool first) {
    const int offset = at.stage * sizeof(Stage);
    const auto a = kwb::SharedOperand(shared.stages[0].a[first_row()]) + offset;
    const auto b = kwb::SharedOperand(shared.stages[0].b) + offset;
    shared.pipeline.wait(at);
    kwb::wgmma_fence();
#pragma unroll
    for (int step = 0; step < cfg::block_k / 16; step++) {
#pragma unroll
      for (int slab = 0; slab < slabs; slab++) {
        const auto rows = a + slab * sizeof(T[64][cfg::block_k]);
        kwb::wgmma<T>(sums[slab], rows.step(step), b.step(step), !first || step > 0);
      }
    }
    kwb::wgmma_commit();
    if (!first) {
      kwb::wgmma_wait<1>();
      shared.pipeline.release(held_stage);
    }
    held_stage = at.stage;
    at.advance();
  }

  __device__ void round_sums() {
    kwb::wgmma_wait<0>();
    shared.pipeline.release(held_stage);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      kwb::wgmma_pin(sums[slab]);
#pragma unroll
      for (int i = 0; i < cfg::block_n / 4; i++)
        rounded[slab][i] = kwb::matrix_pair<T>(sums[slab][2 * i], sums[slab][2 * i + 1]);
    }
  }

  __device__ void store_strip(kwb::TileIndex corner, int strip) {
    const int slab = strip / slab_strips, column = strip % slab_strips * cfg::strip;
    const int row = first_row() + slab * 64 + warp % 4 * 16;
    shared.stores[warp].store(d, &rounded[slab][column / 4], stored++, corner.row + row,
                              corner.column + column);
  }

  __device__ void store_tile(kwb::TileIndex corner) {
#pragma unroll
    for (int strip = 0; strip < strips; strip++) store_strip(corner, strip);
  }

  __device__ void run(Tiles tiles) {
    kwb::TileIndex corner;
    for (int index = Tiles::first(); index < tiles.raster.count(); index += Tiles::stride()) {
      multiply(true);
      int step = 1;
      if (cfg::overlap && index != Tiles::first()) {
#pragma unroll
        for (int strip = 0; strip < strips; strip++, step++) {
          store_strip(corner, strip);
          if (step < tiles.k_steps) multiply(false);
        }
      }
      corner = tiles.corner(index);
#pragma unroll 1
      for (; step < tiles.k_steps; step++) multiply(false);
      round_sums();
      if (!cfg::overlap) store_tile(corner);
    }
    if (cfg::overlap) store_tile(corner);
    shared.stores[warp].finish();
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    gemm_hopper(const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap b,
                const __grid_constant__ kwb::TensorMap d, const Tiles tiles) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const int warp = kwb::uniform_warp_index();
  if (warp == 0 && kwb::elect_one()) shared.pipeline.init(consumer_warps);
  if (warp == consumer_warps && kwb::elect_one()) {
    kwb::tma_prefetch_map(a);
    kwb::tma_prefetch_map(b);
    kwb::tma_prefetch_map(d);
  }
  // The pipeline is ready, in every block that may be signalled.
  if constexpr (cfg::cluster > 1) {
    kwb::cluster_sync();
  } else {
    __syncthreads();
  }

  if (warp >= consumer_warps) {
    if constexpr (cfg::consumers > 1) kwb::shrink_registers<cfg::producer_registers>();
    if (warp == consumer_warps && kwb::elect_one()) produce(shared, a, b, tiles);
  } else {
    if constexpr (cfg::consumers > 1) kwb::grow_registers<cfg::consumer_registers>();
    Consumer(shared, d, warp).run(tiles);
  }
}
