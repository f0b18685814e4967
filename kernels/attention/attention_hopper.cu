// Attention on Hopper. One thread loads; each consumer warpgroup owns 64 queries, and walks the
// keys from the last block to the first, so that only its first steps need a mask.
//
// In a step, a consumer starts two products, the new scores q k^T and the last step's p v, and does
// the new scores' softmax while p v runs. With `take_turns` the consumers start their products in a
// fixed order, which puts each one's softmax beside another's products. Steps run on from tile to
// tile without a pause.
#include <kwb/epilogue.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/softmax.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

#include "schedule.cuh"

using T = cfg::dtype;
using Ring = kwb::Pipeline<cfg::stages>;

constexpr int boxes = cfg::head_dim / 64;  // a box's rows are 128 bytes
constexpr int q_box_bytes = 64 * 128;
constexpr int key_box_bytes = cfg::block_keys * 128;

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

struct Consumer {
  Shared &shared;
  const kwb::TensorMap &o;
  float *lse;
  const Schedule &schedule;
  const int warp;  // among the consumers'
  // These live outside: the compiler leaves a struct of this size in local memory.
  float (&scores)[cfg::block_keys / 2];
  float (&sums)[cfg::head_dim / 2];
  const int index = warp / 4;
  const int lane = threadIdx.x % 32;

  Ring::Cursor k_at, v_at;
  int q_parity = 0;
  kwb::OnlineSoftmax softmax;
  unsigned q[cfg::head_dim / 4];
  unsigned p[cfg::block_keys / 4];

  // Each turn is a barrier of two warpgroups: the one that waits for it and the one before.
  __device__ void wait_for_turn() {
    if constexpr (cfg::take_turns) kwb::named_barrier_sync(1 + index, 256);
  }

  __device__ void pass_turn() {
    if constexpr (cfg::take_turns) kwb::named_barrier_arrive(1 + (index + 1) % cfg::consumers, 256);
  }

  __device__ void release_queries() {
    __syncwarp();  // every lane has read its part
    if (lane == 0) shared.q_empty[index].arrive();
  }

  // The tile's `row` becomes this warp's first.
  __device__ Tile take_tile() {
    shared.q_full[index].wait(q_parity);
    q_parity ^= 1;
    const Tile &given = shared.tiles[index];
    const Tile tile = {given.plane, given.row + 16 * warp, __shfl_sync(~0u, given.steps, 0)};
    if (cfg::q_in_registers && tile.steps) {
#pragma unroll
      for (int i = 0; i < cfg::head_dim / 16; i++) {
        const unsigned offset = (warp % 4 * 16 + lane % 16) * 128 + i % 4 * 32 + lane / 16 * 16;
        kwb::load_matrices(
            q + 4 * i, kwb::shared_address(shared.q[index][i / 4]) + kwb::swizzled<128>(offset));
      }
    }
    return tile;
  }

  __device__ void start_scores() {
    const kwb::SharedOperand<> queries(shared.q[index]);
    const kwb::SharedOperand<> keys(shared.k[k_at.stage]);
    shared.k_ring.wait(k_at);
    wait_for_turn();
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < cfg::head_dim / 16; i++) {
      const auto b = (keys + i / 4 * key_box_bytes).step(i % 4);
      if constexpr (cfg::q_in_registers) {
        kwb::wgmma<T>(scores, q + 4 * i, b, i > 0);
      } else {
        kwb::wgmma<T>(scores, (queries + i / 4 * q_box_bytes).step(i % 4), b, i > 0);
      }
    }
    kwb::wgmma_commit();
  }

  __device__ void start_values() {
    const kwb::SharedOperand<kwb::Major::mn> values(shared.v[v_at.stage], key_box_bytes);
    shared.v_ring.wait(v_at);
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < cfg::block_keys / 16; i++) kwb::wgmma<T>(sums, p + 4 * i, values.step(i));
    kwb::wgmma_commit();
  }

  // Once the scores have arrived.
  __device__ bool weigh(const Tile &tile, int step, float2 &decay) {
    kwb::wgmma_pin(scores);
    shared.k_ring.release(k_at.stage);
    k_at.advance();
    if (step == (cfg::q_in_registers ? tile.steps - 1 : 0)) release_queries();
    const int first_key = step * cfg::block_keys;
    if (schedule.keys_seen(tile.row) < first_key + cfg::block_keys) {
      kwb::mask_scores(scores, schedule.keys_seen(tile.row + lane / 4) - first_key,
                       schedule.keys_seen(tile.row + lane / 4 + 8) - first_key);
    }
    return softmax.absorb(scores, float(cfg::scale * kwb::log2_e), decay);
  }

  __device__ void finish_values() {
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(sums);
    shared.v_ring.release(v_at.stage);
    v_at.advance();
  }

  // Writes the log-sum-exp, starts the softmax anew, and returns what to multiply the sums by.
  __device__ float2 close_softmax(const Tile &tile) {
    const auto result = softmax.finish();
    softmax = {};
    const int row = tile.row + lane / 4 + lane % 4 * 8;
    if (lane % 4 < 2 && row < schedule.s) {
      lse[size_t(tile.plane) * schedule.s + row] = lane % 4 ? result.lse.y : result.lse.x;
    }
    return result.shares;
  }

  __device__ void write_output(const Tile &tile, float2 shares) {
    unsigned pairs[cfg::head_dim / 4];
    kwb::scale_rows(sums, shares);
    kwb::round_to_operand<T>(sums, pairs);
#pragma unroll
    for (int box = 0; box < boxes; box++) {
      shared.strips[warp].store(o, pairs + 16 * box, 0, tile.plane, tile.row, 64 * box);
    }
#pragma unroll
    for (float &sum : sums) sum = 0;
  }

  __device__ void start_products() {
    kwb::wgmma_pin(p);
    kwb::wgmma_pin(sums);
    start_scores();
    start_values();
    pass_turn();
  }

  __device__ void run() {
    float2 decay;
    if (index == cfg::consumers - 1) pass_turn();
    Tile tile = take_tile();
    start_scores();
    pass_turn();
    kwb::wgmma_wait<0>();
    weigh(tile, tile.steps - 1, decay);
    kwb::round_to_operand<T>(scores, p);
    for (;;) {
      for (int step = tile.steps - 2; step >= 0; step--) {
        start_products();
        kwb::wgmma_wait<1>();
        // A wait of its own in the branch keeps ptxas from moving the other above the softmax.
        if (weigh(tile, step, decay)) {
          kwb::wgmma_wait<0>();
          kwb::wgmma_pin(sums);
          kwb::scale_rows(sums, decay);
        }
        finish_values();
        kwb::round_to_operand<T>(scores, p);
      }
      const Tile next = take_tile();
      if (!next.steps) break;
      start_products();
      const float2 shares = close_softmax(tile);
      kwb::wgmma_wait<1>();
      weigh(next, next.steps - 1, decay);
      finish_values();
      kwb::round_to_operand<T>(scores, p);
      write_output(tile, shares);
      tile = next;
    }
    kwb::wgmma_pin(p);
    start_values();
    const float2 shares = close_softmax(tile);
    finish_values();
    write_output(tile, shares);
    if (index == 0) wait_for_turn();  // takes up the last one that was passed
    shared.strips[warp].finish();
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

  if (warp < 4) {
    kwb::shrink_registers<cfg::producer_registers>();
    if (warp == 0 && kwb::elect_one()) Producer{shared, q, k, v, schedule}.run();
  } else {
    kwb::grow_registers<cfg::consumer_registers>();
    float scores[cfg::block_keys / 2];
    float sums[cfg::head_dim / 2] = {};
    Consumer{shared, o, lse, schedule, warp - 4, scores, sums}.run();
  }
}
