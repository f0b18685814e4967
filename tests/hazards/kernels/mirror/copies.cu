// Hazards of asynchronous work. A row comes in by cp.async or by a bulk copy, and leaves by one.
#include "hazard.cuh"

__shared__ alignas(1024) float tile[512];
__shared__ alignas(16) float reversed[128];
__shared__ unsigned long long full;

__device__ void copy_by_threads(const float *row) {
  PTX("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(
          shared_address(&tile[threadIdx.x])),
      "l"(row + threadIdx.x));
  if constexpr (HAS(waits_for_too_few)) PTX("cp.async.wait_group 1;" ::);
  if constexpr (HAS(waits_for_copies)) PTX("cp.async.wait_group 0;" ::);
  __syncthreads();
}

__device__ void wait_phase(unsigned barrier, int parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::
          "r"(barrier),
      "r"(parity));  // at: expects_too_much init_unpublished
}

__device__ void copy_in_bulk(const float *row) {
  const unsigned barrier = shared_address(&full);
  const int expected = HAS(expects_too_much) ? 1024 : HAS(expects_too_little) ? 256 : 512;
  if (threadIdx.x == 0) PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
  if constexpr (!HAS(init_unpublished)) __syncthreads();
  if (threadIdx.x == 0) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(expected));
    for (int half = 0; half < 128; half += 64) {
      PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, "
          "[%2];" ::"r"(shared_address(tile + half)),
          "l"(row + half), "r"(barrier));
    }
    __syncwarp(1);
  }
  if constexpr (HAS(barrier_is_no_wait)) __syncthreads();
  if constexpr (!HAS(barrier_is_no_wait)) wait_phase(barrier, 0);
}

// Multiplies the tile by itself, and throws the sums away.
__device__ void multiply(int *flags) {
  for (int i = 128 + threadIdx.x; i < 512; i += 128) tile[i] = 0;
  if constexpr (!HAS(product_unfenced)) PTX("fence.proxy.async;" ::);
  __syncthreads();
  const unsigned long long operand = 16ULL << 32 | 8 << 16 | (shared_address(tile) & 0x3FFFF) >> 4;
  float d[4];
  PTX("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, "
      "%3}, %4, %4, 0, 1, 1, 0, 0;"  // at: product_unfenced
      "wgmma.commit_group.sync.aligned;"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "l"(operand));
  if constexpr (HAS(uses_sums_early)) flags[3] = d[0] > 0 && flags[2];  // at: uses_sums_early
  if constexpr (HAS(overwrites_operand)) tile[256 + threadIdx.x] = 1;   // at: overwrites_operand
  PTX("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) :);
  if (flags[2]) flags[3] = d[0] + d[1] + d[2] + d[3];
}

__device__ void greet_neighbour() {
  __shared__ int greeting;
  PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
  if (threadIdx.x == 0 && blockIdx.x % 2 == HAS(outlives_neighbour)) {
    PTX("{ .reg .u32 a; mapa.shared::cluster.u32 a, %0, %1; st.shared::cluster.u32 [a], 1; }" ::"r"(
            shared_address(&greeting)),
        "r"(~blockIdx.x & 1));  // at: leaves_early outlives_neighbour
  }
  if constexpr (!HAS(leaves_early) && !HAS(outlives_neighbour))
    PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::);
}

extern "C" __global__ void mirror(const float *x, float *y, int *flags) {
  const int t = threadIdx.x, row = blockIdx.x * 128;
  if constexpr (HAS(waits_for_copies) || HAS(waits_for_too_few)) {
    copy_by_threads(x + row);
  } else {
    copy_in_bulk(x + row);
  }
  reversed[t] = tile[127 - t];  // at: waits_for_too_few barrier_is_no_wait expects_too_little
  if constexpr (!HAS(store_unfenced)) PTX("fence.proxy.async;" ::);
  __syncthreads();
  if (t == 0) {
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512; "
        "cp.async.bulk.commit_group;" ::"l"(y + row),
        "r"(shared_address(reversed)));  // at: store_unfenced
    if constexpr (HAS(reads_back)) PTX("cp.async.bulk.wait_group 0;" ::);
    if constexpr (!HAS(store_unawaited)) PTX("cp.async.bulk.wait_group.read 0;" ::);
  }
  __syncthreads();
  *(volatile float *)&reversed[t] = 9;  // at: store_unawaited
  if constexpr (HAS(reads_back) || HAS(reads_back_early)) {
    if (*(volatile float *)&y[row + t] != tile[127 - t]) __trap();  // at: reads_back_early
  }
  multiply(flags);
  greet_neighbour();
}
