// Shuffles, votes, barriers and special registers, with lanes together and apart.
#include "probe.cuh"

#define SPECIAL(name)                                      \
  asm volatile("mov.u32 %0, %%" name ";" : "=r"(special)); \
  p.put(special)

__device__ void shuffles(Probe &p) {
  for (int width = 4; width <= 32; width *= 2) {
    p.put(__shfl_sync(~0u, p.draw(), p.draw(), width));
    p.put(__shfl_up_sync(~0u, p.draw(), p.draw() % 9, width));
    p.put(__shfl_down_sync(~0u, p.draw(), p.draw() % 9, width));
    p.put(__shfl_xor_sync(~0u, p.draw(), p.draw() % 32, width));
  }
  p.put(__shfl_xor_sync(threadIdx.x & 16 ? 0xFFFF0000 : 0xFFFF, p.draw(), 5));
  unsigned value = p.draw();
  if (threadIdx.x % 2) {
    value = __shfl_xor_sync(~0u, value * 3, 1) + 1;
  } else {
    value = __shfl_xor_sync(~0u, value ^ 7, 3) * 5;
  }
  p.put(value);
}

__device__ void votes(Probe &p) {
  p.put(__ballot_sync(~0u, p.draw() & 1));
  p.put(__all_sync(~0u, p.draw() % 40));
  p.put(__any_sync(~0u, p.draw() % 40 == 0));
  p.put(__uni_sync(~0u, p.draw() % 40));
  const unsigned group = __match_any_sync(~0u, p.draw() % 5);
  p.put(group);
  p.put(__match_any_sync(~0u, (unsigned long long)(p.draw() % 3) << 40));
  int same;
  p.put(__match_all_sync(~0u, p.draw() % 60 == 0, &same) + same);
  p.put(__reduce_add_sync(group, p.draw()));
  p.put(__reduce_min_sync(~0u, (int)p.draw()));
  p.put(__reduce_max_sync(~0u, p.draw()));
  p.put(__reduce_xor_sync(~0u, p.draw()));
  p.put(__reduce_and_sync(group, p.draw()));
  p.put(__reduce_or_sync(group, p.draw()));
  unsigned elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  p.put(__popc(__ballot_sync(~0u, elected)));
}

__device__ void barriers(Probe &p) {
  __shared__ unsigned passed[64];
  p.put(__syncthreads_count(p.draw() & 1));
  p.put(__syncthreads_and(p.draw() % 400));
  p.put(__syncthreads_or(p.draw() % 400 == 0));
  unsigned value = p.draw();
  if (threadIdx.x < 64) {
    passed[threadIdx.x] = value;
    asm volatile("bar.arrive 3, 128;" ::: "memory");
  } else if (threadIdx.x < 128) {
    asm volatile("bar.sync 3, 128;" ::: "memory");
    value = passed[127 - threadIdx.x];
  }
  p.put(value);
}

__device__ void carries(Probe &p) {
  unsigned a = p.draw(), b = p.draw(), c = p.draw();
  asm("add.cc.u32 %0, %0, %1; addc.cc.u32 %1, %1, %2; addc.u32 %2, %2, 0;"
      : "+r"(a), "+r"(b), "+r"(c));
  asm("sub.cc.u32 %0, %0, %1; subc.cc.u32 %1, %1, %2; subc.u32 %2, %2, 0;"
      : "+r"(a), "+r"(b), "+r"(c));
  asm("mad.lo.cc.u32 %0, %1, %2, %0; madc.hi.cc.u32 %1, %0, %2, %1; addc.u32 %2, %2, 0;"
      : "+r"(a), "+r"(b), "+r"(c));
  p.put(a), p.put(b), p.put(c);
}

extern "C" __global__ void probe(const unsigned *x, unsigned *out) {
  Probe p{x, out};
  shuffles(p);
  votes(p);
  barriers(p);
  carries(p);
  unsigned special;
  SPECIAL("laneid");
  SPECIAL("lanemask_lt");
  SPECIAL("lanemask_le");
  SPECIAL("lanemask_gt");
  SPECIAL("lanemask_ge");
  SPECIAL("lanemask_eq");
  SPECIAL("nctaid.x");
  SPECIAL("clusterid.x");
  SPECIAL("cluster_ctarank");
  SPECIAL("cluster_nctarank");
  SPECIAL("dynamic_smem_size");
  if (threadIdx.x % 64 > 40) return;
  p.put(__syncthreads_count(1));
  p.put(__ballot_sync(~0u, 1));
}
