// Latent attention with a role for each warpgroup (roles.cuh): one scores, and two add values.
//
// The adders get each page as soon as its softmax has ended.
#include "ring.cuh"
#include "roles.cuh"

using Shared = SharedWith<Ring>;

struct HandOverAtOnce {
  __device__ int operator()(Scorer<Shared, Problem> &scorer) const {
    for (;;) {
      scorer.start_scores();
      scorer.finish_scores();
      scorer.hide_from(scorer.length);
      scorer.weigh();
      if (scorer.length < page_tokens) {
        clear_unused_values<scorer_threads>(scorer.page(), scorer.length);
      }
      const int stage = scorer.leave_page();
      if (!scorer.pages) return stage;
      scorer.hand_over(stage);
    }
  }
};

extern "C" __global__ void __launch_bounds__(32 * warps, 1)
    mla_paged(const __grid_constant__ kwb::TensorMap q,
              const __grid_constant__ kwb::TensorMap latents,
              const __grid_constant__ kwb::TensorMap rotaries,
              const __grid_constant__ Problem problem) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const Loader loader = {{shared.pages, shared.ring, q, latents, rotaries}};
  const int warp = kwb::uniform_warp_index();
  Part part;
  if (warp == planner_warp) part = Part(problem, blockIdx.y);
  open_block(shared, problem, loader, part, warp);
  run_roles(shared, problem, loader, warp, HandOverAtOnce());
}
