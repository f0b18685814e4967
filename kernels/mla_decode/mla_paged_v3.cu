// Latent attention with a role for each warpgroup, so that no product is done twice and the softmax
// runs beside the products:
//
//   the scorer   holds the queries in its registers, forms a page's scores, and does their softmax;
//   two adders   each hold 256 columns of the output, and add a page's values to them.
//
// With the queries out of shared memory a third page fits there, and a score product reads half as
// much. A page's rotary slab is dead once it is scored, so its probabilities are written over it.
// There are no registers left for a loading warpgroup, so two of the adders' threads fill the ring.
#include <kwb/cluster.cuh>
#include <kwb/warpgroup.cuh>

#include "ring.cuh"

// wgmma cannot use the first 24 registers, so of a product's 36 steps only 31 fit the scorer's.
constexpr int scorer_registers = 184, adder_registers = 160;
constexpr int steps = 4 * slabs, held_steps = 31;

using QueryStep = char[64 * 32];

struct Shared {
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
static_assert(sizeof(Shared) <= cfg::smem);

// The upper of this thread's two rows of an accumulator.
__device__ int own_row() {
  return blockIdx.x * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
}

struct Scorer {
  Shared &shared;
  const Problem &problem;
  Cursor at;
  unsigned q[4 * held_steps];
  float scores[32];

  __device__ void signal(int stage) {
    __syncwarp();  // every lane has written its part
    if (kwb::elect_one()) shared.weighed[stage].arrive();
  }

  __device__ void take_queries() {
    const Page &queries = shared.pages[at.stage];
    const unsigned offset = kwb::swizzled<32>(threadIdx.x / 32 * 512 + threadIdx.x % 16 * 32 +
                                              threadIdx.x % 32 / 16 * 16);
#pragma unroll
    for (int i = steps - 1; i >= 0; i--) {
      kwb::load_matrices(q + (i < held_steps ? 4 * i : 0), operand_row(queries[i / 4], i % 4));
      if (i >= held_steps)
        kwb::store_matrices(kwb::shared_address(shared.queries[i - held_steps]) + offset, q);
    }
    kwb::wgmma_pin(q);
    kwb::fence_async_proxy();
    kwb::named_barrier_sync(1, 128);  // the queries' last steps are written
  }

  // `waiting` is the stage whose probabilities the adders may now have, or -1. Holding them back
  // until these scores are under way leaves the tensor cores work for the time of the softmax.
  __device__ void score(int waiting) {
    if (!cfg::hold && waiting >= 0) signal(waiting);
    const kwb::SharedOperand<> keys(shared.pages[at.stage]);
    const kwb::SharedOperand<kwb::Major::k, 32> queries(shared.queries);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      if (slab == 0 || slab == 4) {
        shared.ring.full[at.stage][slab / 4].wait(at.parity);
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
    if (cfg::hold && waiting >= 0) signal(waiting);
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(scores);
  }

  // `length` counts from the page's first token.
  __device__ void weigh(kwb::OnlineSoftmax &softmax, int length) {
    Page &page = shared.pages[at.stage];
    if (length < page_tokens + problem.s - 1) {
      kwb::mask_scores(scores, problem.tokens_seen(length, own_row()),
                       problem.tokens_seen(length, own_row() + 8));
    }
    float2 decay;
    softmax.absorb(scores, problem.scale * kwb::log2_e, decay);
    if (threadIdx.x % 4 == 0) shared.own_factors(at.stage) = decay;
    unsigned p[16];
    kwb::round_to_operand<T>(scores, p);
    kwb::named_barrier_sync(1, 128);  // no warp's products still read the page
#pragma unroll
    for (int i = 0; i < 4; i++) kwb::store_matrices(operand_row(page[rotary], i), p + 4 * i);
    if (length < page_tokens) clear_unused_values<128>(page, length);
    kwb::fence_async_proxy();
  }

  __device__ void run() {
    for (unsigned number = 0;; number++) {
      for (kwb::Mbarrier &full : shared.ring.full[at.stage]) full.wait(at.parity);
      const Piece &piece = shared.ring.pieces[number % 4];
      int pages = __shfl_sync(~0u, piece.pages, 0);
      int length = __shfl_sync(~0u, piece.length - piece.first_page * page_tokens, 0);
      if (pages) take_queries();
      signal(at.stage);
      if (!pages) return;

      kwb::OnlineSoftmax softmax;
      int waiting = -1;
      for (at.advance(); pages > 0; at.advance(), pages--, length -= page_tokens) {
        score(waiting);
        weigh(softmax, length);
        waiting = at.stage;
      }
      const auto result = softmax.finish();
      write_lse(problem, piece, own_row(), result.lse);
      shared.ring.empty[at.stage].wait(at.parity ^ 1);  // its factors have been read
      if (threadIdx.x % 4 == 0) shared.own_factors(at.stage) = result.shares;
      signal(waiting);
    }
  }
};

struct Adder {
  Shared &shared;
  const Problem &problem;
  Loader loader;
  const int warp;  // among the adders'
  float (&sums)[128];
  Cursor at;
  Source planned;

  __device__ bool plans() const {
    return warp == 1 && kwb::elect_one();
  }

  // The page table is read now, and its answer not needed until the step's end.
  __device__ void begin_step() {
    if (plans()) planned = shared.ring.plan_step(problem);
    __syncwarp();
    shared.weighed[at.stage].wait(at.parity);
  }

  __device__ void end_step() {
    if (plans()) shared.ring.sources[at.stage] = planned;
    shared.ring.release(at.stage);
    if (warp == 6 && kwb::elect_one()) loader.refill(at);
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
    for (int i = 0; i < 4; i++) kwb::wgmma<T>(sums, p.step(i), values_of(page, warp / 4).step(i));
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
      write_sums(problem, piece, own_row(), warp / 4 * 256, sums, shared.own_factors(at.stage));
    }
  }
};

extern "C" __global__ void __launch_bounds__(384, 1)
    mla_paged(const __grid_constant__ kwb::TensorMap q,
              const __grid_constant__ kwb::TensorMap latents,
              const __grid_constant__ kwb::TensorMap rotaries,
              const __grid_constant__ Problem problem) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  Loader loader = {shared.pages, shared.ring, q, latents, rotaries};
  const int warp = kwb::uniform_warp_index();
  Part part;
  if (warp == 5) part = Part(problem, blockIdx.y);
  if (threadIdx.x == 0) {
    kwb::tma_prefetch_map(q);
    kwb::tma_prefetch_map(latents);
    kwb::tma_prefetch_map(rotaries);
    shared.ring.init();
    for (kwb::Mbarrier &weighed : shared.weighed) weighed.init(4);
    kwb::fence_mbarrier_init();
  }
  __syncthreads();  // the barriers are ready
  if constexpr (cfg::cluster > 1) {
    kwb::cluster_arrive_relaxed();
    kwb::cluster_wait();
  }
  kwb::release_next_kernel();
  if (warp == 5 && kwb::elect_one()) loader.start(problem, part);  // the planner
  __syncwarp();

  if (warp < 4) {
    kwb::grow_registers<scorer_registers>();
    Scorer{shared, problem}.run();
  } else {
    kwb::shrink_registers<adder_registers>();
    float sums[128];
    Adder{shared, problem, loader, warp - 4, sums}.run();
  }
}
