// The frame of a Hopper GEMM with few rows, whose time is that of reading the weights b once.
//
// The product is turned round, d^T = b a^T: weights fill wgmma's 64 rows, and tokens its columns,
// which come in eights. A block takes `block_n` rows of b and one of `split` parts of k. The parts
// of a tile form a cluster, and add up their sums through one another's shared memory. `share`
// neighbouring tiles join that cluster, and take turns to fetch a for all of them.
#pragma once

#include <kwb/cluster.cuh>
#include <kwb/launch.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/prefetch.cuh>
#include <kwb/tma.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

constexpr int consumer_warps = 4 * cfg::consumers;
constexpr int slabs = cfg::block_n / 64 / cfg::consumers;
// A patch is one warp's 16 weights by 8 tokens. The parts of a tile own its patches in turn.
constexpr int warp_patches = slabs * cfg::block_m / 8;
constexpr int patches = consumer_warps * warp_patches;
#ifdef JOB_ADDS_PARTS  // it has its own `finish`, and gives the room to the ring
constexpr int inbox_patches = 1;
#else
constexpr int inbox_patches = cfg::split > 1
                                  ? (patches + cfg::split - 1) / cfg::split *(cfg::split - 1)
                                  : 1;
#endif

using Pipeline = kwb::Pipeline<cfg::stages, cfg::share>;
using Sums = float[slabs][cfg::block_m / 2];
using Line = char[128];  // one step along k
using Patch = float4[32];

struct Stage {
  Line b[cfg::depth][cfg::block_n];
  Line a[cfg::depth][cfg::block_m];
};

struct Shared {
  Stage stages[cfg::stages];
  Patch inbox[inbox_patches];
  Pipeline pipeline;
  kwb::Mbarrier delivered;
  kwb::Mbarrier woken;  // the kernel before has ended
};
static_assert(sizeof(Shared) <= cfg::smem);

// a and b as plain memory, beside their maps.
struct Operands {
  const void *a, *b;
  int m, n;
  long long row_bytes;
  int k_steps;
};

// This block's share of the work.
struct Place {
  int sharer, part;
  int token, weight;  // the first of each
  int first_step, end_step;

  __device__ explicit Place(int k_steps)
      : sharer(blockIdx.x % cfg::share),
        part(blockIdx.x / cfg::share % cfg::split),
        token(blockIdx.y * cfg::block_m),
        weight((blockIdx.x / cfg::cluster * cfg::share + sharer) * cfg::block_n),
        first_step(unsigned(part * k_steps) / cfg::split),
        end_step(unsigned((part + 1) * k_steps) / cfg::split) {}
};

template <class Job>
constexpr bool starts_early = requires {
  requires Job::starts_early;
};

// The maps see a matrix as [lines along k, rows, a line], so that one copy brings `depth` lines.
// Rows that end within a line cannot be seen so. For a job with `partial_lines` the maps see
// [1, rows, k], and each line is a copy of its own.
template <class Job>
constexpr bool has_partial_lines = requires {
  requires Job::partial_lines;
};

// Calls `copy(line, plane, column)` for each box of a step.
template <class Job, class Copy>
__device__ void for_each_box(int step, Copy copy) {
  if constexpr (has_partial_lines<Job>) {
#pragma unroll
    for (int line = 0; line < cfg::depth; line++) copy(line, 0, (step * cfg::depth + line) * 64);
  } else {
    copy(0, step * cfg::depth, 0);
  }
}

// With `halves`, b is that many matrices, and a tile has the same rows of each. Its map then sees
// [lines along k, halves, rows, a line].
template <class Job>
constexpr bool has_halves = requires {
  Job::halves;
};

// A job with a `lookahead` promises that no earlier kernel writes b, or what `load_more` brings.
struct Lookahead {
  int steps;    // the most that go to L2, beyond those that fill the ring
  int step_ns;  // in which the memory delivers one step to every block
};

template <class Job>
struct Producer {
  Shared &shared;
  const Job &job;
  const kwb::TensorMap &a, &b;
  const Place &place;

  __device__ void load_weights(Pipeline::Cursor at, int step) const {
    Stage &stage = shared.stages[at.stage];
    kwb::Mbarrier &full = shared.pipeline.acquire(at, sizeof stage);
    job.load_more(shared, at.stage, full, place, step);
    for_each_box<Job>(step, [&](int line, int plane, int column) {
      if constexpr (has_halves<Job>) {
        kwb::tma_load(stage.b[line], b, full, {plane, 0, place.weight / Job::halves, column},
                      kwb::Evict::first);
      } else {
        kwb::tma_load(stage.b[line], b, full, plane, place.weight, column, kwb::Evict::first);
      }
    });
  }

  __device__ void prefetch_weights(int step) const {
    for_each_box<Job>(step, [&](int, int plane, int column) {
      if constexpr (has_halves<Job>) {
        kwb::tma_prefetch(b, {plane, 0, place.weight / Job::halves, column}, kwb::Evict::first);
      } else {
        kwb::tma_prefetch(b, {plane, place.weight, column}, kwb::Evict::first);
      }
    });
  }

  __device__ void load_tokens(Pipeline::Cursor at, int step) const {
    Stage &stage = shared.stages[at.stage];
    kwb::Mbarrier &full = shared.pipeline.barrier(at.stage);
    for_each_box<Job>(step, [&](int line, int plane, int column) {
      if constexpr (cfg::share == 1) {
        kwb::tma_load(stage.a[line], a, full, plane, place.token, column);
      } else if (step % cfg::share == place.sharer) {
        const int ranks = ((1 << cfg::share) - 1) << place.part * cfg::share;
        kwb::tma_multicast(stage.a[line], a, full, ranks, plane, place.token, column);
      }
    });
  }

  // Keeps the memory busy while the kernel before ends. Returns how many steps have their weights
  // on the way to the ring.
  __device__ int start_early() const {
    int loaded = 0;
    if constexpr (requires { job.lookahead; }) {
      loaded = look_ahead(job.lookahead);
    } else {
      for (int i = 0; i < min(place.end_step - place.first_step, int(cfg::stages)); i++)
        prefetch_weights(place.first_step + i);
    }
    kwb::wait_for_previous_kernel();
    return loaded;
  }

  // Fills the ring, and then L2, for as long as the wait lasts. It keeps the memory's own pace,
  // since a backlog of requests would hold up the very kernel that it waits for.
  __device__ int look_ahead(Lookahead lookahead) const {
    const int steps = min(place.end_step - place.first_step, int(cfg::stages) + lookahead.steps);
    const unsigned start = kwb::time_ns();
    int asked = 0;
    for (; asked < steps; asked++) {
      if (asked > 1 && has_woken_by(start + (asked - 1) * lookahead.step_ns)) break;
      if (asked < cfg::stages) {
        load_weights({asked}, place.first_step + asked);
      } else {
        prefetch_weights(place.first_step + asked);
      }
    }
    return min(asked, int(cfg::stages));
  }

  __device__ bool has_woken_by(unsigned deadline) const {
    while (!shared.woken.has_ended(0)) {
      if (int(kwb::time_ns() - deadline) >= 0) return false;
    }
    return true;
  }

  __device__ void run() const {
    KWB_TRACE_ROLE("producer");
    const int first_unloaded = place.first_step + (starts_early<Job> ? start_early() : 0);
    // Late, so that the next kernel's loads fill the gap between the two, and yet in time for its
    // blocks to take each SM as that comes free.
    const int release_step = max(place.first_step, place.end_step - 4);
    Pipeline::Cursor at;
#pragma unroll 1
    for (int step = place.first_step; step < place.end_step; step++, at.advance()) {
      if (starts_early<Job> && step == release_step) kwb::release_next_kernel();
      if (!starts_early<Job> || step >= first_unloaded) load_weights(at, step);
      load_tokens(at, step);
    }
    shared.pipeline.drain(at);
  }
};

// Fetching a map takes as long as fetching data, so the consumers get the memory going meanwhile.
// That is safe while the kernel before still runs, since L2 is where its writes go.
__device__ inline void prefetch_start(const Operands &operands, const Place &place) {
  constexpr int lines = 2, threads = 32 * consumer_warps;
  const int line = place.first_step * cfg::depth;
  kwb::prefetch_tile<cfg::block_n, lines, threads>(operands.b, operands.n, operands.row_bytes,
                                                   place.weight, line);
  kwb::prefetch_tile<cfg::block_m, lines, threads>(operands.a, operands.m, operands.row_bytes,
                                                   place.token, line);
}

// Starts the products of one line of a stage, for all of this warpgroup's slabs.
template <class Input>
__device__ void multiply_line(Sums &sums, const Stage &stage, int line, int warp, bool add) {
  const kwb::SharedOperand weights(stage.b[line][warp / 4 * slabs * 64]);
  const kwb::SharedOperand tokens(stage.a[line]);
#pragma unroll
  for (int step = 0; step < 4; step++) {
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      kwb::wgmma<Input>(sums[slab], (weights + slab * sizeof(Line[64])).step(step),
                        tokens.step(step), add || step > 0);
    }
  }
}

__device__ inline void await_products(Sums &sums) {
  kwb::wgmma_commit();
  kwb::wgmma_wait<0>();
#pragma unroll
  for (int slab = 0; slab < slabs; slab++) kwb::wgmma_pin(sums[slab]);
}

// Lanes four apart swap, so that each has two neighbours in d, and a store fills whole sectors.
template <class Job>
__device__ void store_patch(const Job &job, float4 sums, int token, int weight) {
  const int lane = threadIdx.x % 32;
  const bool odd = lane / 4 % 2;
  const float first = __shfl_xor_sync(~0u, odd ? sums.x : sums.z, 4);
  const float second = __shfl_xor_sync(~0u, odd ? sums.y : sums.w, 4);
  token += lane % 4 * 2;
  weight += lane / 8 * 2 + odd * 8;
  job.store(odd ? first : sums.x, odd ? sums.z : first, token, weight);
  job.store(odd ? second : sums.y, odd ? sums.w : second, token + 1, weight);
  // Or ptxas 13.0 may leave the lanes that stored nothing to run on alone into the next shuffle.
  __syncwarp();
}

template <class Job>
__device__ void gather_and_store(Shared &shared, const Job &job, const Sums &sums,
                                 const Place &place, int warp) {
  constexpr unsigned senders = cfg::split - 1;
  const int lane = threadIdx.x % 32;
  const auto patch_of = [&](int i) {
    const float *four = &sums[i / (cfg::block_m / 8)][i % (cfg::block_m / 8) * 4];
    return make_float4(four[0], four[1], four[2], four[3]);
  };
  if constexpr (cfg::split > 1) {
#pragma unroll
    for (int i = 0; i < warp_patches; i++) {
      const unsigned patch = warp * warp_patches + i, owner = patch % cfg::split;
      if (owner == place.part) continue;
      const int sender = place.part - (place.part > owner);
      kwb::cluster_send(&shared.inbox[patch / cfg::split * senders + sender][lane], patch_of(i),
                        shared.delivered, owner * cfg::share + place.sharer);
    }
    shared.delivered.wait(0);
  }
#pragma unroll
  for (int i = 0; i < warp_patches; i++) {
    const unsigned patch = warp * warp_patches + i;
    if (patch % cfg::split != place.part) continue;
    float4 total = patch_of(i);
    for (int sender = 0; sender < cfg::split - 1; sender++) {
      const float4 more = shared.inbox[patch / cfg::split * senders + sender][lane];
      total = {total.x + more.x, total.y + more.y, total.z + more.z, total.w + more.w};
    }
    const int slab = warp / 4 * slabs + i / (cfg::block_m / 8);
    store_patch(job, total, place.token + i % (cfg::block_m / 8) * 8,
                place.weight + slab * 64 + warp % 4 * 16);
  }
}

// The whole kernel. A job has:
//   load_more(shared, slot, full, place, step)   starts any copies of its own
//   accumulate(sums, shared, slot, step, warp)   is done with the stage when it returns
//   store(left, right, token, weight)            takes two neighbours, perhaps beyond d's edge
// It may have `finish(shared, sums, place, warp)` in place of `store`, and then adds the parts
// itself. It may set `partial_lines` and `halves`. If the plan's stage has "pdl", it sets
// `starts_early`, and may have a `lookahead`.
template <class Job>
__device__ void run_decode(Job job, const kwb::TensorMap &a, const kwb::TensorMap &b,
                           const Operands &operands) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const int warp = kwb::uniform_warp_index();
  const Place place(operands.k_steps);
  constexpr bool looks_ahead = requires {
    job.lookahead;
  };
  constexpr bool finishes_itself = requires {
    &Job::finish;
  };
  if (warp == consumer_warps && kwb::elect_one()) {
    kwb::tma_prefetch_map(b);
    kwb::tma_prefetch_map(a);
    if constexpr (cfg::split > 1 && !finishes_itself) {
      const int owned = (patches - place.part + cfg::split - 1) / cfg::split;
      shared.delivered.init(1);
      shared.delivered.arrive_expecting(owned * (cfg::split - 1) * sizeof(Patch));
    }
    if constexpr (looks_ahead) shared.woken.init(1);
    shared.pipeline.init(consumer_warps);
  }
  if (warp < consumer_warps && !has_halves<Job>) prefetch_start(operands, place);
  __syncthreads();  // the barriers are ready here
  // Only multicast needs the others' barriers before the first load.
  if constexpr (cfg::cluster > 1) kwb::cluster_arrive_relaxed();
  if constexpr (cfg::share > 1) kwb::cluster_wait();
  if (warp == consumer_warps && kwb::elect_one()) Producer<Job>{shared, job, a, b, place}.run();
  __syncwarp();
  if constexpr (cfg::cluster > 1 && cfg::share == 1) kwb::cluster_wait();
  if (warp == consumer_warps) return;

  KWB_TRACE_ROLE("consumer");
  KWB_TRACE_WAIT("kernel before");
  if constexpr (starts_early<Job>) kwb::wait_for_previous_kernel();
  if (looks_ahead && threadIdx.x == 0) shared.woken.arrive();
  Sums sums = {};
  Pipeline::Cursor at;
#pragma unroll 1
  for (int step = place.first_step; step < place.end_step; step++, at.advance()) {
    KWB_TRACE_WAIT("loads");
    shared.pipeline.wait(at);
    KWB_TRACE_WORK("multiply");
    job.accumulate(sums, shared, at.stage, step, warp);
    shared.pipeline.release(at.stage, place.part * cfg::share);
  }
  KWB_TRACE_WORK("finish");
  if constexpr (finishes_itself) {
    job.finish(shared, sums, place, warp);
  } else {
    gather_and_store(shared, job, sums, place, warp);
  }
}
