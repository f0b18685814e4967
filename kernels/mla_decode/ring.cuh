// A ring of three pages in shared memory, and the thread that fills it. Each piece is a step for its
// queries, which pass through as if they were a page, and then a step for each page.
#pragma once

#include <kwb/pipeline.cuh>

#include "page.cuh"

constexpr int stages = 3;
constexpr int slabs_per_arrival = slabs / cfg::arrivals;

using Cursor = kwb::PipelineCursor<stages>;

struct Ring {
  Piece pieces[stages];  // that each stage belongs to
  kwb::Mbarrier full[stages][cfg::arrivals], empty[stages];

  // Where the loader is. It runs in a warp that has no registers to spare.
  Part part;
  Piece piece;
  int index;  // of the page that it loads next; -1 for the queries
};

struct Loader {
  Page (&pages)[stages];
  Ring &ring;
  const kwb::TensorMap &q, &cache;
  const T *pool;
  const Problem &problem;

  __device__ void start(const Part &part) {
    ring.part = part;
    ring.piece = ring.part.next(problem, blockIdx.x == 0);
    ring.index = -1;
    for (int stage = 0; stage < stages; stage++) load(stage, look_ahead(false));
  }

  // Finds the page of the next step, while its stage is still in use.
  __device__ int look_ahead(bool prefetch = cfg::prefetch) {
    if (ring.index == ring.piece.pages) {
      ring.piece = ring.part.next(problem, blockIdx.x == 0);
      ring.index = -1;
    }
    if (ring.index < 0) return 0;
    const int page = page_of(problem, ring.piece, ring.index);
    // The row tiles share the work of bringing it into L2.
    const int first = blockIdx.x * page_tokens / gridDim.x;
    const int tokens = (blockIdx.x + 1) * page_tokens / gridDim.x - first;
    if (prefetch && tokens) {
      kwb::tma_prefetch(pool + (size_t(page) * page_tokens + first) * depth, tokens * depth * sizeof(T));
    }
    return page;
  }

  // Fills a stage that every block of the cluster has released.
  __device__ void load(int stage, int page) {
    const Piece piece = ring.pieces[stage] = ring.piece;
    for (kwb::Mbarrier &full : ring.full[stage]) {
      full.arrive_expecting(piece.pages ? slabs_per_arrival * slab_bytes : 0);
    }
    if (!piece.pages) return;
    if (ring.index++ < 0) {
      load_queries(stage, piece.request);
    } else {
      load_page(stage, page);
    }
  }

  __device__ void load_queries(int stage, int request) {
#pragma unroll 1
    for (int slab = 0; slab < slabs; slab++) {
      kwb::tma_load(pages[stage][slab], q, ring.full[stage][slab / slabs_per_arrival], request,
                    blockIdx.x * 64, 64 * slab, kwb::Evict::first);
    }
  }

  // The blocks of a cluster score the same pages, so each fetches some slabs for all.
  __device__ void load_page(int stage, int page) {
    constexpr auto evict = cfg::read_once ? kwb::Evict::first : kwb::Evict::normal;
    constexpr int everyone = (1 << cfg::cluster) - 1;
#pragma unroll 1
    for (int slab = blockIdx.x % cfg::cluster; slab < slabs; slab += cfg::cluster) {
      kwb::Mbarrier &full = ring.full[stage][slab / slabs_per_arrival];
      if constexpr (cfg::cluster > 1) {
        kwb::tma_multicast(pages[stage][slab], cache, full, everyone, page, 0, 64 * slab, evict);
      } else {
        kwb::tma_load(pages[stage][slab], cache, full, page, 0, 64 * slab, evict);
      }
    }
  }
};
