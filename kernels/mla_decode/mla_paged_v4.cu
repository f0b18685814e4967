// mla_paged_v3 with another order: the scorer holds a page back until it has started the next
// page's scores, so that the adders' products run during its softmax.
//
//   tensor cores   scores 1 | values 0  | scores 2 | values 1  | scores 3
//   scorer         issues   | softmax 1 | issues   | softmax 2 | issues
//
// The plan also puts two row tiles in a cluster, whose blocks share each load (stages.cuh).
#include "ring.cuh"
#include "roles.cuh"

using Shared = SharedWith<Ring>;

struct HoldBack {
  __device__ int operator()(Scorer<Shared, Problem> &scorer) const {
    int held = -1;
    while (scorer.pages) {
      scorer.start_scores();
      if (held >= 0) scorer.hand_over(held);
      scorer.finish_scores();
      scorer.hide_from(scorer.length);
      scorer.weigh();
      if (scorer.length < page_tokens) {
        clear_unused_values<scorer_threads>(scorer.page(), scorer.length);
      }
      held = scorer.leave_page();
    }
    return held;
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
  run_roles(shared, problem, loader, warp, HoldBack());
}
