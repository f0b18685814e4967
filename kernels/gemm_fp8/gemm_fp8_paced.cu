// d = a b^T from 8-bit factors: gemm_fp8_hopper, with a tile's stores paced over the next tile.
//
// An SM's stores leave by the same way as its requests for loads, so a whole tile sent at once lets
// the ring run dry. Here a consumer puts its rounded sums in shared memory while the next tile's
// first products run, and then sends a strip of them at each step.
//
// A step is one or two patches of 64 rows. The tensor cores sum a patch's 128 terms, and the
// consumer *promotes* that partial sum: it scales it and adds it in f32. Only the promotion lies
// between one patch's end and the next one's start. All else is done while a patch is running.
#include "scaled.cuh"

constexpr int sections = cfg::block_n / cfg::patch_columns;  // patches side by side
constexpr int patches = slabs * sections;
constexpr int patch_sums = cfg::patch_columns / 2;
constexpr int patch_strips = strips / patches;
static_assert(patches <= 2 && cfg::patch_columns % cfg::strip == 0);
static_assert(cfg::store_buffers == strips, "shared memory holds a whole tile of d");

// A tile's columns come in runs that share a scale of b, wherever in a block of b the tile starts.
constexpr int run_columns = cfg::run_columns;
constexpr bool crosses_blocks = cfg::by_block && 128 % cfg::block_n && cfg::block_n % 128;
static_assert(patches == 1 || !crosses_blocks);

// Two warpgroups with one long patch each would start together, and then promote together while the
// tensor cores idle. So they take turns.
constexpr bool in_turns = patches == 1 && cfg::consumers > 1;

// A warp's rows of a finished tile, which wait in shared memory.
struct Outbox {
  kwb::StripStore<cfg::strip, strips> &store;
  const kwb::TensorMap &d;
  int row = 0, column = 0;
  int sent = strips;

  __device__ void send(int count) {
#pragma unroll 1
    for (const int end = min(sent + count, strips); sent < end; sent++) {
      const unsigned strip = sent;
      store.send(d, strip, 0, row + strip / slab_strips * 64,
                 column + strip % slab_strips * cfg::strip);
    }
  }

  // Gets the last tile out, and readies the buffers for the one whose corner is given.
  __device__ void open(int first_row, int first_column, bool is_wanted) {
    send(strips);
    store.await_sent();
    row = first_row;
    column = first_column;
    sent = is_wanted ? 0 : strips;
  }

  // Takes a patch's sums, and leaves zeros.
  __device__ void take(float *sums, int patch) {
#pragma unroll
    for (int strip = 0; strip < patch_strips; strip++, sums += cfg::strip / 2) {
      unsigned pairs[cfg::strip / 4];
#pragma unroll
      for (int i = 0; i < cfg::strip / 4; i++) {
        pairs[i] = kwb::matrix_pair<cfg::out_dtype>(sums[2 * i], sums[2 * i + 1]);
        sums[2 * i] = sums[2 * i + 1] = 0;
      }
      store.put(patch * patch_strips + strip, pairs);
    }
  }
};

// What a thread's partial sums are multiplied by: for each run of columns, in each of its two rows.
struct Factors {
  float of[cfg::patch_columns / run_columns][2];
};

template <class Job>
struct PacedConsumer {
  Shared &shared;
  Job &job;
  const int warp;
  const float whole_scale = job.tensor_scales.whole();
  // So many strips at each step get a tile out well before the next one ends.
  const int pace = (strips - 1) / max(1, job.k_steps - 2) + 1;

  Outbox outbox = {shared.stores[warp], job.d};
  Pipeline::Cursor at;
  Piece piece = {};
  bool has_total = false;  // whether `sums` are this warp's to store
  Sums sums = {};
  float partial[patch_sums];

  __device__ PacedConsumer(Shared &shared, Job &job, int warp)
      : shared(shared), job(job), warp(warp) {}

  __device__ float *sums_of(int patch) {
    return &sums[patch / sections][patch % sections * patch_sums];
  }

  // Barrier 1 + g gives the tensor cores to warpgroup g.
  __device__ void await_turn() {
    if constexpr (in_turns) kwb::named_barrier_sync(1 + warp / 4, 256);
  }
  __device__ void pass_turn() {
    if constexpr (in_turns) kwb::named_barrier_arrive(1 + (warp / 4 + 1) % cfg::consumers, 256);
  }

  __device__ void await_stage() {
    KWB_TRACE_WAIT("loads");
    shared.pipeline.wait(at);
    KWB_TRACE_WORK("multiply");
  }

  __device__ void start(int patch) {
    const Stage &first = shared.stages[0];
    const int offset = at.stage * sizeof(Stage);
    const auto a = kwb::SharedOperand(first.a[warp / 4 * slabs * 64]) +
                   (offset + patch / sections * sizeof(Line[64]));
    const auto b = kwb::SharedOperand(first.b) +
                   (offset + patch % sections * sizeof(Line[cfg::patch_columns]));
    await_turn();
    kwb::wgmma_pin(partial);
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < 4; i++) kwb::wgmma<cfg::dtype>(partial, a.step(i), b.step(i), i > 0);
    kwb::wgmma_commit();
    pass_turn();
  }

  // The tile starts `Offset` columns into a block of b.
  template <int Offset>
  __device__ Factors factors(int patch, int step) const {
    const Scales &scales = Scales::of(shared, at.stage);
    const float *a = scales.a[0] + row_in_tile(warp) + threadIdx.x % 32 / 4;
    const int first_column = Offset + patch % sections * cfg::patch_columns;
    Factors factors;
#pragma unroll
    for (int run = 0; run < cfg::patch_columns / run_columns; run++) {
      const float *b = scales.b[(first_column + run * run_columns) / 128];
      for (int i = 0; i < 2; i++) {
        factors.of[run][i] =
            cfg::by_block ? a[patch / sections * 64 + i * 8] * b[(piece.first_step + step) % 4u]
                          : whole_scale;
      }
    }
    return factors;
  }

  // After a step's last patch, it frees the stage and moves on to the next.
  template <int Offset = 0>
  __device__ void promote(int patch, int step) {
    const Factors factors = this->factors<Offset>(patch, step);
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(partial);
    if (patch == patches - 1) {
      __syncwarp();  // every lane has read its scales
      shared.pipeline.release(at.stage);
      at.advance();
    }
    float *total = sums_of(patch);
#pragma unroll
    for (int i = 0; i < patch_sums; i++)
      total[i] += factors.of[2 * i / run_columns][i / 2 % 2] * partial[i];
  }

  // The sums of the piece before make way, each patch just in time. The last one is left running.
  __device__ void first_step(int index) {
    await_stage();
    start(0);
    KWB_TRACE_WORK("last tile out");
    outbox.open(piece.row + row_in_tile(warp), piece.column, has_total);
    piece = job.piece(index);
    outbox.take(sums_of(0), 0);
    if constexpr (patches == 2) {
      promote(0, 0);
      start(1);
      outbox.take(sums_of(1), 1);
    }
    outbox.store.publish();
    KWB_TRACE_WORK("multiply");
  }

  // Each offset has a loop of its own, in which it is known which scale each sum takes.
  template <int Offset = 0>
  __device__ __forceinline__ void later_steps() {
    if constexpr (crosses_blocks && Offset + run_columns < 128) {
      if (piece.column % 128u != Offset) return later_steps<Offset + run_columns>();
    }
#pragma unroll 1
    for (int step = 1; step < piece.steps; step++) {
      promote<Offset>(patches - 1, step - 1);
      await_stage();
      start(0);
      // This branch also keeps ptxas from waiting for the scales between two wgmmas.
      outbox.send(pace);
      if constexpr (patches == 2) {
        promote(0, step);
        start(1);
      }
    }
    promote<Offset>(patches - 1, piece.steps - 1);
  }

  __device__ void store_last_tile() {
    KWB_TRACE_WORK("last stores");
    outbox.open(piece.row + row_in_tile(warp), piece.column, has_total);
#pragma unroll
    for (int patch = 0; patch < patches; patch++) {
      outbox.take(sums_of(patch), patch);
      outbox.store.publish();
      outbox.send(patch_strips);
    }
    outbox.store.await_sent();
  }

  __device__ __forceinline__ void run() {
    if (warp / 4 == cfg::consumers - 1) pass_turn();
    for (int index = first_piece(); index < job.count(); index += piece_stride()) {
      first_step(index);
      later_steps();
      has_total = job.finish(sums, piece);
    }
    store_last_tile();
    if (warp < 4) await_turn();  // leaves no barrier half full
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1) gemm_fp8_paced(
    const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap a_edge,
    const __grid_constant__ kwb::TensorMap b, const __grid_constant__ kwb::TensorMap b_edge,
    const __grid_constant__ kwb::TensorMap d, const __grid_constant__ kwb::TensorMap a_scales,
    const __grid_constant__ kwb::TensorMap b_scales, TensorScales tensor_scales, Schedule schedule,
    int m, int n) {
  const DenseProduct product = {schedule, a, a_edge, b, b_edge, m, n};
  run_persistent<PacedConsumer>(ScaledProduct{product, d, a_scales, b_scales, tensor_scales});
}
