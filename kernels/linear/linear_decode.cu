// A linear layer for up to 128 tokens, in the frame of gemm_decode.
//
// The frame holds the product turned round, and cut along k over a cluster, while the epilogues
// need whole rows. So each block lays its sums out by token, where its ring was, and the blocks of
// the cluster then take the tokens in turn and read one another's parts.
#define JOB_ADDS_PARTS
#include "../gemm/decode.cuh"
#include "epilogue.cuh"
#include "norm.cuh"

constexpr int consumer_threads = 32 * consumer_warps;
constexpr int octets = cfg::block_m / 8;
// A unit is eight tokens of one line of a stage. The warps take them in turn.
constexpr int units = cfg::depth * octets;
constexpr int warp_units = (units + consumer_warps - 1) / consumer_warps;

// The squares also pad the row, so that a warp's stores fall in different banks.
struct TokenSums {
  alignas(8) float sums[cfg::block_n];
  alignas(8) float squares[4];  // by line of a stage
};
static_assert(cfg::depth <= 4 && cfg::share == 1);
static_assert(cfg::block_m * sizeof(TokenSums) <= sizeof(Shared::stages));

__device__ inline void sync_consumers() {
  kwb::named_barrier_sync(1, consumer_threads);
}

__device__ inline float2 sum_of_parts(const float *pair) {
  const float2 *place = reinterpret_cast<const float2 *>(pair);
  if constexpr (cfg::split == 1) return *place;
  float2 total = kwb::cluster_load(place, 0);
#pragma unroll
  for (int part = 1; part < cfg::split; part++) {
    const float2 more = kwb::cluster_load(place, part);
    total = {total.x + more.x, total.y + more.y};
  }
  return total;
}

struct Linear {
  static constexpr int halves = cfg::halves;
  static constexpr bool starts_early = true;
  using Weights = NormWeights<cfg::depth>;
  using Row = RowShare<cfg::row_lanes>;

  const kwb::TensorMap &norm_weight;
  Epilogue epilogue;
  Lookahead lookahead;
  float squares[warp_units] = {};

  __device__ void load_more(Shared &shared, int slot, kwb::Mbarrier &full, const Place &,
                            int step) const {
    if constexpr (cfg::fused_norm) Weights::of(shared, slot).load(norm_weight, full, step);
  }

  // Calls `visit(i, line, first_token)` for each of the warp's units.
  template <class Visit>
  __device__ static void for_each_unit(int warp, Visit visit) {
#pragma unroll
    for (int i = 0; i < warp_units; i++) {
      const int unit = i * consumer_warps + warp;
      if (units % consumer_warps == 0 || unit < units) visit(i, unit / octets, unit % octets * 8);
    }
  }

  __device__ void accumulate(Sums &sums, Shared &shared, int slot, int, int warp) {
    Stage &stage = shared.stages[slot];
    if constexpr (cfg::fused_norm) {
      KWB_TRACE_WORK("norm");
      NormShare shares[warp_units];
      for_each_unit(warp, [&](int i, int line, int token) {
        shares[i].load(&stage.a[line][token], Weights::of(shared, slot), line);
      });
      for_each_unit(warp, [&](int i, int, int) { squares[i] += shares[i].weigh(); });
      kwb::fence_async_proxy();
      sync_consumers();  // the tensor cores see every warp's tokens
      KWB_TRACE_WORK("multiply");
    }
    kwb::wgmma_fence();
#pragma unroll
    for (int line = 0; line < cfg::depth; line++) multiply_line<T>(sums, stage, line, warp, true);
    await_products(sums);
  }

  __device__ void lay_out(TokenSums *tokens, const Sums &sums, int warp) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      const int weight = (warp / 4 * slabs + slab) * 64 + warp % 4 * 16 + lane / 4;
#pragma unroll
      for (int i = 0; i < cfg::block_m / 2; i++)
        tokens[i / 4 * 8 + lane % 4 * 2 + i % 2].sums[weight + i / 2 % 2 * 8] = sums[slab][i];
    }
    if constexpr (cfg::fused_norm) {
      for_each_unit(warp, [&](int i, int line, int token) {
        const float total = kwb::warp_sum<4>(squares[i]);
        if (lane % 4 == 0) tokens[token + lane / 4].squares[line] = total;
        if (lane % 4 == 0 && cfg::depth == 1) tokens[token + lane / 4].squares[1] = 0;
      });
    }
  }

  __device__ void finish_token(const TokenSums &token, int row, int first_column) const {
    Row share = {.row = row, .first_column = first_column};
#pragma unroll
    for (int half = 0; half < halves; half++) {
#pragma unroll
      for (int i = 0; i < Row::pairs; i++)
        share.values[half][i] = sum_of_parts(token.sums + half * tile_width + Row::offset(i));
    }
    float all_squares = 0;
#pragma unroll
    for (int line = 0; cfg::fused_norm && line < cfg::depth; line += 2) {
      const float2 two = sum_of_parts(token.squares + line);
      all_squares += two.x + two.y;
    }
    epilogue.apply(share, all_squares);
    epilogue.store(share);
  }

  __device__ void finish(Shared &shared, const Sums &sums, const Place &place, int warp) const {
    constexpr int warp_tokens = 32 / cfg::row_lanes;
    TokenSums *tokens = reinterpret_cast<TokenSums *>(shared.stages);
    sync_consumers();  // no product reads the ring any more
    lay_out(tokens, sums, warp);
    if constexpr (cfg::split > 1) {
      kwb::cluster_sync();  // every part is laid out
    } else {
      sync_consumers();
    }
    const int count = min(epilogue.m - place.token, int(cfg::block_m));
#pragma unroll 1
    for (int first = (warp * cfg::split + place.part) * warp_tokens; first < count;
         first += consumer_warps * cfg::split * warp_tokens) {
      const int token = first + threadIdx.x % 32 / cfg::row_lanes;
      finish_token(tokens[token], place.token + token, place.weight / halves);
    }
    if constexpr (cfg::split > 1) {
      kwb::cluster_arrive_relaxed();  // a release would wait for the stores to d
      kwb::cluster_wait();            // no block leaves while it is being read
    }
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    linear_decode(const __grid_constant__ kwb::TensorMap a,
                  const __grid_constant__ kwb::TensorMap normed,
                  const __grid_constant__ kwb::TensorMap b,
                  const __grid_constant__ kwb::TensorMap norm_weight, Epilogue epilogue,
                  Lookahead lookahead, int k_steps) {
  run_decode(Linear{norm_weight, epilogue, lookahead}, cfg::norm_stage ? normed : a, b,
             Operands{.k_steps = k_steps});
}
