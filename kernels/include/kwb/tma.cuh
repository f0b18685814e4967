// The tensor memory accelerator (sm_90): one thread copies a box between a tensor and shared
// memory. Coordinates are in elements, outermost first, as in the plan's `maps`. Beyond the
// tensor's edge loads give zeros, which count as bytes delivered, and stores are dropped.
#pragma once

#include <kwb/barrier.cuh>

namespace kwb {

// A kernel takes one as `const __grid_constant__ kwb::TensorMap`, and never copies it.
struct alignas(128) TensorMap {
  unsigned long long words[16];
};

// How soon L2 may drop the lines that a load brings in.
enum class Evict : unsigned long long {
  normal = 0x1000000000000000,
  first = 0x12F0000000000000,
  last = 0x14F0000000000000,
};

__device__ inline void tma_prefetch_map(const TensorMap &map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Credits the box's bytes to `barrier` as they land.
__device__ inline void tma_load(void *box, const TensorMap &map, Mbarrier &barrier, int row,
                                int column, Evict evict = Evict::normal) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%3, %4}], [%2], %5;" ::"r"(shared_address(box)),
      "l"(&map), "r"(barrier.address()), "r"(column), "r"(row), "l"((unsigned long long)evict)
      : "memory");
}

__device__ inline void tma_load(void *box, const TensorMap &map, Mbarrier &barrier, int plane,
                                int row, int column, Evict evict = Evict::normal) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(shared_address(box)),
      "l"(&map), "r"(barrier.address()), "r"(column), "r"(row), "r"(plane),
      "l"((unsigned long long)evict)
      : "memory");
}

// The same for maps of four and five dimensions, with the coordinates in braces.
template <int Rank>
__device__ void tma_load(void *box, const TensorMap &map, Mbarrier &barrier, const int (&at)[Rank],
                         Evict evict = Evict::normal) {
  static_assert(Rank == 4 || Rank == 5, "fewer coordinates are given one by one");
  if constexpr (Rank == 4) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(shared_address(box)),
        "l"(&map), "r"(barrier.address()), "r"(at[3]), "r"(at[2]), "r"(at[1]), "r"(at[0]),
        "l"((unsigned long long)evict)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%3, %4, %5, %6, %7}], [%2], %8;" ::"r"(shared_address(box)),
        "l"(&map), "r"(barrier.address()), "r"(at[4]), "r"(at[3]), "r"(at[2]), "r"(at[1]),
        "r"(at[0]), "l"((unsigned long long)evict)
        : "memory");
  }
}

// Asks L2 for a box, of a map of three or four dimensions. That is safe even while another kernel
// still writes the tensor, since L2 is where its writes go.
template <int Rank>
__device__ void tma_prefetch(const TensorMap &map, const int (&at)[Rank],
                             Evict evict = Evict::normal) {
  static_assert(Rank == 3 || Rank == 4);
  if constexpr (Rank == 3) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint"
                 " [%0, {%1, %2, %3}], %4;" ::"l"(&map),
                 "r"(at[2]), "r"(at[1]), "r"(at[0]), "l"((unsigned long long)evict)
                 : "memory");
  } else {
    asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global.L2::cache_hint"
                 " [%0, {%1, %2, %3, %4}], %5;" ::"l"(&map),
                 "r"(at[3]), "r"(at[2]), "r"(at[1]), "r"(at[0]), "l"((unsigned long long)evict)
                 : "memory");
  }
}

// A load that says that the box is in the caller's own block. On sm_120 the assembler makes a call
// of the loads above, since they might be for another block, and one instruction of this.
__device__ inline void tma_load_own(void *box, const TensorMap &map, Mbarrier &barrier, int plane,
                                    int row, int column) {
  asm volatile("cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(shared_address(box)),
               "l"(&map), "r"(barrier.address()), "r"(column), "r"(row), "r"(plane)
               : "memory");
}

// Reads the box once, and delivers it to the twins of `box` and `barrier` in each block whose
// rank's bit is set in `ranks`.
__device__ inline void tma_multicast(void *box, const TensorMap &map, Mbarrier &barrier,
                                     unsigned short ranks, int row, int column,
                                     Evict evict = Evict::normal) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               ".multicast::cluster.L2::cache_hint [%0], [%1, {%3, %4}], [%2], %5, %6;" ::"r"(
                   shared_address(box)),
               "l"(&map), "r"(barrier.address()), "r"(column), "r"(row), "h"(ranks),
               "l"((unsigned long long)evict)
               : "memory");
}

__device__ inline void tma_multicast(void *box, const TensorMap &map, Mbarrier &barrier,
                                     unsigned short ranks, int plane, int row, int column,
                                     Evict evict = Evict::normal) {
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
               ".multicast::cluster.L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6, %7;" ::"r"(
                   shared_address(box)),
               "l"(&map), "r"(barrier.address()), "r"(column), "r"(row), "r"(plane), "h"(ranks),
               "l"((unsigned long long)evict)
               : "memory");
}

// Through an im2col map of an NHWC tensor: a box of pixels, from the window whose corner is at
// (y, x) of `image` onwards. Each pixel is taken `down` and `across` from its window's corner.
__device__ inline void tma_load_im2col(void *box, const TensorMap &map, Mbarrier &barrier,
                                       int image, int y, int x, int channel, unsigned short down,
                                       unsigned short across) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(shared_address(box)),
               "l"(&map), "r"(barrier.address()), "r"(channel), "r"(x), "r"(y), "r"(image),
               "h"(across), "h"(down)
               : "memory");
}

// The box's writers call `fence_async_proxy` and meet at a barrier first.
__device__ inline void tma_store(const TensorMap &map, const void *box, int row, int column) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];" ::"l"(&map),
      "r"(shared_address(box)), "r"(column), "r"(row)
      : "memory");
}

__device__ inline void tma_store(const TensorMap &map, const void *box, int plane, int row,
                                 int column) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];" ::"l"(&map),
      "r"(shared_address(box)), "r"(column), "r"(row), "r"(plane)
      : "memory");
}

// Copies of contiguous `bytes`, a multiple of 16 and so aligned, need no map.
__device__ inline void bulk_load(void *to, const void *from, int bytes, Mbarrier &barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to)),
      "l"(from), "r"(bytes), "r"(barrier.address())
      : "memory");
}

__device__ inline void bulk_load(void *to, const void *from, int bytes, Mbarrier &barrier,
                                 Evict evict) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
               " [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(to)),
               "l"(from), "r"(bytes), "r"(barrier.address()), "l"((unsigned long long)evict)
               : "memory");
}

__device__ inline void bulk_store(void *to, const void *from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to),
               "r"(shared_address(from)), "r"(bytes)
               : "memory");
}

// Closes a group of this thread's stores.
__device__ inline void tma_store_commit() {
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but the newest `Pending` groups have read their boxes, which are then free.
template <int Pending>
__device__ inline void tma_store_wait() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace kwb
