// Clusters (sm_90): blocks that run together and can reach one another's shared memory.
// A block must not exit while another may still touch its shared memory.
#pragma once

#include <kwb/barrier.cuh>

namespace kwb {

__device__ inline int cluster_rank() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// The two halves of the cluster's barrier. Whole warps call each.
__device__ inline void cluster_arrive() {
  asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
}

// Orders no memory: enough after `fence_mbarrier_init`, and sooner done.
__device__ inline void cluster_arrive_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

__device__ inline void cluster_wait() {
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

__device__ inline void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

// The same place in the shared memory of block `rank`.
__device__ inline SharedAddress cluster_address(SharedAddress local, int rank) {
  SharedAddress remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(rank));
  return remote;
}

// Reads the twin of `place` in block `rank`.
__device__ inline float2 cluster_load(const float2 *place, int rank) {
  float2 value;
  asm volatile("ld.shared::cluster.v2.f32 {%0, %1}, [%2];"
               : "=f"(value.x), "=f"(value.y)
               : "r"(cluster_address(shared_address(place), rank))
               : "memory");
  return value;
}

// Stores to the twin of `place` in block `rank`, and credits 16 bytes to the twin of `barrier`.
__device__ inline void cluster_send(float4 *place, float4 value, Mbarrier &barrier, int rank) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32"
               " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(cluster_address(shared_address(place), rank)),
               "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w),
               "r"(cluster_address(barrier.address(), rank))
               : "memory");
}

}  // namespace kwb
