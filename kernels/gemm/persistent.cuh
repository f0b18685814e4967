// The frame of a Hopper GEMM: one persistent block on each SM, with a producer and consumers.
// The plans of gemm, gemm_fp8, grouped_gemm and conv2d each fill it with a job.
//
// One thread of the producer warpgroup streams tiles of a and b into a ring of stages by TMA.
// Consumer warpgroups multiply them by wgmma: each its share of a tile's rows, or with `pingpong`
// whole tiles in turn. With `overlap` a consumer only rounds its sums at the end of a tile, and
// stores them strip by strip, spread evenly over the next tile's products.
//
// A job has the types Input and Output, a_major and b_major, the maps a, b and d, and:
//   count()                                  how many pieces of work there are
//   piece(index)                             one of them; each thread's indices ascend
//   load(shared, slot, full, piece, step)    starts the copies that fill a stage
//   finish(sums, piece)                      amends a warp's sums, and says whether to store them
// It may also have:
//   stage_bytes(piece)                       what `load` brings, if not always a whole stage
//   prefetch_maps()                          in place of prefetching a, b and d
//   store_itself(pairs, piece, row, column)  stores a strip, or says false to leave it to TMA
//   amend(shared, slot, warp, first)         changes a stage that has landed, before its products
//   prefetch(piece, step)                    asks L2 for a step's weights while the block waits
//   starts_early                             true if the plan's stage has "pdl"
// A job that prefetches its maps and stores every strip itself needs no map d.
#pragma once

#include <kwb/cluster.cuh>
#include <kwb/epilogue.cuh>
#include <kwb/launch.cuh>
#include <kwb/pipeline.cuh>
#include <kwb/scheduler.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/wgmma.cuh>

constexpr int consumer_warps = 4 * cfg::consumers;
constexpr int tile_warps = cfg::pingpong ? 4 : consumer_warps;
constexpr int slabs = cfg::block_m / (16 * tile_warps);  // a consumer's accumulators, of 64 rows
constexpr int slab_strips = cfg::block_n / cfg::strip;
constexpr int strips = slabs * slab_strips;
// With `overlap`. Each such step is unrolled, and thirty of them take seconds to compile.
constexpr int strips_per_step = cfg::strip < 16 ? 64 / cfg::strip : 1;
constexpr int storing_steps = (strips + strips_per_step - 1) / strips_per_step;

using Pipeline = kwb::Pipeline<cfg::stages, cfg::cluster>;
using Sums = float[slabs][cfg::block_n / 2];
using Line = char[128];  // one step along k

struct Stage {
  Line a[cfg::block_m];
  Line b[cfg::block_n];
};

struct Shared {
  Stage stages[cfg::stages];
  kwb::StripStore<cfg::strip, cfg::store_buffers> stores[consumer_warps];
  Pipeline pipeline;
};
static_assert(sizeof(Shared) <= cfg::smem && sizeof(Stage) % 1024 == 0);

__device__ inline Shared &block_shared() {
  extern __shared__ __align__(1024) char memory[];
  return *reinterpret_cast<Shared *>(memory);
}

// A tile of the output, and the steps along k that this block takes for it.
struct Piece {
  int plane, row, column;
  int first_step, steps;
  int tag;  // the job's own
};

// Jobs count in clusters' tiles. A block whose own lies beyond the edge multiplies zeros.
__device__ inline kwb::TileIndex place_in_cluster() {
  const int rank = blockIdx.x % cfg::cluster;
  return {rank % cfg::cluster_m, rank / cfg::cluster_m};
}

__device__ inline Piece whole_tile(int plane, kwb::TileIndex tile, int steps) {
  return {plane, (tile.row * cfg::cluster_m + place_in_cluster().row) * cfg::block_m,
          (tile.column * cfg::cluster_n + place_in_cluster().column) * cfg::block_n, 0, steps};
}

// Blocks that need the same tile each fetch a slice of it, and multicast that.
template <int Sharers, int RanksApart>
struct Sharing {
  int slice, first_rank;
  kwb::Evict evict = kwb::Evict::normal;

  __device__ void copy(void *box, const kwb::TensorMap &map, kwb::Mbarrier &full, int plane,
                       int row, int column) const {
    constexpr int ranks = ((1 << Sharers * RanksApart) - 1) / ((1 << RanksApart) - 1);
    if constexpr (Sharers == 1) {
      kwb::tma_load(box, map, full, plane, row, column, evict);
    } else {
      kwb::tma_multicast(box, map, full, ranks << first_rank, plane, row, column, evict);
    }
  }

  // An operand whose k is not the contiguous index comes in squares of 64.
  template <kwb::Major Order = kwb::Major::k, int Rows>
  __device__ void load(Line (&tile)[Rows], const kwb::TensorMap &map, kwb::Mbarrier &full,
                       int plane, int row, int k) const {
    const int offset = slice * ((Order == kwb::Major::k ? Rows : 64) / Sharers);
    if constexpr (Order == kwb::Major::k) {
      copy(tile[offset], map, full, plane, row + offset, k);
    } else {
      for (int i = 0; i < Rows; i += 64)
        copy(tile[i + offset], map, full, plane, k + offset, row + i);
    }
  }
};

__device__ inline Sharing<cfg::cluster_n, cfg::cluster_m> sharing_a(
    kwb::Evict evict = kwb::Evict::normal) {
  return {place_in_cluster().column, place_in_cluster().row, evict};
}

__device__ inline Sharing<cfg::cluster_m, 1> sharing_b(kwb::Evict evict = kwb::Evict::normal) {
  return {place_in_cluster().row, place_in_cluster().column * cfg::cluster_m, evict};
}

__device__ inline int first_piece() {
  return blockIdx.x / cfg::cluster;
}

__device__ inline int piece_stride() {
  return gridDim.x / cfg::cluster;
}

// The first of a warp's 16 rows in a tile. Its next slab lies 64 further on.
__device__ inline int row_in_tile(int warp) {
  return warp % tile_warps / 4 * slabs * 64 + warp % 4 * 16;
}

// A warp's rounded sums on their way out, with the piece moved down to the warp's first row.
template <class Job>
struct Writer {
  Shared &shared;
  const Job &job;
  const int warp;

  bool pending = false;
  unsigned stored = 0;
  Piece piece;
  unsigned rounded[slabs][cfg::block_n / 4];

  __device__ Writer(Shared &shared, const Job &job, int warp)
      : shared(shared), job(job), warp(warp) {}

  __device__ void take(Sums &sums, const Piece &finished) {
    piece = finished;
    piece.row += row_in_tile(warp);
    pending = job.finish(sums, piece);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
#pragma unroll
      for (int i = 0; i < cfg::block_n / 4; i++) {
        rounded[slab][i] =
            kwb::matrix_pair<typename Job::Output>(sums[slab][2 * i], sums[slab][2 * i + 1]);
      }
    }
  }

  __device__ void store_strip(int strip) {
    const int slab = strip / slab_strips, offset = strip % slab_strips * cfg::strip;
    const int row = piece.row + slab * 64, column = piece.column + offset;
    const unsigned *pairs = &rounded[slab][offset / 4];
    if (!pending) return;
    if constexpr (requires { &Job::store_itself; }) {
      if (job.store_itself(pairs, piece, row, column)) return;
    }
    if constexpr (requires { job.d; })
      shared.stores[warp].store(job.d, pairs, stored++, piece.plane, row, column);
  }

  __device__ void store_tile() {
#pragma unroll
    for (int strip = 0; strip < strips; strip++) store_strip(strip);
  }
};

// Starts the products of one slab with the stage's b.
template <class Job>
__device__ void multiply_slab(float (&sums)[cfg::block_n / 2], const Shared &shared, int stage,
                              int warp, int slab, bool add) {
  const Stage &first = shared.stages[0];
  const int offset = stage * sizeof(Stage);
  const auto a = kwb::SharedOperand<Job::a_major>(first.a[warp % tile_warps / 4 * slabs * 64]) +
                 (offset + slab * sizeof(Line[64]));
  const auto b = kwb::SharedOperand<Job::b_major>(first.b, sizeof(Line[64])) + offset;
#pragma unroll
  for (int step = 0; step < 4; step++)
    kwb::wgmma<typename Job::Input>(sums, a.step(step), b.step(step), add || step > 0);
}

template <class Job>
struct Consumer {
  Shared &shared;
  Job &job;
  const int warp;

  Pipeline::Cursor at;
  int held_stage;  // the one that the newest products read
  Sums sums;

  __device__ Consumer(Shared &shared, Job &job, int warp) : shared(shared), job(job), warp(warp) {}

  // Starts one stage's products, and frees the stage before it.
  __device__ void multiply(bool first) {
    KWB_TRACE_WAIT("loads");
    shared.pipeline.wait(at);
    KWB_TRACE_WORK("multiply");
    if constexpr (requires { &Job::amend; }) job.amend(shared, at.stage, warp, first);
    kwb::wgmma_fence();
#pragma unroll
    for (int slab = 0; slab < slabs; slab++)
      multiply_slab<Job>(sums[slab], shared, at.stage, warp, slab, !first);
    kwb::wgmma_commit();
    if (!first) {
      kwb::wgmma_wait<1>();
      shared.pipeline.release(held_stage);
    }
    held_stage = at.stage;
    at.advance();
  }

  // With `pingpong`, barrier 1 + g gives the tensor cores and the ring to warpgroup g.
  __device__ void await_turn() {
    if constexpr (cfg::pingpong) {
      KWB_TRACE_WAIT("turn");
      kwb::named_barrier_sync(1 + warp / 4, 256);
    }
  }
  __device__ void pass_turn() {
    if constexpr (cfg::pingpong) kwb::named_barrier_arrive(2 - warp / 4, 256);
  }

  // This takes two divisions, which the compiler would put off until the epilogue needs them.
  __device__ Piece work_out(int index) {
    Piece piece = job.piece(index);
    asm volatile("" : "+r"(piece.row), "+r"(piece.column));
    return piece;
  }

  __device__ void run_piece(int index, Writer<Job> &writer) {
    // The piece is worked out during a wait that comes anyway, or else during the first products.
    const bool waits = !cfg::overlap && (cfg::pingpong || index == first_piece());
    Piece piece;
    if (waits) piece = work_out(index);
    await_turn();
    multiply(true);
    if (!waits) piece = work_out(index);
    int step = 1;
    if (cfg::overlap && index != first_piece()) {
      // Every SM ends a tile at the same time. If all then stored at once, loads would be held up.
      const int gap = max(1, (piece.steps - 1) / storing_steps);
      int due = 1 + warp / 4 * gap / cfg::consumers;
#pragma unroll
      for (int strip = 0; strip < strips; strip += strips_per_step, due += gap) {
#pragma unroll 1
        for (; step < min(due, piece.steps); step++) multiply(false);
#pragma unroll
        for (int i = strip; i < min(strip + strips_per_step, strips); i++) writer.store_strip(i);
      }
    }
#pragma unroll 1
    for (; step < piece.steps; step++) multiply(false);
    pass_turn();

    kwb::wgmma_wait<0>();
    shared.pipeline.release(held_stage);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) kwb::wgmma_pin(sums[slab]);
    KWB_TRACE_WORK("epilogue");
    writer.take(sums, piece);
    if (!cfg::overlap) writer.store_tile();
  }

  __device__ void run() {
    Writer<Job> writer(shared, job, warp);
    bool my_turn = !cfg::pingpong || warp < 4;
    if (!my_turn) pass_turn();
    for (int index = first_piece(); index < job.count(); index += piece_stride()) {
      if (my_turn) {
        run_piece(index, writer);
      } else {
        at.skip(job.piece(index).steps);
      }
      my_turn ^= cfg::pingpong;
    }
    if (my_turn) await_turn();  // leaves no barrier half full
    KWB_TRACE_WORK("last stores");
    if (cfg::overlap) writer.store_tile();
  }
};

template <class Job>
constexpr bool starts_early = requires {
  requires Job::starts_early;
};

template <class Job>
__device__ void prefetch_maps(const Job &job) {
  if constexpr (requires { &Job::prefetch_maps; }) {
    job.prefetch_maps();
  } else {
    kwb::tma_prefetch_map(job.a);
    kwb::tma_prefetch_map(job.b);
    kwb::tma_prefetch_map(job.d);
  }
}

// Keeps the memory busy while the kernel before ends.
template <class Job>
__device__ void prefetch_and_wait(Job &job) {
  if constexpr (requires { &Job::prefetch; }) {
    if (first_piece() < job.count()) {
      const Piece piece = job.piece(first_piece());
      for (int step = 0; step < min(piece.steps, int(cfg::stages)); step++)
        job.prefetch(piece, piece.first_step + step);
    }
  }
  kwb::wait_for_previous_kernel();
}

template <class Job>
__device__ void produce(Shared &shared, Job &job) {
  KWB_TRACE_ROLE("producer");
  if constexpr (starts_early<Job>) prefetch_and_wait(job);
  Pipeline::Cursor at;
  for (int index = first_piece(); index < job.count(); index += piece_stride()) {
    const Piece piece = job.piece(index);
    int bytes = sizeof(Stage);
    if constexpr (requires { &Job::stage_bytes; }) bytes = job.stage_bytes(piece);
#pragma unroll 1
    for (int step = 0; step < piece.steps; step++, at.advance()) {
      KWB_TRACE_WAIT("free stage");
      kwb::Mbarrier &full = shared.pipeline.acquire(at, bytes);
      KWB_TRACE_WORK("start loads");
      job.load(shared, at.stage, full, piece, piece.first_step + step);
    }
  }
  // Only once all loads are under way: see dependent-launch in the knowledge base.
  if constexpr (starts_early<Job>) kwb::release_next_kernel();
  KWB_TRACE_WAIT("cluster");
  shared.pipeline.drain(at);
}

// The whole kernel. It needs `__launch_bounds__(cfg::threads, 1)`.
template <template <class> class Consumers = Consumer, class Job>
__device__ void run_persistent(Job job) {
  Shared &shared = block_shared();
  const int warp = kwb::uniform_warp_index();
  if (warp == 0 && kwb::elect_one()) shared.pipeline.init(tile_warps);
  if (warp == consumer_warps && kwb::elect_one()) prefetch_maps(job);
  if constexpr (cfg::cluster > 1) kwb::cluster_arrive_relaxed();
  __syncthreads();                                      // the pipeline is ready
  if constexpr (cfg::cluster > 1) kwb::cluster_wait();  // in every block that may be signalled

  if (warp >= consumer_warps) {
    if constexpr (cfg::consumers > 1) kwb::shrink_registers<cfg::producer_registers>();
    if (warp == consumer_warps && kwb::elect_one()) produce(shared, job);
  } else {
    KWB_TRACE_ROLE("consumer");
    if constexpr (cfg::consumers > 1) kwb::grow_registers<cfg::consumer_registers>();
    if constexpr (starts_early<Job>) kwb::wait_for_previous_kernel();
    Consumers<Job>(shared, job, warp).run();
    shared.stores[warp].finish();
  }
}
