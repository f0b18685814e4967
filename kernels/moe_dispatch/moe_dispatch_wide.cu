// Copies each token to the buffers of its experts. A pair is one of a token's `top_k` choices, and
// its slot is the row that it gets.
//
// A slot depends on every token's choices, so routing must end before copying starts. For many
// tokens that is two launches, `route` and `scatter`. For a few it is one, with a block to a pair,
// in which the token is on its way from memory while the slot is found.
#include <kwb/launch.cuh>
#include <kwb/row.cuh>
#include <kwb/signal.cuh>
#include <kwb/tma.cuh>

#include "census.cuh"

using T = cfg::dtype;
using Row = kwb::RowShare<T, cfg::hidden, cfg::width, cfg::threads>;
using Experts = Census<cfg::experts, cfg::align>;

struct Routing {
  const int *ids;
  int *slots, *counts, *offsets;
  int pairs, first_expert;

  // -1 if it is not one of ours.
  __device__ int expert_of(int pair) const {
    const unsigned expert = unsigned(ids[pair]) - first_expert;
    return expert < cfg::experts ? int(expert) : -1;
  }

  // Once the offsets are known: stores the pair's slot, and returns it.
  __device__ int settle(int pair, const int *places) const {
    const int expert = expert_of(pair);
    return slots[pair] = expert < 0 ? -1 : offsets[expert] + places[pair];
  }
};

__device__ void store_row(T *rows, long long slot, const Row &row) {
  if (slot >= 0) row.stream_out(rows + slot * cfg::hidden);
}

// A thread to a pair. A block counts its own pairs, then claims that many places behind each
// expert's cursor. The last block to finish turns the cursors into counts and offsets.
extern "C" __global__ void __launch_bounds__(1024)
    route(Routing routing, int *places, int *cursors, unsigned *finished) {
  static_assert(cfg::experts <= 1024, "each expert's cursor has a thread");
  __shared__ Experts census;
  const int pair = blockIdx.x * blockDim.x + threadIdx.x;
  const int e = threadIdx.x;  // the expert whose cursor this thread moves
  census.clear();
  kwb::wait_for_previous_kernel();
  kwb::release_next_kernel();
  const int expert = pair < routing.pairs ? routing.expert_of(pair) : -1;
  const int place_in_block = expert < 0 ? 0 : census.add(expert);
  __syncthreads();  // the block's counts are complete
  if (e < cfg::experts) census.offsets[e] = atomicAdd(&cursors[e], census.counts[e]);
  __syncthreads();  // the claims are made, and visible
  if (expert >= 0) places[pair] = census.offsets[expert] + place_in_block;

  if (!__syncthreads_or(threadIdx.x == 0 && kwb::arrive_last(finished, gridDim.x))) return;
  if (e < cfg::experts) census.counts[e] = atomicExch(&cursors[e], 0);
  census.lay_out();
  census.store(routing.counts, routing.offsets);
}

// A block to a token, which it reads once and writes `top_k` times.
extern "C" __global__ void __launch_bounds__(cfg::threads)
    scatter(const T *x, T *rows, Routing routing, const int *places) {
  __shared__ int slots[cfg::top_k];
  Row row;
  kwb::wait_for_previous_kernel();
  row.stream_in(x + (long long)blockIdx.x * cfg::hidden);
  for (int k = threadIdx.x; k < cfg::top_k; k += cfg::threads) {
    slots[k] = routing.settle(blockIdx.x * cfg::top_k + k, places);
  }
  kwb::release_next_kernel();
  __syncthreads();  // the slots are visible
#pragma unroll
  for (int k = 0; k < cfg::top_k; k++) store_row(rows, slots[k], row);
}

// The same by TMA, with a warp to a token and a lane to each choice. No register holds the row, so
// an SM has as many in flight as its shared memory takes.
__device__ inline void copy_in_bulk(const T *x, T *rows, Routing routing, const int *places) {
  __shared__ alignas(128) unsigned char row[cfg::row_bytes];
  __shared__ kwb::Mbarrier loaded;
  kwb::wait_for_previous_kernel();
  if (threadIdx.x == 0) {
    loaded.init(1);
    kwb::fence_mbarrier_init();
    loaded.arrive_expecting(sizeof row);
    kwb::bulk_load(row, x + (long long)blockIdx.x * cfg::hidden, sizeof row, loaded);
  }
  __syncwarp();  // the barrier is ready
  kwb::release_next_kernel();
  if (threadIdx.x >= cfg::top_k) return;
  const long long slot = routing.settle(blockIdx.x * cfg::top_k + threadIdx.x, places);
  loaded.wait(0);
  if (slot < 0) return;
  kwb::bulk_store(rows + slot * cfg::hidden, row, sizeof row);
  kwb::tma_store_commit();
  kwb::tma_store_wait<0>();  // shared memory must outlive the copy
}

extern "C" __global__ void __launch_bounds__(32)
    scatter_in_bulk(const T *x, T *rows, Routing routing, const int *places) {
  if constexpr (cfg::by_tma) copy_in_bulk(x, rows, routing, places);
}

// The first block to start routes for all, so no block waits for one that is not running. The
// signal is a word for each pair: its slot plus 2, which its reader clears again.
extern "C" __global__ void __launch_bounds__(cfg::threads)
    signal_and_copy(const T *x, T *rows, Routing routing, unsigned *started, unsigned *signals) {
  __shared__ Experts census;
  __shared__ int slot;
  Row row;
  census.clear();
  kwb::wait_for_previous_kernel();
  row.stream_in(x + (long long)(blockIdx.x / cfg::top_k) * cfg::hidden);
  kwb::release_next_kernel();
  if (__syncthreads_or(threadIdx.x == 0 && atomicInc(started, gridDim.x - 1) == 0)) {
    for (int pair = threadIdx.x; pair < routing.pairs; pair += cfg::threads) {
      if (routing.expert_of(pair) >= 0) census.add(routing.expert_of(pair));
    }
    census.lay_out();
    census.store(routing.counts, routing.offsets);
    __syncthreads();  // the offsets are stored, and may now serve as cursors
    for (int pair = threadIdx.x; pair < routing.pairs; pair += cfg::threads) {
      const int expert = routing.expert_of(pair);
      kwb::store_release(&signals[pair],
                         2 + (expert < 0 ? -1 : atomicAdd(&census.offsets[expert], 1)));
    }
  }
  if (threadIdx.x == 0) {
    routing.slots[blockIdx.x] = slot = kwb::await_signal(&signals[blockIdx.x]) - 2;
    signals[blockIdx.x] = 0;
  }
  __syncthreads();  // the slot is visible
  store_row(rows, slot, row);
}

// Every block counts all pairs for itself, and waits for no other. Pairs keep their order.
extern "C" __global__ void __launch_bounds__(cfg::threads)
    recount_and_copy(const T *x, T *rows, Routing routing) {
  __shared__ Experts census;
  __shared__ int earlier;  // pairs of the same expert
  Row row;
  if (threadIdx.x == 0) earlier = 0;
  census.clear();
  kwb::wait_for_previous_kernel();
  row.stream_in(x + (long long)(blockIdx.x / cfg::top_k) * cfg::hidden);
  const int own = routing.expert_of(blockIdx.x);
  kwb::release_next_kernel();
  for (int pair = threadIdx.x; pair < routing.pairs; pair += cfg::threads) {
    const int expert = routing.expert_of(pair);
    if (expert >= 0) census.add(expert);
    if (expert == own && pair < blockIdx.x) atomicAdd(&earlier, 1);
  }
  census.lay_out();
  const int slot = own < 0 ? -1 : census.offsets[own] + earlier;
  store_row(rows, slot, row);
  if (threadIdx.x == 0) routing.slots[blockIdx.x] = slot;
  if (blockIdx.x == 0) census.store(routing.counts, routing.offsets);
}
