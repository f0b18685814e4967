// d = a w^T from 4-bit weights on Hopper. With few tokens its time is that of reading the weights.
//
// The product is turned round, d^T = w a^T. One producer warp streams tiles of weights and lines of
// a into a ring. Each consumer warpgroup widens a tile's codes in its registers, where wgmma takes
// them as its left operand. A block has `slabs` warpgroups side by side along n, and `teams` of
// those that take turns along k. `split` blocks of a cluster cut k further. All who share a slab
// add up their sums in a fixed order, through shared memory.
#include <kwb/cluster.cuh>
#include <kwb/launch.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/tma.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

#include "widen.cuh"

using T = cfg::dtype;
using Pipeline = kwb::Pipeline<cfg::stages>;
using Sums = float[cfg::block_m / 2];
using Tokens = T[tile_lines][cfg::block_m][line_k];  // the part of a that one tile meets
using Fragments = unsigned[line_words][4];

constexpr int consumer_warps = 4 * cfg::slabs * cfg::teams;
constexpr int stage_tiles = cfg::teams * cfg::depth;  // along k

// A patch is one warp's 16 weights by 8 tokens. The blocks of a cluster own the patches in turn.
using Patch = float4[32];
constexpr int warp_patches = cfg::block_m / 8, patches = 4 * cfg::slabs * warp_patches;
constexpr int sharers = cfg::split * cfg::teams;
constexpr int most_owned = (patches + cfg::split - 1) / cfg::split;

struct Shared {
  Tokens tokens[cfg::stages][stage_tiles];
  Tile tiles[cfg::stages][stage_tiles][cfg::slabs];
  Patch inbox[sharers > 1 ? most_owned : 1][sharers];
  Pipeline pipeline;
  kwb::Mbarrier delivered;
};
static_assert(sizeof(Shared) <= cfg::smem);
static_assert(!cfg::scales_sums || tile_spans == 1, "a tile's sums have one scale for each row");

struct Problem {
  const Tile *tiles;
  const T *bias;
  T *d;
  int m, n, all_slabs, k_tiles;
};

// This block's share of the work.
struct Place {
  int part;
  int first_token, first_slab;
  int slabs;                 // fewer at the end of n
  int first_tile, end_tile;  // along k

  __device__ explicit Place(const Problem &problem)
      : part(blockIdx.x % cfg::split),
        first_token(blockIdx.y * cfg::block_m),
        first_slab(blockIdx.x / cfg::split * cfg::slabs),
        slabs(min(cfg::slabs, problem.all_slabs - first_slab)),
        first_tile(unsigned(part * problem.k_tiles) / cfg::split),
        end_tile(unsigned((part + 1) * problem.k_tiles) / cfg::split) {}
};

// Takes the stage, and tells its barrier to expect the tokens too.
__device__ void load_weights(Shared &shared, Pipeline::Cursor at, const Problem &problem,
                             const Place &place, int tile) {
  const kwb::Evict evict = gridDim.y == 1 ? kwb::Evict::first : kwb::Evict::normal;
  const int count = min(stage_tiles, place.end_tile - tile);
  const int bytes = place.slabs * sizeof(Tile);
  kwb::Mbarrier &full = shared.pipeline.acquire(at, count * bytes + sizeof shared.tokens[0]);
  kwb::fence_async_proxy();  // the consumers' reads of the stage come before its next copy
#pragma unroll
  for (int i = 0; i < stage_tiles; i++) {
    if (i >= count) break;
    const Tile *from = problem.tiles + size_t(tile + i) * problem.all_slabs + place.first_slab;
    kwb::bulk_load(shared.tiles[at.stage][i], from, bytes, full, evict);
  }
}

__device__ void produce(Shared &shared, const kwb::TensorMap &a, const Problem &problem,
                        const Place &place) {
  KWB_TRACE_ROLE("producer");
  // The weights are constant, so a ring of them is asked for while the kernel before still runs.
  int early_end = place.first_tile;
  if constexpr (cfg::chained) {
#pragma unroll 1
    for (int stage = 0; stage < cfg::stages && early_end < place.end_tile; stage++) {
      load_weights(shared, {stage}, problem, place, early_end);
      early_end += stage_tiles;
    }
    kwb::wait_for_previous_kernel();
  }
  Pipeline::Cursor at;
#pragma unroll 1
  for (int tile = place.first_tile; tile < place.end_tile; tile += stage_tiles, at.advance()) {
    if (!cfg::chained || tile >= early_end) load_weights(shared, at, problem, place, tile);
    kwb::tma_load(shared.tokens[at.stage], a, shared.pipeline.barrier(at.stage), tile * tile_lines,
                  place.first_token, 0);
  }
  // Only once all loads are under way: see dependent-launch in the knowledge base.
  if constexpr (cfg::chained) kwb::release_next_kernel();
}

__device__ void start_products(Sums &sums, Fragments &weights, kwb::SharedOperand<> tokens,
                               bool add) {
#pragma unroll
  for (int step = 0; step < line_words; step++) kwb::wgmma_pin(weights[step]);
  kwb::wgmma_fence();
#pragma unroll
  for (int step = 0; step < line_words; step++)
    kwb::wgmma<T>(sums, weights[step], tokens.step(step), add || step > 0);
  kwb::wgmma_commit();
}

// The second line is widened while the tensor cores multiply the first. With few tokens a thread
// has fewer sums than weights, so it is those that it scales.
__device__ void multiply_tile(Sums &sums, const Tile &tile, kwb::SharedOperand<> tokens) {
  Words words[tile_lines];
  Widener<T> wideners[tile_spans];
#pragma unroll
  for (int line = 0; line < tile_lines; line++) words[line] = tile.codes[line][threadIdx.x % 128];
#pragma unroll
  for (int span = 0; span < tile_spans; span++) wideners[span] = Widener<T>(tile, span);

  Fragments weights[tile_lines];
  Sums unscaled;
  Sums &products = cfg::scales_sums ? unscaled : sums;
#pragma unroll
  for (int line = 0; line < tile_lines; line++) {
#pragma unroll
    for (int step = 0; step < line_words; step++) {
      const Widener<T> &widener = wideners[(line * line_k + step * word_k) / span_k];
      widener.widen<!cfg::scales_sums>(words[line].of_step[step], weights[line][step]);
    }
    start_products(products, weights[line], tokens + line * sizeof(Tokens) / tile_lines,
                   line > 0 || !cfg::scales_sums);
  }
  kwb::wgmma_wait<0>();
  kwb::wgmma_pin(products);
  if constexpr (cfg::scales_sums) {
#pragma unroll
    for (int i = 0; i < cfg::block_m / 2; i++)
      sums[i] += unscaled[i] * wideners[0].scale(i / 2 % 2);
  }
}

__device__ void accumulate(Sums &sums, Shared &shared, const Place &place, int slab, int team) {
  const kwb::SharedOperand tokens(shared.tokens[0][team]);
  const int end_tile = slab < place.slabs ? place.end_tile - team : 0;
  Pipeline::Cursor at;
#pragma unroll 1
  for (int tile = place.first_tile; tile < place.end_tile; tile += stage_tiles, at.advance()) {
    KWB_TRACE_WAIT("loads");
    shared.pipeline.wait(at);
    KWB_TRACE_WORK("multiply");
#pragma unroll
    for (int i = 0; i < stage_tiles; i += cfg::teams) {
      if (tile + i >= end_tile) break;
      multiply_tile(sums, shared.tiles[at.stage][i + team][slab],
                    tokens + (at.stage * stage_tiles + i) * sizeof(Tokens));
    }
    shared.pipeline.release(at.stage);
  }
}

__device__ void store_patch(const Problem &problem, const Place &place, int patch, float4 sums) {
  const int lane = threadIdx.x % 32;
  const int weight = place.first_slab * tile_rows + patch / warp_patches * 16 + lane / 4 * 2;
  const int token = place.first_token + patch % warp_patches * 8 + lane % 4 * 2;
  if (weight >= problem.n) return;
  const bool has_right = weight + 1 < problem.n;
  const float left_bias = cfg::with_bias ? float(problem.bias[weight]) : 0;
  const float right_bias = cfg::with_bias && has_right ? float(problem.bias[weight + 1]) : 0;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    if (token + i >= problem.m) break;
    T *to = problem.d + size_t(token + i) * problem.n + weight;
    const float left = (i ? sums.y : sums.x) + left_bias,
                right = (i ? sums.w : sums.z) + right_bias;
    if (problem.n % 2 == 0) {
      kwb::round_pair(to, left, right);
    } else {
      to[0] = T(left);
      if (has_right) to[1] = T(right);
    }
  }
}

// Hands a patch to the block that owns it.
__device__ void deliver(Shared &shared, int patch, int sharer, float4 sums) {
  float4 *slot = &shared.inbox[patch / cfg::split][sharer][threadIdx.x % 32];
  if constexpr (cfg::split > 1) {
    kwb::cluster_send(slot, sums, shared.delivered, patch % cfg::split);
  } else {
    *slot = sums;
  }
}

__device__ int owned_patches(const Place &place) {
  return (patches - place.part + cfg::split - 1) / cfg::split;
}

__device__ void store_owned(Shared &shared, const Problem &problem, const Place &place, int warp) {
  if constexpr (cfg::split > 1) {
    shared.delivered.wait(0);
  } else {
    kwb::named_barrier_sync(1, 32 * consumer_warps);  // the inbox is written
  }
  for (int owned = warp; owned < owned_patches(place); owned += consumer_warps) {
    float4 total = {};
#pragma unroll
    for (const Patch &patch : shared.inbox[owned]) {
      const float4 more = patch[threadIdx.x % 32];
      total = {total.x + more.x, total.y + more.y, total.z + more.z, total.w + more.w};
    }
    store_patch(problem, place, owned * cfg::split + place.part, total);
  }
}

__device__ void consume(Shared &shared, const Problem &problem, const Place &place, int warp) {
  KWB_TRACE_ROLE("consumer");
  const int slab = warp / 4u % cfg::slabs, team = cfg::teams > 1 ? warp / 4u / cfg::slabs : 0;
  Sums sums = {};
  accumulate(sums, shared, place, slab, team);

  KWB_TRACE_WORK("epilogue");
  if constexpr (cfg::chained) kwb::wait_for_previous_kernel();
  if constexpr (cfg::split > 1) kwb::cluster_wait();  // every block's inbox is ready
#pragma unroll
  for (float &sum : sums) sum *= Widener<T>::unit;
#pragma unroll
  for (int i = 0; i < warp_patches; i++) {
    const int patch = warp % (4u * cfg::slabs) * warp_patches + i;
    const float4 four = {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
    if constexpr (sharers > 1) deliver(shared, patch, place.part * cfg::teams + team, four);
    if constexpr (sharers == 1) store_patch(problem, place, patch, four);
  }
  if constexpr (sharers > 1) store_owned(shared, problem, place, warp);
}

extern "C" __global__ void __launch_bounds__(cfg::threads, cfg::blocks_per_sm)
    gemm_w4a16_hopper(const __grid_constant__ kwb::TensorMap a, Problem problem) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const int warp = kwb::uniform_warp_index();
  const Place place(problem);
  if (warp == consumer_warps && kwb::elect_one()) {
    kwb::tma_prefetch_map(a);
    if constexpr (cfg::split > 1) {
      shared.delivered.init(1);
      shared.delivered.arrive_expecting(owned_patches(place) * sizeof shared.inbox[0]);
    }
    shared.pipeline.init(consumer_warps);
  }
  __syncthreads();  // the barriers are ready
  if constexpr (cfg::split > 1) kwb::cluster_arrive_relaxed();
  if (warp >= consumer_warps) {
    if constexpr (cfg::lends_registers) kwb::shrink_registers<cfg::producer_registers>();
    if (warp == consumer_warps && kwb::elect_one()) produce(shared, a, problem, place);
  } else {
    if constexpr (cfg::lends_registers) kwb::grow_registers<cfg::consumer_registers>();
    consume(shared, problem, place, warp);
  }
}
