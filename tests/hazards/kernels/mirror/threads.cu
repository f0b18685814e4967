// Hazards of ordinary threads.
#include "hazard.cuh"

__device__ void stray(const float *x, float *y, float *tile, float *spare, int *flags) {
  extern __shared__ float dynamic[];
  const int t = threadIdx.x;
  volatile float local[4] = {};
  if constexpr (HAS(past_shared)) tile[t + 1] = 0;                          // at: past_shared
  if constexpr (HAS(past_dynamic)) dynamic[t] = x[t];                       // at: past_dynamic
  if constexpr (HAS(past_local)) local[t * 64] = 1;                         // at: past_local
  if constexpr (HAS(null_pointer)) *(float *)(size_t)flags[1] = 0;          // at: null_pointer
  if constexpr (HAS(misaligned_vector)) *(float4 *)&spare[4 * t + 2] = {};  // at: misaligned_vector
  // The judge's own memory lies somewhere in the windows beside the tensors.
  if constexpr (HAS(peeks)) y[t] = *(const float *)((const char *)x - (1LL << 40));  // at: peeks
}

// What the compiler makes of three loads from an aligned array.
__device__ float sum_of_three() {
  __shared__ alignas(16) float three[3];
  if (threadIdx.x < 3) three[threadIdx.x] = 0;
  __syncthreads();
  const unsigned address = __cvta_generic_to_shared(three);
  float4 v;
  PTX("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"  // at: uses_padding
      : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
      : "r"(address));
  return v.x + v.y + v.z + (HAS(uses_padding) ? v.w : 0);
}

__device__ void stall(float *y, volatile int *flags) {
  const int t = threadIdx.x;
  if constexpr (HAS(barrier_count)) PTX("bar.sync 1, 160;" ::);  // at: barrier_count
  if constexpr (HAS(split_warp)) {
    if (t % 32 < 16) __syncwarp();  // at: split_warp
    __syncthreads();
  }
  if constexpr (HAS(endless)) {
    for (unsigned i = 1; i; i += 2) PTX("" : "+r"(i) :);  // at: endless
  }
  if constexpr (HAS(waits_for_last_block)) {
    if (blockIdx.x == gridDim.x - 1) flags[0] = 1;
    while (!flags[0]) continue;  // at: waits_for_last_block
  }
  if constexpr (HAS(spin_lock)) {
    while (atomicCAS((int *)flags, 0, 1)) continue;
    atomicExch((int *)flags, 0);
  }
}

extern "C" __global__ void mirror(const float *x, float *y, int *flags) {
  __shared__ float tile[128], spare[520];
  const int t = threadIdx.x, row = blockIdx.x * 128;
  if constexpr (HAS(waits_for_previous)) PTX("griddepcontrol.wait;" ::);
  if constexpr (HAS(unknown_instruction)) PTX("pmevent 1;" ::);  // at: unknown_instruction
  if (HAS(prints) && row + t == 5)
    printf("%5.2f|%-4d|%s|%llx|%c|%%\n", 1.5, -t, "text", 1LL << 40, 'z');
  if (HAS(announces) && t % 32 == 0) printf("%d.%d\n", blockIdx.x, t / 32);
  stall(y, flags);
  const float value = x[row + t];                  // at: early_access
  if (!HAS(unwritten) || t != 9) tile[t] = value;  // at: no_barrier
  if constexpr (HAS(same_value)) spare[0] = 1;
  if constexpr (HAS(two_writers)) spare[t % 32] = t;  // at: two_writers
  if constexpr (HAS(no_barrier)) __syncwarp();
  if constexpr (!HAS(no_barrier)) __syncthreads();
  float result = tile[127 - t];  // at: unwritten reuses_early
  if constexpr (HAS(discards_unwritten) || HAS(wrong_beside_unwritten))
    result += 0 * *(volatile int *)&spare[t];
  if constexpr (HAS(widened_load) || HAS(uses_padding)) result += sum_of_three();
  if constexpr (HAS(reuses_early)) *(volatile float *)&tile[t] = 7;  // at: reuses_early
  if constexpr (HAS(no_syncwarp) || HAS(with_syncwarp)) {
    spare[t] = result;
    if constexpr (HAS(with_syncwarp)) __syncwarp();
    result = __shfl_xor_sync(~0u, spare[t ^ 1], 1);  // at: no_syncwarp
  }
  if constexpr (HAS(walks_while_polling)) {
    for (int i = 0; i < 100000; i++) result += *(volatile int *)flags * x[i % 128];
  }
  y[row + t] = HAS(wrong_beside_unwritten) ? 2 * result : result;
  __syncthreads();
  stray(x, y, tile, spare, flags);
  __syncthreads();
  if (flags[2]) y[t] = tile[t] + spare[t];  // keeps the compiler from dropping the stores
}
