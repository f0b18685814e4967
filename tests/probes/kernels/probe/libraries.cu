// CUB, cooperative groups and libcu++, in a cooperative grid.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "probe.cuh"

namespace cg = cooperative_groups;

__device__ void blocks(Probe &p) {
  using Reduce = cub::BlockReduce<unsigned, 256>;
  using Scan = cub::BlockScan<unsigned, 256>;
  using Sort = cub::BlockRadixSort<unsigned, 256, 2>;
  using Load = cub::BlockLoad<unsigned, 256, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  __shared__ union {
    Reduce::TempStorage reduce;
    Scan::TempStorage scan;
    Sort::TempStorage sort;
    Load::TempStorage load;
  } storage;
  unsigned value = Reduce(storage.reduce).Sum(p.draw(), 200);
  p.put(threadIdx.x ? 0 : value);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(p.draw(), value);
  p.put(value);
  __syncthreads();
  unsigned keys[2];
  Load(storage.load).Load(p.x + blockIdx.x * 512, keys, 500, 0);
  __syncthreads();
  Sort(storage.sort).Sort(keys);
  p.put(keys[0]), p.put(keys[1]);
}

__device__ void groups(Probe &p) {
  const auto block = cg::this_thread_block();
  p.put(cg::reduce(cg::tiled_partition<8>(block), p.draw(), cg::plus<unsigned>()));
  p.put(cg::inclusive_scan(cg::tiled_partition<32>(block), p.draw()));
  p.put(cg::reduce(cg::tiled_partition<128>(block), p.draw(), cg::greater<unsigned>()));
  const auto labeled = cg::labeled_partition(cg::tiled_partition<32>(block), p.draw() % 3);
  p.put(labeled.shfl(p.draw(), 0) + labeled.size());
  cg::this_grid().sync();
  p.put(p.out[(p.row - 1) * 1024 + 1023 - Probe::column()]);
}

__device__ void standard(Probe &p) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ alignas(Barrier) char room[sizeof(Barrier)];
  __shared__ alignas(16) unsigned staged[256];
  __shared__ unsigned flag, message;
  Barrier &barrier = *(Barrier *)room;
  if (threadIdx.x == 0) init(&barrier, blockDim.x), flag = 0;
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), staged, p.x, cuda::aligned_size_t<16>(1024), barrier);
  barrier.arrive_and_wait();
  p.put(staged[255 - threadIdx.x]);
  barrier.arrive_and_wait();

  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(&staged[threadIdx.x], p.x + 999 + threadIdx.x, sizeof(unsigned), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  p.put(staged[threadIdx.x]);

  cuda::atomic_ref<unsigned, cuda::thread_scope_block> ready(flag);
  const unsigned drawn = p.draw();
  if (threadIdx.x == 255) {
    message = drawn;
    ready.store(1, cuda::memory_order_release);
  }
  while (!ready.load(cuda::memory_order_acquire)) {
  }
  p.put(message);
}

extern "C" __global__ void __launch_bounds__(256) probe(const unsigned *x, unsigned *out) {
  Probe p{x, out};
  blocks(p);
  groups(p);
  standard(p);
}
