// Reductions over a cluster (sm_90): each block sends a few words to all blocks, which all combine
// them in the same order, and so get the same bits.
#pragma once

#include <kwb/cluster.cuh>

namespace kwb {

// For one round of four floats. It lives in shared memory, and needs no barrier of the block. All
// threads of a one-dimensional block call both functions, and hide the wait with work in between.
template <int Blocks>
class ClusterGather {
  static_assert(Blocks >= 1 && Blocks <= 16, "a cluster has at most 16 blocks");

 public:
  __device__ void open() {
    if (threadIdx.x == 0) {
      landed.init(1);
      landed.arrive_expecting(sizeof inbox);
      fence_mbarrier_init();
    }
    __syncwarp();
    cluster_arrive_relaxed();
  }

  // Each thread brings the block's message, and gets every block's, by rank. A block gets all that
  // is sent to it before it goes on, so it may then exit.
  __device__ const float4 *gather(float4 message) {
    cluster_wait();  // every block's barrier is ready
    if (threadIdx.x < Blocks) cluster_send(&inbox[cluster_rank()], message, landed, threadIdx.x);
    landed.wait(0);
    return inbox;
  }

 private:
  Mbarrier landed;
  float4 inbox[Blocks];
};

// For round after round. Each thread of a one-dimensional block has one, and all of them call
// everything. With one block it is a barrier and a buffer, and runs on any GPU.
template <int Blocks, int Words>
class ClusterExchange {
  static_assert(Blocks >= 1 && Blocks <= 16, "a cluster has at most 16 blocks");
  static_assert(Words % 4 == 0, "words are sent 16 bytes at a time");

 public:
  using Message = unsigned[Words];

  // Lives in shared memory. Rounds take the two halves in turn. A block can be only one round ahead
  // of another, since it needs that one's message to go on.
  struct alignas(16) Memory {
    Message outbox[2];
    Message inbox[2][Blocks];
    Mbarrier landed[2];
  };

  __device__ explicit ClusterExchange(Memory &memory) : memory(memory) {
    if constexpr (Blocks > 1) {
      if (threadIdx.x == 0) {
        for (Mbarrier &barrier : memory.landed) barrier.init(1);
        fence_mbarrier_init();
      }
      __syncwarp();
      cluster_arrive_relaxed();
    }
  }

  // Where the block's threads write what the next `gather` sends.
  __device__ Message &outbox() {
    return memory.outbox[round % 2];
  }

  // Sends the first `Count` words, and returns every block's, by rank. They can be read until the
  // next call. A block gets all that is sent to it before it goes on, so it may then exit.
  template <int Count = Words>
  __device__ const Message *gather() {
    static_assert(Count % 4 == 0 && Count <= Words);
    const int half = round % 2;
    __syncthreads();  // the outbox is written, and the last round's messages have been read
    if constexpr (Blocks > 1) {
      if (round == 0) cluster_wait();  // every block's barriers are ready
      Mbarrier &landed = memory.landed[half];
      const float4 *from = reinterpret_cast<const float4 *>(memory.outbox[half]);
      float4 *to = reinterpret_cast<float4 *>(memory.inbox[half][cluster_rank()]);
      constexpr unsigned quads = Count / 4;
      if (threadIdx.x == 0) landed.arrive_expecting(Blocks * Count * sizeof(unsigned));
      for (unsigned i = threadIdx.x; i < Blocks * quads; i += blockDim.x) {
        cluster_send(to + i % quads, from[i % quads], landed, i / quads);
      }
      landed.wait(round / 2 % 2);
    }
    round++;
    return Blocks > 1 ? memory.inbox[half] : &memory.outbox[half];
  }

 private:
  Memory &memory;
  unsigned round = 0;
};

}  // namespace kwb
