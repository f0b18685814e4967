// The warpgroups of latent attention from mla_paged_v3 on. No product is done twice, and the
// softmax runs beside the products:
//
//   the scorer   holds the queries in its registers, forms a page's scores, and does their softmax;
//   two adders   each hold 256 columns of the output, and add a page's values to them.
//
// With the queries out of shared memory a third page fits there, and a score product reads half as
// much. A page's rotary slab is dead once it is scored, so its probabilities are written over it.
// There are no registers left for a loading warpgroup, so two of the adders' threads fill the ring.
//
// Each version brings the order of the scorer's steps, its ring and loader, and a `Problem` for
// which `write_lse` and `write_sums` are defined.
#pragma once

#include <kwb/cluster.cuh>
#include <kwb/launch.cuh>
#include <kwb/softmax.cuh>
#include <kwb/trace.cuh>
#include <kwb/warpgroup.cuh>

#include "stages.cuh"

// The planner and the loader are in different warpgroups, and on different schedulers.
enum Role { first_adder_warp = 4, planner_warp = 5, loader_warp = 10, warps = 12 };

constexpr int scorer_threads = 32 * first_adder_warp;
constexpr int scorer_barrier = 1;

// wgmma cannot use the first 24 registers, so of a product's 36 steps only 31 fit the scorer's.
constexpr int scorer_registers = 184, adder_registers = 160;
constexpr int steps = 4 * slabs, held_steps = 31;
static_assert(128 * (scorer_registers + 2 * adder_registers) <= 65536);

using QueryStep = char[64 * 32];

template <class Ring>
struct SharedWith {
  Page pages[stages];
  QueryStep queries[steps - held_steps];
  // For each two rows: with a page, what the sums so far decay by; in the stage after a piece's
  // last page, what to multiply the result by.
  float2 factors[stages][32];
  kwb::Mbarrier weighed[stages];
  Ring ring;

  __device__ float2 &own_factors(int stage) {
    return factors[stage][threadIdx.x % 128 / 4];
  }
};

// The upper of this thread's two rows of an accumulator.
__device__ inline int own_row() {
  return blockIdx.x * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
}

// The scorer's steps.
template <class Shared, class Problem>
struct Scorer {
  Shared &shared;
  const Problem &problem;
  Cursor at;
  unsigned pieces_done = 0;
  int pages;   // of the piece, from this one on
  int length;  // of the request, from this page's first token on
  kwb::OnlineSoftmax softmax;
  unsigned q[4 * held_steps];
  float scores[32];

  __device__ Page &page() const {
    return shared.pages[at.stage];
  }

  // Gives a stage to the adders.
  __device__ void hand_over(int stage) {
    __syncwarp();  // every lane has written its part
    if (kwb::elect_one()) shared.weighed[stage].arrive();
  }

  // Takes the next piece's queries, and moves to its first page. False if there is none.
  __device__ bool open_piece() {
    KWB_TRACE_WAIT("queries");
    for (kwb::Mbarrier &full : shared.ring.full[at.stage]) full.wait(at.parity);
    KWB_TRACE_WORK("taking queries");
    const Piece &piece = shared.ring.pieces[pieces_done % 4];
    pages = __shfl_sync(~0u, piece.pages, 0);
    length = __shfl_sync(~0u, piece.length - piece.first_page * page_tokens, 0);
    if (pages) take_queries();
    hand_over(at.stage);
    at.advance();
    softmax = {};
    return pages;
  }

  __device__ void take_queries() {
    const unsigned offset = kwb::swizzled<32>(threadIdx.x / 32 * 512 + threadIdx.x % 16 * 32 +
                                              threadIdx.x % 32 / 16 * 16);
#pragma unroll
    for (int i = steps - 1; i >= 0; i--) {
      kwb::load_matrices(q + (i < held_steps ? 4 * i : 0), operand_row(page()[i / 4], i % 4));
      if (i >= held_steps)
        kwb::store_matrices(kwb::shared_address(shared.queries[i - held_steps]) + offset, q);
    }
    kwb::wgmma_pin(q);
    kwb::fence_async_proxy();
    kwb::named_barrier_sync(scorer_barrier, scorer_threads);  // the queries' last steps are written
  }

  __device__ void start_scores() {
    const kwb::SharedOperand<> keys(page());
    const kwb::SharedOperand<kwb::Major::k, 32> queries(shared.queries);
    KWB_TRACE_WAIT("page");
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      if (slab == 0 || slab == 4) {
        shared.ring.full[at.stage][slab / 4].wait(at.parity);
        if (slab == 0) KWB_TRACE_WORK("scores");
        kwb::wgmma_fence();
      }
#pragma unroll
      for (int i = 4 * slab; i < 4 * slab + 4; i++) {
        const auto b = (keys + slab * slab_bytes).step(i % 4);
        if (i < held_steps) kwb::wgmma<T>(scores, q + 4 * i, b, i > 0);
        if (i >= held_steps)
          kwb::wgmma<T>(scores, queries + (i - held_steps) * sizeof(QueryStep), b);
      }
    }
    kwb::wgmma_commit();
  }

  __device__ void finish_scores() {
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(scores);
    KWB_TRACE_WORK("softmax");
  }

  // Hides what lies beyond the request's `end` in this page, and what earlier queries do not see.
  __device__ void hide_from(int end) {
    if (end >= page_tokens + problem.s - 1) return;
    kwb::mask_scores(scores, problem.tokens_seen(end, own_row()),
                     problem.tokens_seen(end, own_row() + 8));
  }

  // Writes the probabilities into the page.
  __device__ void weigh() {
    float2 decay;
    softmax.absorb(scores, problem.scale * kwb::log2_e, decay);
    if (threadIdx.x % 4 == 0) shared.own_factors(at.stage) = decay;
    unsigned p[16];
    kwb::round_to_operand<T>(scores, p);
    kwb::named_barrier_sync(scorer_barrier, scorer_threads);  // no product still reads the page
#pragma unroll
    for (int i = 0; i < 4; i++) kwb::store_matrices(operand_row(page()[rotary], i), p + 4 * i);
  }

  // Moves to the next page, and returns the stage of this one, which is ready to be handed over.
  __device__ int leave_page() {
    const int stage = at.stage;
    kwb::fence_async_proxy();
    at.advance();
    pages--;
    length -= page_tokens;
    return stage;
  }

  // The adders get the last page together with what to multiply their sums by.
  __device__ void close_piece(int last_stage) {
    const auto result = softmax.finish();
    write_lse(problem, shared.ring.pieces[pieces_done++ % 4], own_row(), result.lse);
    shared.ring.empty[at.stage].wait(at.parity ^ 1);  // its factors have been read
    if (threadIdx.x % 4 == 0) shared.own_factors(at.stage) = result.shares;
    hand_over(last_stage);
    __syncwarp();  // or ptxas doubts that the lanes run on together, and uses no uniform registers
  }
};

template <class Shared, class Problem, class Loader>
struct Adder {
  Shared &shared;
  const Problem &problem;
  Loader loader;
  const int warp;
  float (&sums)[128];
  const int half = (warp - first_adder_warp) / 4;  // of the columns
  Cursor at;
  Source planned;

  __device__ bool plans() const {
    return warp == planner_warp && kwb::elect_one();
  }

  // The page table is read now, and its answer not needed until the step's end.
  __device__ void begin_step() {
    if (plans()) planned = shared.ring.plan_step(problem);
    __syncwarp();
    KWB_TRACE_WAIT("scorer");
    shared.weighed[at.stage].wait(at.parity);
    KWB_TRACE_WORK("values");
  }

  __device__ void end_step() {
    if (plans()) loader.order(at.stage, planned);
    shared.ring.release(at.stage);
    if (warp == loader_warp) {
      // It waits for the whole cluster even when nothing is left to load, so that no block signals
      // one that has ended.
      shared.ring.empty[at.stage].wait(at.parity);
      if (kwb::elect_one()) loader.load_ordered(at.stage);
    }
    __syncwarp();
    at.advance();
  }

  __device__ void add_page() {
    const float2 decay = shared.own_factors(at.stage);
    if (__any_sync(~0u, decay.x != 1 || decay.y != 1)) kwb::scale_rows(sums, decay);
    const Page &page = shared.pages[at.stage];
    const kwb::SharedOperand<> p(page[rotary]);
    kwb::wgmma_pin(sums);
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < 4; i++) kwb::wgmma<T>(sums, p.step(i), values_of(page, half).step(i));
    kwb::wgmma_commit();
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(sums);
  }

  __device__ void run() {
    for (unsigned number = 0;; number++) {
      begin_step();
      int pages = __shfl_sync(~0u, shared.ring.pieces[number % 4].pages, 0);
      if (!pages) return;
#pragma unroll
      for (float &sum : sums) sum = 0;
      for (; pages > 0; pages--) {
        end_step();
        begin_step();
        add_page();
      }
      const Piece piece = shared.ring.pieces[number % 4];
      end_step();
      KWB_TRACE_WORK("output");
      write_sums(problem, piece, own_row(), half * 256, sums, shared.own_factors(at.stage));
    }
  }
};

// Makes the barriers and starts the first loads. All threads call, and only the planner's `part`
// is read.
template <class Shared, class Problem, class Loader, class Part>
__device__ void open_block(Shared &shared, const Problem &problem, const Loader &loader,
                           const Part &part, int warp) {
  static_assert(sizeof(Shared) <= cfg::smem);
  if (threadIdx.x == 0) {
    kwb::tma_prefetch_map(loader.q);
    kwb::tma_prefetch_map(loader.latents);
    kwb::tma_prefetch_map(loader.rotaries);
    shared.ring.init();
    for (kwb::Mbarrier &weighed : shared.weighed) weighed.init(first_adder_warp);
    kwb::fence_mbarrier_init();
  }
  __syncthreads();  // the barriers are ready
  if constexpr (cfg::cluster > 1) {
    kwb::cluster_arrive_relaxed();
    kwb::cluster_wait();
  }
  kwb::release_next_kernel();
  if (warp == planner_warp && kwb::elect_one()) loader.start(problem, part);
  __syncwarp();
}

// `score` takes the scorer through the pages of a piece, and returns the stage of the last one.
template <class Shared, class Problem, class Loader, class Score>
__device__ void run_roles(Shared &shared, const Problem &problem, const Loader &loader, int warp,
                          Score score) {
  if (warp < first_adder_warp) {
    KWB_TRACE_ROLE("scorer");
    kwb::grow_registers<scorer_registers>();
    Scorer<Shared, Problem> scorer = {shared, problem};
    while (scorer.open_piece()) scorer.close_piece(score(scorer));
  } else {
    KWB_TRACE_ROLE("adder");
    kwb::shrink_registers<adder_registers>();
    float sums[128];
    Adder<Shared, Problem, Loader>{shared, problem, loader, warp, sums}.run();
  }
}
