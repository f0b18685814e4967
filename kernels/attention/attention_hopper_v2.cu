// Attention on Hopper, with less to pay for each tile than in attention_hopper:
//
//   the dealer      claims the next tile early, and loads its queries while this one is computed;
//   the loader      fills the rings of keys and values, and never waits for a claim;
//   the consumers   each take a strip of 64 queries (strips.cuh). A strip's first step is the one
//                   on the diagonal, and takes only half a block of keys where that is enough.
#include <kwb/tile.cuh>
#include <kwb/tma.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>

#include "consumer.cuh"
#include "strips.cuh"

enum Role { dealer_warp, loader_warp, first_consumer_warp = 4 };

constexpr int consumer_warps = 4 * cfg::consumers;
constexpr int narrow_keys = cfg::block_keys / 2;
static_assert(narrow_keys % 16 == 0, "a product takes 16 keys a step");

using Mailbox = kwb::Pipeline<1>;
using Stage = char[boxes][key_box_bytes];
using Output = kwb::SharedTile<T, 16, cfg::head_dim>;

struct Shared {
  char q[cfg::consumers][boxes][q_box_bytes];
  Stage k[cfg::stages], v[cfg::stages];
  Output outputs[consumer_warps];
  Ring k_ring, v_ring;
  Mailbox tile_mail, strip_mail[cfg::consumers];  // a strip comes with its queries
  Tile tile;
  Strip strips[cfg::consumers];
};
static_assert(sizeof(Shared) <= cfg::smem);

struct Dealer {
  Shared &shared;
  const kwb::TensorMap &q;
  const Schedule &schedule;
  Mailbox::Cursor mail;

  __device__ void deal(const Strip &strip, int consumer) {
    kwb::Mbarrier &full = shared.strip_mail[consumer].reserve(mail);
    if constexpr (cfg::q_in_registers) kwb::fence_async_proxy();  // ldmatrix read the old queries
    shared.strips[consumer] = strip;
    full.arrive_expecting(strip.steps ? boxes * q_box_bytes : 0);
    if (!strip.steps) return;
    for (int box = 0; box < boxes; box++) {
      kwb::tma_load(shared.q[consumer][box], q, full, strip.plane, strip.row, 64 * box,
                    kwb::Evict::first);
    }
  }

  __device__ void run() {
    KWB_TRACE_ROLE("dealer");
    for (Tile tile = schedule[blockIdx.x];; tile = schedule.claim()) {
      shared.tile = tile;
      shared.tile_mail.publish(0);
#pragma unroll 1
      for (int consumer = 0; consumer < cfg::consumers; consumer++) {
        deal(schedule.strip(tile, consumer), consumer);
      }
      if (!tile.steps) return;
      mail.advance();
      shared.tile_mail.reserve(mail);
    }
  }
};

// Loads in the order of use: each step's keys, and then the values of the step before.
struct Loader {
  // The next tile is claimed when this many steps are left to load. That hides the claim, and
  // still gives work to the blocks that will be free first.
  static constexpr int notice = 2;

  Shared &shared;
  const kwb::TensorMap &k, &v;
  Ring::Cursor k_at, v_at;

  struct Block {
    int plane, step;
  };

  __device__ static void load(Stage (&stages)[cfg::stages], const kwb::TensorMap &map, Ring &ring,
                              Ring::Cursor &at, Block block) {
    kwb::Mbarrier &full = ring.acquire(at, sizeof(Stage));
    for (int box = 0; box < boxes; box++) {
      kwb::tma_load(stages[at.stage][box], map, full, block.plane, block.step * cfg::block_keys,
                    64 * box);
    }
    at.advance();
  }

  __device__ void run() {
    KWB_TRACE_ROLE("loader");
    Block before = {.plane = -1};
    for (Mailbox::Cursor mail;; mail.advance()) {
      shared.tile_mail.wait(mail);
      const Tile tile = shared.tile;
      if (!tile.steps) break;
#pragma unroll 1
      for (int step = tile.steps - 1; step >= 0; step--) {
        if (step == min(tile.steps - 1, notice)) shared.tile_mail.release(0);
        const Block block = {tile.key_plane, step};
        load(shared.k, k, shared.k_ring, k_at, block);
        if (before.plane >= 0) load(shared.v, v, shared.v_ring, v_at, before);
        before = block;
      }
    }
    load(shared.v, v, shared.v_ring, v_at, before);
  }
};

// A consumer warp's 16 rows of each strip.
struct Work {
  using Tile = Strip;

  Shared &shared;
  const kwb::TensorMap &o;
  float *lse;
  const Lengths &lengths;
  const int warp;
  Mailbox::Cursor mail;
  float2 closed_lse;

  // The strip's `row` becomes this warp's first.
  __device__ Strip take_tile() {
    shared.strip_mail[warp / 4].wait(mail);
    mail.advance();
    Strip strip = shared.strips[warp / 4];
    strip.row += warp % 4 * 16;
    return strip;
  }

  __device__ void release_queries() const {
    shared.strip_mail[warp / 4].release(0);
  }

  template <int Length>
  __device__ float prepare(float (&scores)[Length], const Strip &strip, int step) const {
    lengths.mask(scores, strip.row, step * cfg::block_keys);
    return float(cfg::scale * kwb::log2_e);
  }

  __device__ float2 close(const Strip &, const kwb::OnlineSoftmax::Result &result) {
    closed_lse = result.lse;
    return result.shares;
  }

  // The fence waits for all earlier stores. So there is only one, and the log-sum-exp follows it.
  __device__ void write(const Strip &strip, const Sums &sums) const {
    const int lane = threadIdx.x % 32;
    Output &output = shared.outputs[warp];
    unsigned pairs[cfg::head_dim / 4];
    kwb::round_to_operand<T>(sums, pairs);
    finish_stores();
    __syncwarp();  // the last strip's store has read the buffer
#pragma unroll
    for (int i = 0; i < cfg::head_dim / 16; i++) {
      kwb::store_matrices(output.address(lane % 16, 16 * i + lane / 16 * 8), pairs + 4 * i);
    }
    kwb::fence_async_proxy();
    __syncwarp();  // every lane's part is visible to TMA
    if (kwb::elect_one()) {
      for (int box = 0; box < boxes; box++) {
        kwb::tma_store(o, output.box(box), strip.plane, strip.row, 64 * box);
      }
      kwb::tma_store_commit();
    }
    lengths.write_lse(lse, strip.plane, strip.row, closed_lse);
    __syncwarp();  // or ptxas doubts that the lanes run on together, and uses no uniform registers
  }

  __device__ static void finish_stores() {
    if (kwb::elect_one()) kwb::tma_store_wait<0>();
  }
};

// The consumer of attention_hopper, with steps that may be narrow. A strip's first values overwrite
// the sums, which therefore need no zeroing.
struct StripConsumer : Consumer<Work> {
  bool p_is_first = true, p_is_narrow = false;

  __device__ void start_last_values() {
    if (cfg::narrow && p_is_narrow) {
      start_values<narrow_keys>(false);
    } else {
      start_values(!p_is_first);
    }
  }

  template <int Length>
  __device__ void start_step(float (&own_scores)[Length]) {
    kwb::wgmma_pin(p);
    kwb::wgmma_pin(sums);
    start_scores(own_scores);
    start_last_values();
    pass_turn();
  }

  // The first step of `next`, beside the last values of `done`. Narrow scores have an array of
  // their own: if they were a part of the wide ones, ptxas would serialise the products.
  template <int Keys>
  __device__ void turn_over(const Strip &done, const Strip &next) {
    float own_scores[Keys / 2];
    float2 decay;
    start_step(own_scores);
    const float2 shares = close_softmax(done);
    kwb::wgmma_wait<1>();
    weigh(own_scores, next, next.steps - 1, decay);
    finish_values();
    kwb::round_to_operand<T>(own_scores, reinterpret_cast<unsigned(&)[Keys / 4]>(p));
    p_is_first = true;
    p_is_narrow = Keys == narrow_keys;
    write_output(done, shares);
  }

  // The second step stands apart, so that the loop has no branch between its products.
  __device__ void take_later_steps(const Strip &strip) {
    KWB_TRACE_WORK("later steps");
    if (strip.steps == 1) return;
    start_step(scores);
    finish_step(strip, strip.steps - 2);
    p_is_first = p_is_narrow = false;
#pragma unroll 1
    for (int step = strip.steps - 3; step >= 0; step--) {
      start_products();
      finish_step(strip, step);
    }
  }

  __device__ void run() {
    KWB_TRACE_ROLE("consumer");
    Strip strip = take_tile();
    open(strip);
    for (;;) {
      take_later_steps(strip);
      const Strip next = take_tile();
      if (!next.steps) break;
      if (cfg::narrow && next.narrow) {
        turn_over<narrow_keys>(strip, next);
      } else {
        turn_over<cfg::block_keys>(strip, next);
      }
      strip = next;
    }
    kwb::wgmma_pin(p);
    start_last_values();
    end(strip);
    work.finish_stores();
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
    kwb::tma_prefetch_map(q);
    kwb::tma_prefetch_map(k);
    kwb::tma_prefetch_map(v);
    shared.tile_mail.init(1);
    for (Mailbox &mail : shared.strip_mail) mail.init(4);
    shared.k_ring.init(consumer_warps);
    shared.v_ring.init(consumer_warps);
  }
  __syncthreads();  // the barriers are ready

  if (warp < first_consumer_warp) {
    kwb::shrink_registers<cfg::producer_registers>();
    if (warp == dealer_warp && kwb::elect_one()) Dealer{shared, q, schedule}.run();
    if (warp == loader_warp && kwb::elect_one()) Loader{shared, k, v}.run();
  } else {
    kwb::grow_registers<cfg::consumer_registers>();
    Scores scores;
    Sums sums = {};
    unsigned queries[cfg::head_dim / 4];
    const Work work = {shared, o, lse, schedule, warp - first_consumer_warp};
    StripConsumer{{work, scores, sums, queries}}.run();
  }
}
