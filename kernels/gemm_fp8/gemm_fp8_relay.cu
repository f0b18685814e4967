// d = a b^T from 8-bit factors, where d is so small that each SM gets one tile of 64 rows.
//
// With one such tile a warpgroup spends most of a step waiting: for the stage, for its products,
// and for their scales. So the consumer warpgroups run a relay along k. Each takes the stages that
// fall to it in turn, and starts the products of all `depth` steps in a stage at once.
//
// `split` cuts k further, over the blocks of a cluster. At the end all these runners add up their
// sums through shared memory. Each owns some of the tile's strips, and stores those.
#include <kwb/cluster.cuh>
#include <kwb/epilogue.cuh>
#include <kwb/launch.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

#include "scales.cuh"

constexpr int consumer_warps = 4 * cfg::consumers;
constexpr int runners = cfg::split * cfg::consumers;
constexpr int strips = cfg::block_n / 16;

using Pipeline = kwb::Pipeline<cfg::stages>;
using Scales = StepScales<64, cfg::scale_blocks, cfg::depth>;
using Sums = float[cfg::block_n / 2];
using Line = char[128];       // one step along k
using Strip = float4[2][32];  // one warp's 16 rows by 16 columns

// A product reads 64 rows of a. Any beyond `block_m` reach only sums that are never stored.
struct Stage {
  Line a[cfg::depth][cfg::block_m];
  Line b[cfg::depth][cfg::block_n];
};
static_assert(cfg::block_m % 8 == 0 && cfg::block_m + cfg::depth * cfg::block_n >= 64);
static_assert(cfg::stages % cfg::consumers == 0, "one consumer sees all phases of a barrier");
static_assert(cfg::scale_blocks <= 2);

struct Shared {
  Stage stages[cfg::stages];
  Scales scales[cfg::stages];
  // For each strip that this block owns, the four warps' sums from each of the other runners.
  Strip inbox[runners > 1 ? (strips + cfg::split - 1) / cfg::split *(runners - 1) * 4 : 1];
  Pipeline pipeline;
  kwb::Mbarrier delivered;
};
static_assert(sizeof(Shared) <= cfg::smem);

// The maps see a matrix as [steps along k, rows, a line], so that one copy brings `depth` steps.
struct Maps {
  const kwb::TensorMap &a, &b, &a_scales, &b_scales;
};

// This block's share of the work, counted along k in stages.
struct Place {
  int part, row, column;
  int first_stage, stages;

  __device__ explicit Place(unsigned k_stages)
      : part(blockIdx.x % cfg::split),
        row(blockIdx.x / cfg::split * cfg::block_m),
        column(blockIdx.y * cfg::block_n),
        first_stage(part * k_stages / cfg::split),
        stages((part + 1) * k_stages / cfg::split - first_stage) {}
};

// By one thread.
__device__ void set_up(Shared &shared, const Maps &maps, const Place &place) {
  kwb::tma_prefetch_map(maps.b);
  kwb::tma_prefetch_map(maps.a);
  if constexpr (cfg::by_block) {
    kwb::tma_prefetch_map(maps.a_scales);
    kwb::tma_prefetch_map(maps.b_scales);
  }
  if constexpr (cfg::split > 1) {
    const int owned = (strips - place.part + cfg::split - 1) / cfg::split;
    shared.delivered.init(1);
    shared.delivered.arrive_expecting(owned * (runners - cfg::consumers) * sizeof(Strip[4]));
  }
  shared.pipeline.init(4);
}

__device__ void produce(Shared &shared, const Maps &maps, const Place &place) {
  KWB_TRACE_ROLE("producer");
  if constexpr (cfg::chained) kwb::wait_for_previous_kernel();
  Pipeline::Cursor at;
#pragma unroll 1
  for (int i = 0; i < place.stages; i++, at.advance()) {
    const int step = (place.first_stage + i) * cfg::depth;
    Stage &stage = shared.stages[at.stage];
    KWB_TRACE_WAIT("free stage");
    kwb::Mbarrier &full = shared.pipeline.acquire(at, sizeof stage + Scales::bytes);
    KWB_TRACE_WORK("start loads");
    kwb::tma_load(stage.b, maps.b, full, step, place.column, 0);
    kwb::tma_load(stage.a, maps.a, full, step, place.row, 0);
    shared.scales[at.stage].load(maps.a_scales, maps.b_scales, full, place.row, place.column, step);
  }
  // Only once all loads are under way: see dependent-launch in the knowledge base.
  if constexpr (cfg::chained) kwb::release_next_kernel();
}

struct Runner {
  Shared &shared;
  const Place &place;
  const int warp;
  const float whole_scale;
  Sums sums = {};

  // The first of this warp's 16 rows in the tile.
  __device__ int first_row() const {
    return warp % 4 * 16;
  }

  // Scales one step's partial sums, and adds them. A tile may reach into a second block of b.
  template <int Step>
  __device__ void promote(Sums (&partials)[cfg::depth], int slot, unsigned first_step) {
    const Scales &scales = shared.scales[slot];
    float factors[cfg::scale_blocks][2];
    for (int block = 0; block < cfg::scale_blocks; block++) {
      for (int i = 0; i < 2; i++) {
        const int row = first_row() + threadIdx.x % 32 / 4 + i * 8;
        factors[block][i] =
            cfg::by_block ? scales.a[Step][row] * scales.b[block][first_step % 4 + Step] : 1;
      }
    }
    kwb::wgmma_wait<cfg::depth - 1 - Step>();
    kwb::wgmma_pin(partials[Step]);
    if constexpr (Step == cfg::depth - 1) {
      __syncwarp();  // every lane has read its scales
      shared.pipeline.release(slot);
    }
    const int columns_in_first = 128 - place.column % 128u;
#pragma unroll
    for (int i = 0; i < cfg::block_n / 2; i++) {
      const int run_start = 2 * i / cfg::run_columns * cfg::run_columns;
      const bool in_first = run_start == 0 || run_start < columns_in_first;
      const float first = factors[0][i / 2 % 2], last = factors[cfg::scale_blocks - 1][i / 2 % 2];
      sums[i] += (in_first ? first : last) * partials[Step][i];
    }
    if constexpr (Step + 1 < cfg::depth) promote<Step + 1>(partials, slot, first_step);
  }

  __device__ void multiply(int slot, int first_step) {
    const Stage &first = shared.stages[0];
    Sums partials[cfg::depth];
#pragma unroll
    for (int step = 0; step < cfg::depth; step++) {
      const auto a = kwb::SharedOperand(first.a) + (slot * sizeof(Stage) + step * sizeof *first.a);
      const auto b = kwb::SharedOperand(first.b) + (slot * sizeof(Stage) + step * sizeof *first.b);
      kwb::wgmma_pin(partials[step]);
      kwb::wgmma_fence();
#pragma unroll
      for (int i = 0; i < 4; i++)
        kwb::wgmma<cfg::dtype>(partials[step], a.step(i), b.step(i), i > 0);
      kwb::wgmma_commit();
    }
    promote<0>(partials, slot, first_step);
  }

  __device__ void run() {
    Pipeline::Cursor at = {warp / 4};
#pragma unroll 1
    for (int i = warp / 4; i < place.stages; i += cfg::consumers, at.skip(cfg::consumers)) {
      KWB_TRACE_WAIT("loads");
      shared.pipeline.wait(at);
      KWB_TRACE_WORK("multiply");
      multiply(at.stage, (place.first_stage + i) * cfg::depth);
    }
  }

  __device__ Strip &inbox(int strip, int sender) const {
    return shared.inbox[(strip / cfg::split * (runners - 1) + sender) * 4 + warp % 4];
  }

  __device__ float4 sums_of(int strip, int half) const {
    const float *four = sums + strip * 8 + half * 4;
    return {four[0], four[1], four[2], four[3]};
  }

  // Runner r is in block r % split of the cluster, and owns the strips r, r + runners, ...
  template <int Number>
  __device__ void hand_over() {
#pragma unroll
    for (int strip = 0; strip < strips; strip++) {
      const int owner = strip % runners, block = owner % cfg::split;
      if (owner == Number) continue;
      for (int half = 0; half < 2; half++) {
        float4 &to = inbox(strip, Number - (Number > owner))[half][threadIdx.x % 32];
        if (block == Number % cfg::split) {
          to = sums_of(strip, half);
        } else {
          kwb::cluster_send(&to, sums_of(strip, half), shared.delivered, block);
        }
      }
    }
  }

  template <int Number>
  __device__ void store(cfg::out_dtype *d, int m, int n) {
    unsigned pairs[strips][4];
#pragma unroll
    for (int strip = Number; strip < strips; strip += runners) {
      for (int half = 0; half < 2; half++) {
        float4 total = sums_of(strip, half);
        for (int sender = 0; sender < runners - 1; sender++) {
          const float4 more = inbox(strip, sender)[half][threadIdx.x % 32];
          total = {total.x + more.x, total.y + more.y, total.z + more.z, total.w + more.w};
        }
        pairs[strip][2 * half] = rounded(total.x, total.y);
        pairs[strip][2 * half + 1] = rounded(total.z, total.w);
      }
    }
    const int end_row = min(m, place.row + cfg::block_m);
#pragma unroll
    for (int strip = Number; strip < strips; strip += runners) {
      kwb::store_strip<16>(d, end_row, n, pairs[strip], place.row + first_row(),
                           place.column + strip * 16);
    }
  }

  __device__ unsigned rounded(float left, float right) const {
    return kwb::matrix_pair<cfg::out_dtype>(whole_scale * left, whole_scale * right);
  }

  // Calls `act` with this runner's number as a constant. Each runner then has code of its own, with
  // no branch from one strip to the next.
  template <int Number = 0, class Act>
  __device__ void as_runner(Act act) const {
    if constexpr (Number + 1 < runners) {
      if (warp / 4 * cfg::split + place.part != Number) return as_runner<Number + 1>(act);
    }
    act.template operator()<Number>();
  }

  __device__ void finish(cfg::out_dtype *d, int m, int n) {
    KWB_TRACE_WORK("hand over");
    as_runner([&]<int Number>() { hand_over<Number>(); });
    KWB_TRACE_WAIT("other runners");
    if constexpr (cfg::consumers > 1) kwb::named_barrier_sync(1, 32 * consumer_warps);
    if constexpr (cfg::split > 1) shared.delivered.wait(0);
    KWB_TRACE_WORK("store");
    as_runner([&]<int Number>() { store<Number>(d, m, n); });
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    gemm_fp8_relay(const __grid_constant__ kwb::TensorMap a,
                   const __grid_constant__ kwb::TensorMap b,
                   const __grid_constant__ kwb::TensorMap a_scales,
                   const __grid_constant__ kwb::TensorMap b_scales, TensorScales tensor_scales,
                   cfg::out_dtype *d, int m, int n, int k_stages) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const Maps maps = {a, b, a_scales, b_scales};
  const Place place(k_stages);
  const int warp = kwb::uniform_warp_index();
  if (warp == consumer_warps && kwb::elect_one()) set_up(shared, maps, place);
  __syncthreads();  // the barriers are ready here
  if constexpr (cfg::split > 1) kwb::cluster_arrive_relaxed();

  if (warp >= consumer_warps) {
    if constexpr (cfg::consumers > 1) kwb::shrink_registers<cfg::producer_registers>();
    if (warp == consumer_warps && kwb::elect_one()) produce(shared, maps, place);
  } else {
    KWB_TRACE_ROLE("runner");
    if constexpr (cfg::consumers > 1) kwb::grow_registers<cfg::consumer_registers>();
    if constexpr (cfg::split > 1) kwb::cluster_wait();  // and in the blocks that it sends to
    if constexpr (cfg::chained) kwb::wait_for_previous_kernel();
    Runner runner = {shared, place, warp, tensor_scales.whole()};
    runner.run();
    runner.finish(d, m, n);
  }
}
