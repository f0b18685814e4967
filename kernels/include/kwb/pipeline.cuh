// A ring of shared-memory stages that one thread fills by TMA and consumer warps drain (sm_90).
#pragma once

#include <kwb/barrier.cuh>

namespace kwb {

// A place in the ring. Producer and consumers each keep their own, and carry it from tile to tile.
template <int Stages>
struct PipelineCursor {
  int stage = 0;
  int parity = 0;

  __device__ void advance() {
    if (++stage < Stages) return;
    stage = 0;
    parity ^= 1;
  }

  __device__ void skip(int steps) {
    const unsigned ahead = stage + steps;
    stage = ahead % Stages;
    parity ^= ahead / Stages % 2;
  }
};

// Lives in shared memory. The `Blocks` of a cluster that multicast to one another refill a stage
// only when all have released it, so all must take the same number of steps.
template <int Stages, int Blocks = 1>
class Pipeline {
 public:
  using Cursor = PipelineCursor<Stages>;

  // By one thread. A barrier of the block, or of the cluster if `Blocks` > 1, must follow.
  __device__ void init(int consumer_warps) {
    for (int stage = 0; stage < Stages; stage++) {
      full[stage].init(1);
      empty[stage].init(consumer_warps * Blocks);
    }
    fence_mbarrier_init();
  }

  // Producer: waits until the stage is free, and returns the barrier for its loads. `bytes` is all
  // that lands in this block, whichever block asks for it.
  __device__ Mbarrier &acquire(Cursor at, int bytes) {
    empty[at.stage].wait(at.parity ^ 1);
    full[at.stage].arrive_expecting(bytes);
    return full[at.stage];
  }

  // Producer: the barrier of a stage that it has acquired, for loads that it starts later.
  __device__ Mbarrier &barrier(int stage) {
    return full[stage];
  }

  // Producer of many threads: waits until the stage is free, and returns its barrier. One of them
  // then tells that barrier what to expect from TMA, or fills the stage otherwise and publishes it.
  __device__ Mbarrier &reserve(Cursor at) {
    empty[at.stage].wait(at.parity ^ 1);
    return full[at.stage];
  }

  // By one thread, once it knows that all writes to a reserved stage are done.
  __device__ void publish(int stage) {
    static_assert(Blocks == 1, "only TMA fills the stages of other blocks");
    full[stage].arrive();
  }

  // Producer, at its end: keeps the block alive until no other will signal it.
  __device__ void drain(Cursor at) {
    if constexpr (Blocks > 1) {
      for (int i = 0; i < Stages; i++, at.advance()) empty[at.stage].wait(at.parity ^ 1);
    }
  }

  // Consumer: waits until the stage's bytes have landed.
  __device__ void wait(Cursor at) {
    full[at.stage].wait(at.parity);
  }

  // Each consumer warp, as a whole, once it has finished reading the stage. The `Blocks` have
  // consecutive ranks from `first_rank`.
  __device__ void release(int stage, int first_rank = 0) {
    const int lane = threadIdx.x % 32;
    if constexpr (Blocks > 1) {
      if (lane < Blocks) empty[stage].arrive_at(first_rank + lane);
    } else {
      if (lane == 0) empty[stage].arrive();
    }
  }

 private:
  Mbarrier full[Stages];
  Mbarrier empty[Stages];
};

}  // namespace kwb
