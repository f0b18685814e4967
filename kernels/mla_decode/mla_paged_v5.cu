// mla_paged_v4 with less to pay for a ragged batch:
//
// - only requests of equal length leave SMs idle, and fewer requests are cut (line.cuh);
// - a cut request's partial results are half as large (partials.cuh), and all SMs share the work of
//   joining them (combine.cuh);
// - the unused slots of a request's last page are not loaded. The load starts before the page, by a
//   gap of as many rows, which TMA fills with zeros. So the tokens end with the page's last row.
#include <kwb/prefetch.cuh>

#include "combine.cuh"
#include "roles.cuh"

// It tells `combine` what its block continues. Until the first page has come, it is idle anyway.
constexpr int recorder_warp = 7;

struct Ring : PageRing<Part> {
  int gaps[stages];  // with each source that is a page
};

using Shared = SharedWith<Ring>;

struct Loader : PageLoader<Ring> {
  const kwb::TensorMap &last_pages;  // a plane for each page

  __device__ void start(const Problem &problem, const Part &part) const {
    ring.start_planning(part);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
      order(stage, ring.plan_step(problem));
      load_ordered(stage);
    }
  }

  // For the step that was planned last.
  __device__ void order(int stage, Source source) const {
    const int end = (ring.piece.first_page + ring.page) * page_tokens;
    ring.gaps[stage] = max(end - ring.piece.length, 0);
    ring.sources[stage] = source;
  }

  __device__ void load_ordered(int stage) const {
    const Source source = ring.sources[stage];
    const int gap = ring.gaps[stage];
    if (source >= 0 && gap) {
      load_slabs(stage, last_pages, source, -gap);
    } else {
      load(stage, source);
    }
  }
};

// The order of mla_paged_v4.
struct HoldBack {
  __device__ int operator()(Scorer<Shared, Problem> &scorer) const {
    int held = -1;
    while (scorer.pages) {
      scorer.start_scores();
      if (held >= 0) scorer.hand_over(held);
      scorer.finish_scores();
      const int gap = page_tokens - scorer.length;
      if (gap > 0) kwb::mask_scores_before(scorer.scores, gap, gap);
      scorer.hide_from(max(scorer.length, page_tokens));
      scorer.weigh();
      held = scorer.leave_page();
    }
    return held;
  }
};

// Memory would be idle while the planner finds its part. All queries are needed by some block, so
// each block asks L2 for the first lines of an equal share of them.
__device__ void prefetch_queries(const Problem &problem) {
  const size_t lines = size_t(problem.batch) * Problem::rows * slabs;
  const unsigned blocks = gridDim.x * gridDim.y;
  const size_t share = lines / blocks;
  const size_t first = (blockIdx.y * gridDim.x + blockIdx.x) * share;
  if (threadIdx.x < share) kwb::prefetch_l2(problem.q + 64 * (first + threadIdx.x));
}

extern "C" __global__ void __launch_bounds__(32 * warps, 1)
    mla_paged(const __grid_constant__ kwb::TensorMap q,
              const __grid_constant__ kwb::TensorMap latents,
              const __grid_constant__ kwb::TensorMap rotaries,
              const __grid_constant__ kwb::TensorMap last_pages,
              const __grid_constant__ Problem problem) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const Loader loader = {{shared.pages, shared.ring, q, latents, rotaries}, last_pages};
  const int warp = kwb::uniform_warp_index();
  Part part;
  if (warp == planner_warp) part = Line(problem).own_part();
  if (warp < planner_warp) prefetch_queries(problem);
  if (threadIdx.x == 0) kwb::tma_prefetch_map(last_pages);
  open_block(shared, problem, loader, part, warp);
  if (warp == recorder_warp && blockIdx.x == 0) {
    const Cut cut = Line(problem).own_cut();
    if (kwb::elect_one()) problem.cuts[blockIdx.y] = cut;
  }
  run_roles(shared, problem, loader, warp, HoldBack());
}
