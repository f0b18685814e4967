// Attention on Hopper. One thread loads, and the warpgroups of consumer.cuh compute. They walk the
// keys from the last block to the first, so that only their first steps need a mask.
#include <kwb/epilogue.cuh>
#include <kwb/warpgroup.cuh>

#include "consumer.cuh"
#include "schedule.cuh"

enum Role { producer_warp, first_consumer_warp = 4 };

struct Shared {
  char q[cfg::consumers][boxes][q_box_bytes];
  char k[cfg::stages][boxes][key_box_bytes];
  char v[cfg::stages][boxes][key_box_bytes];
  kwb::StripStore<64, 1> strips[4 * cfg::consumers];
  Ring k_ring, v_ring;
  kwb::Mbarrier q_full[cfg::consumers], q_empty[cfg::consumers];
  Tile tiles[cfg::consumers];  // each comes with its queries
};
static_assert(sizeof(Shared) <= cfg::smem);

struct Producer {
  Shared &shared;
  const kwb::TensorMap &q, &k, &v;
  const Schedule &schedule;
  Ring::Cursor k_at, v_at;
  int q_parity = 1;

  __device__ void load_queries(Tile tile) {
    for (int consumer = 0; consumer < cfg::consumers; consumer++) {
      kwb::Mbarrier &full = shared.q_full[consumer];
      shared.q_empty[consumer].wait(q_parity);
      if constexpr (cfg::q_in_registers) kwb::fence_async_proxy();  // ldmatrix read the old ones
      shared.tiles[consumer] = tile;
      full.arrive_expecting(tile.steps ? boxes * q_box_bytes : 0);
      for (int box = 0; box < boxes && tile.steps; box++) {
        kwb::tma_load(shared.q[consumer][box], q, full, tile.plane, tile.row + 64 * consumer,
                      64 * box, kwb::Evict::first);
      }
    }
    q_parity ^= 1;
  }

  template <class Stages>
  __device__ void load(Stages &stages, const kwb::TensorMap &map, Ring &ring, Ring::Cursor &at,
                       int plane, int step) {
    kwb::Mbarrier &full = ring.acquire(at, boxes * key_box_bytes);
    for (int box = 0; box < boxes; box++) {
      kwb::tma_load(stages[at.stage][box], map, full, plane, step * cfg::block_keys, 64 * box);
    }
    at.advance();
  }

  __device__ void run() {
    KWB_TRACE_ROLE("producer");
    Tile tile = schedule[blockIdx.x];
    load_queries(tile);
    load(shared.k, k, shared.k_ring, k_at, tile.plane / schedule.group, tile.steps - 1);
    while (tile.steps) {
      const int plane = tile.plane / schedule.group;
      for (int step = tile.steps - 1; step > 0; step--) {
        load(shared.k, k, shared.k_ring, k_at, plane, step - 1);
        load(shared.v, v, shared.v_ring, v_at, plane, step);
      }
      tile = schedule.claim();
      if (tile.steps) {
        load(shared.k, k, shared.k_ring, k_at, tile.plane / schedule.group, tile.steps - 1);
      }
      load(shared.v, v, shared.v_ring, v_at, plane, 0);
      load_queries(tile);
    }
  }
};

// A consumer warp's 16 rows of each tile.
struct Work {
  using Tile = ::Tile;

  Shared &shared;
  const kwb::TensorMap &o;
  float *lse;
  const Schedule &schedule;
  const int warp;
  const int lane = threadIdx.x % 32;
  int q_parity = 0;

  // The tile's `row` becomes this warp's first.
  __device__ Tile take_tile() {
    shared.q_full[warp / 4].wait(q_parity);
    q_parity ^= 1;
    const Tile &given = shared.tiles[warp / 4];
    return {given.plane, given.row + 16 * warp, __shfl_sync(~0u, given.steps, 0)};
  }

  __device__ void release_queries() const {
    if (lane == 0) shared.q_empty[warp / 4].arrive();
  }

  __device__ float prepare(Scores &scores, const Tile &tile, int step) const {
    schedule.mask(scores, tile.row, step * cfg::block_keys);
    return float(cfg::scale * kwb::log2_e);
  }

  __device__ float2 close(const Tile &tile, const kwb::OnlineSoftmax::Result &result) const {
    schedule.write_lse(lse, tile.plane, tile.row, result.lse);
    return result.shares;
  }

  __device__ void write(const Tile &tile, const Sums &sums) const {
    unsigned pairs[cfg::head_dim / 4];
    kwb::round_to_operand<T>(sums, pairs);
#pragma unroll
    for (int box = 0; box < boxes; box++) {
      shared.strips[warp].store(o, pairs + 16 * box, 0, tile.plane, tile.row, 64 * box);
    }
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    attention_hopper(const __grid_constant__ kwb::TensorMap q,
                     const __grid_constant__ kwb::TensorMap k,
                     const __grid_constant__ kwb::TensorMap v,
                     const __grid_constant__ kwb::TensorMap o, float *lse,
                     const __grid_constant__ Schedule schedule) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const int warp = kwb::uniform_warp_index();
  if (threadIdx.x == 0) {
    for (kwb::Mbarrier &full : shared.q_full) full.init(1);
    for (kwb::Mbarrier &empty : shared.q_empty) empty.init(4);
    shared.k_ring.init(4 * cfg::consumers);
    shared.v_ring.init(4 * cfg::consumers);
  }
  __syncthreads();  // the barriers are ready

  if (warp < first_consumer_warp) {
    kwb::shrink_registers<cfg::producer_registers>();
    if (warp == producer_warp && kwb::elect_one()) Producer{shared, q, k, v, schedule}.run();
  } else {
    kwb::grow_registers<cfg::consumer_registers>();
    consume(Work{shared, o, lse, schedule, warp - first_consumer_warp});
    shared.strips[warp - first_consumer_warp].finish();
  }
}
