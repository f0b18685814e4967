// The ring of mla_paged_v3 and _v4: the parts of split.cuh, and whole pages.
#pragma once

#include "page.cuh"
#include "stages.cuh"

using Ring = PageRing<Part>;

struct Loader : PageLoader<Ring> {
  // By the planner, which fills the ring for the first time.
  __device__ void start(const Problem &problem, const Part &part) const {
    ring.start_planning(part);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) load(stage, ring.plan_step(problem));
  }

  // By the planner, before it releases the stage.
  __device__ void order(int stage, Source source) const {
    ring.sources[stage] = source;
  }

  __device__ void load_ordered(int stage) const {
    load(stage, ring.sources[stage]);
  }

  // For a loader that is a single thread.
  __device__ void refill(Cursor at) const {
    ring.empty[at.stage].wait(at.parity);
    load_ordered(at.stage);
  }
};
