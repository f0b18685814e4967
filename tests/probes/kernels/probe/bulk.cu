// TMA, bulk copies, mbarriers and distributed shared memory, in clusters of two blocks.
#include "probe.cuh"

struct alignas(128) Map {
  char bytes[128];
};

#define GRID_MAP const __grid_constant__ Map
#define SIGNAL ".mbarrier::complete_tx::bytes"

__shared__ alignas(1024) unsigned box[512];
__shared__ unsigned long long barrier;

__device__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__device__ unsigned in_other_block(const void *pointer) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(pointer)), "r"(~blockIdx.x & 1));
  return address;
}

__device__ void fill_box(Probe &p, unsigned kept) {
  for (int i = threadIdx.x; i < 512; i += blockDim.x) box[i] = p.draw() & kept;
  asm volatile("fence.proxy.async;" ::: "memory");
  cluster_sync();
}

// Thread 0 of each block starts a copy, after which each block gets `bytes`.
template <typename Copy>
__device__ void receive(Probe &p, int &phase, unsigned bytes, Copy copy) {
  const unsigned signal = shared_address(&barrier);
  fill_box(p, 0xFF);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes));
    copy(shared_address(box), signal);
  }
  // A wrong count of bytes should spoil a row, and not hang the GPU.
  unsigned done = 0;
  for (const long long start = clock64(); !done && clock64() - start < 20'000'000;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(signal), "r"(phase & 1)
        : "memory");
  }
  phase++;
  p.put_shared(box, sizeof box);
  cluster_sync();
}

__device__ void load_2d(Probe &p, int &phase, const Map &map, unsigned bytes, int x, int y,
                        int skip = 0) {
  receive(p, phase, bytes, [&](unsigned to, unsigned signal) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global" SIGNAL
                 " [%0], [%1, {%3, %4}], [%2];" ::"r"(to + skip),
                 "l"(&map), "r"(signal), "r"(x), "r"(y)
                 : "memory");
  });
}

__device__ void loads(Probe &p, int &phase, const Map &cube, const Map &image, const Map &plain) {
  receive(p, phase, 2 * 3 * 64, [&](unsigned to, unsigned signal) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global" SIGNAL
                 " [%0], [%1, {8, 6, 1}], [%2];" ::"r"(to),
                 "l"(&cube), "r"(signal)
                 : "memory");
  });
  receive(p, phase, 32 * 64, [&](unsigned to, unsigned signal) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col" SIGNAL
                 " [%0], [%1, {8, 1, 3, %3}], [%2], {%4, %5};" ::"r"(to),
                 "l"(&image), "r"(signal), "r"(blockIdx.x), "h"(short(2)),
                 "h"(short(blockIdx.x % 2))
                 : "memory");
  });
  receive(p, phase, 2 * 5 * 48, [&](unsigned to, unsigned signal) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global" SIGNAL
        ".multicast::cluster [%0], [%1, {4, %3}], [%2], %4;" ::"r"(to + blockIdx.x % 2 * 256),
        "l"(&plain), "r"(signal), "r"(blockIdx.x), "h"(short(3))
        : "memory");
  });
  receive(p, phase, 80, [&](unsigned to, unsigned signal) {
    asm volatile("cp.async.bulk.shared::cluster.global" SIGNAL
                 " [%0], [%1], 80, [%2];" ::"r"(to + 16),
                 "l"(p.x + 4 * blockIdx.x), "r"(signal)
                 : "memory");
  });
  receive(p, phase, 64 + 8, [&](unsigned to, unsigned) {
    asm volatile("cp.async.bulk.shared::cluster.shared::cta" SIGNAL
                 " [%0], [%1], 64, [%2];" ::"r"(in_other_block(box + 64)),
                 "r"(to), "r"(in_other_block(&barrier))
                 : "memory");
    asm volatile("st.async.weak.shared::cluster" SIGNAL
                 ".v2.u32 [%0], {%1, 7}, [%2];" ::"r"(in_other_block(box + 200)),
                 "r"(blockIdx.x), "r"(in_other_block(&barrier))
                 : "memory");
  });
}

__device__ void stores(Probe &p, const Map &corner) {
  fill_box(p, ~0u);
  unsigned remote;
  asm volatile("ld.shared::cluster.u32 %0, [%1];"
               : "=r"(remote)
               : "r"(in_other_block(box + threadIdx.x)));
  p.put(remote);
  if (threadIdx.x == 0) {
    const unsigned from = shared_address(box);
    unsigned *own = p.out + 110 * 1024 + blockIdx.x * 256;
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {8, %2}], [%1];" ::"l"(&corner),
        "r"(from), "r"(blockIdx.x * 8));
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 512;" ::"l"(own),
                 "r"(from));
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    asm volatile(
        "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {0, %2}], [%1];" ::
            "l"(&corner),
        "r"(from), "r"(blockIdx.x * 8));
    asm volatile(
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.max.s32 [%0], [%1], 256;" ::"l"(own),
        "r"(from + 512));
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
  cluster_sync();
}

extern "C" __global__ void probe(const unsigned *x, unsigned *out, GRID_MAP plain, GRID_MAP by_32,
                                 GRID_MAP by_64, GRID_MAP by_128, GRID_MAP narrow, GRID_MAP cube,
                                 GRID_MAP image, GRID_MAP corner) {
  Probe p{x, out};
  int phase = 0;
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(&barrier)));
  load_2d(p, phase, plain, 5 * 48, -4, -2);
  load_2d(p, phase, plain, 5 * 48, 248, 253);
  load_2d(p, phase, by_32, 16 * 32, 4, 3);
  load_2d(p, phase, by_64, 16 * 64, 244, 9);
  load_2d(p, phase, by_128, 16 * 128, 8, 250);
  load_2d(p, phase, by_64, 16 * 64, 0, 0, 128);
  load_2d(p, phase, narrow, 8 * 64, 0, 1);
  loads(p, phase, cube, image, plain);
  stores(p, corner);
}
