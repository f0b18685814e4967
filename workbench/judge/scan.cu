// The judge's kernels: elements.h over whole tensors. Their order is that of ScanKernel in scan.c.
#include "judge/elements.h"

#define EACH_INDEX(i, count)                                                \
  for (Index i = blockIdx.x * (Index)blockDim.x + threadIdx.x; i < (count); \
       i += (Index)gridDim.x * blockDim.x)

// One atomic per warp and field, and only where there is something to add.
__device__ void merge(const Counts &counts, Tally *tally) {
  const Bits *mine = &counts.wrong;
  Bits *total = &tally->counts.wrong;
#pragma unroll
  for (int field = 0; field < TALLY_FIELDS; field++) {
    Bits value = mine[field];
    if (!__any_sync(~0u, value != 0)) continue;
    for (int lanes = 16; lanes > 0; lanes /= 2) {
      const Bits other = __shfl_xor_sync(~0u, value, lanes);
      value = field < TALLY_SUMS ? value + other : max(value, other);
    }
    if (threadIdx.x % 32 != 0) continue;
    if (field < TALLY_SUMS) atomicAdd(total + field, value);
    if (field >= TALLY_SUMS && value > total[field]) atomicMax(total + field, value);
  }
}

// A thread takes two neighbours, since sub-byte elements share a byte.
extern "C" __global__ void fill(const __grid_constant__ Fill task) {
  EACH_INDEX(pair, (task.count + 1) / 2) {
    fill_element(&task, 2 * pair);
    if (2 * pair + 1 < task.count) fill_element(&task, 2 * pair + 1);
  }
}

extern "C" __global__ void compare(const __grid_constant__ Compare task) {
  Counts counts = {};
  EACH_INDEX(index, task.geometry.elements) compare_element(&task, index, &counts);
  merge(counts, task.tally);
}

extern "C" __global__ void erase(const __grid_constant__ Compare task) {
  EACH_INDEX(index, task.geometry.elements) erase_element(&task, index);
}

extern "C" __global__ void match(const __grid_constant__ Match task) {
  Counts counts = {};
  EACH_INDEX(word, (task.bytes + 7) / 8) match_word(&task, word, &counts);
  merge(counts, task.tally);
}

extern "C" __global__ void touch(const __grid_constant__ Touch task) {
  EACH_INDEX(index, task.bytes / 16) {
    asm volatile("{ .reg .b32 a, b, c, d; ld.volatile.global.v4.b32 {a, b, c, d}, [%0]; }" ::"l"(
        (const uint4 *)task.data + index));
  }
}

extern "C" __global__ void copy(const __grid_constant__ Copy task) {
  EACH_INDEX(index, task.bytes / 16)((uint4 *)task.to)[index] = ((const uint4 *)task.from)[index];
}
