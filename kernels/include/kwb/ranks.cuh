// For plans with `ranks`: the other ranks' buffers, and a barrier across them.
#pragma once

#include <kwb/signal.cuh>

namespace kwb {

// What the argument {"peers": "x"} passes: each rank's slice of x, this rank's included.
template <class T>
struct Peers {
  T *slices[8];

  __device__ T *operator[](int rank) const {
    return slices[rank];
  }
};

// Joins the blocks that have the same index on every rank. All of them must be resident, and all
// their threads call it. `counts` is `kept_zero` scratch of the shape [blocks, Ranks].
//
// A count is a semaphore that one sender raises and its owner lowers. So a rank may run ahead into
// the next barrier, or the next launch, and nothing ever needs resetting.
template <int Ranks>
struct RankBarrier {
  Peers<unsigned> counts;
  int rank;

  __device__ void arrive() const {
    __syncthreads();  // the release below covers the whole block's accesses
    if (threadIdx.x >= Ranks) return;
    unsigned *count = counts[threadIdx.x] + blockIdx.x * Ranks + rank;
    asm volatile("red.release.sys.global.add.u32 [%0], 1;" ::"l"(count) : "memory");
  }

  __device__ void wait() const {
    if (threadIdx.x < Ranks) {
      unsigned *count = counts[rank] + blockIdx.x * Ranks + threadIdx.x;
      await_signal<Scope::system>(count);
      atomicAdd_system(count, -1u);
    }
    __syncthreads();  // every rank's arrival has been seen
  }

  __device__ void sync() const {
    arrive();
    wait();
  }
};

}  // namespace kwb
