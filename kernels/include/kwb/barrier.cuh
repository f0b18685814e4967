// Barriers: the numbered ones of a block, and mbarriers (sm_90), which also count bytes.
#pragma once

#include <kwb/shared.cuh>

namespace kwb {

// Waits until `threads` threads, in whole warps, have reached barrier `id` (1 to 15).
__device__ inline void named_barrier_sync(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Counts towards barrier `id` without waiting for it.
__device__ inline void named_barrier_arrive(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Lives in shared memory. A phase ends when all arrivals and all expected bytes have come.
class Mbarrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  // Arrives, and holds the phase open until copies have delivered `bytes` more.
  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  // Holds the open phase for `bytes` more, without arriving.
  __device__ void expect(int bytes) {
    asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }

  // Arrives at this barrier's twin in block `rank` of the cluster.
  __device__ void arrive_at(int rank) {
    asm volatile("{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
                 "  mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(address()),
                 "r"(rank)
                 : "memory");
  }

  // Waits for the end of the phase of this parity. On a fresh barrier, 1 passes and 0 blocks.
  __device__ void wait(int parity) {
    int ended;
    do {
      asm volatile("{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;"
                   "  selp.b32 %0, 1, 0, ended; }"
                   : "=r"(ended)
                   : "r"(address()), "r"(parity)
                   : "memory");
    } while (!ended);
  }

  // Whether that phase has ended. It never waits.
  __device__ bool has_ended(int parity) {
    int ended;
    asm volatile("{ .reg .pred ended; mbarrier.test_wait.parity.shared::cta.b64 ended, [%1], %2;"
                 "  selp.b32 %0, 1, 0, ended; }"
                 : "=r"(ended)
                 : "r"(address()), "r"(parity)
                 : "memory");
    return ended;
  }

  __device__ SharedAddress address() const {
    return shared_address(&state);
  }

 private:
  unsigned long long state;
};

// Follows the last `init`, before the barrier of the block or cluster that publishes them.
__device__ inline void fence_mbarrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

}  // namespace kwb
