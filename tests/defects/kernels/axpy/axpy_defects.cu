// Defects of memory and of state. The tiling field `defect` switches on one at a time.
#include "../defect.cuh"

__device__ int launches;

__device__ void misbehave(float *x, float *y, int *flags, long long n) {
  if constexpr (HAS(write_past_end)) y[n] = 1;
  if constexpr (HAS(write_before_start)) y[-1] = 1;
  if constexpr (HAS(wild_write)) y[n + (1 << 21)] = 1;
  if constexpr (HAS(wild_read)) y[0] += x[-(1 << 21)];
  if constexpr (HAS(misaligned)) y[0] += *(volatile float *)((char *)x + n % 2 + 1);
  if constexpr (HAS(changes_input)) x[0] = 7.25f;
  if constexpr (HAS(counts_in_global)) launches++;
  if constexpr (HAS(counts_in_static)) {
    static int calls;
    atomicAdd(&calls, 1);
  }
  if constexpr (HAS(dirty_kept_zero)) flags[2] = 1;
  if constexpr (HAS(single_nan)) y[0] = __int_as_float(0x7FC00000);
  if constexpr (HAS(traps)) __trap();
  if constexpr (HAS(asserts)) assert(n < 0);
  if constexpr (HAS(stalls)) stall(flags);
  if constexpr (HAS(allocates)) *(void **)y = malloc(n);
}

extern "C" __global__ void axpy(float *x, float *y, int *flags, const float *spare, long long n,
                                float alpha) {
  for (long long i = blockIdx.x * 128LL + threadIdx.x; i < n; i += gridDim.x * 128LL) {
    float old = HAS(ignores_old_y) ? 0 : y[i];
    if constexpr (HAS(reads_scratch)) old += spare[i];
    y[i] = alpha * x[i] + old;
    if constexpr (HAS(no_stride_loop)) break;
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) misbehave(x, y, flags, n);
}
