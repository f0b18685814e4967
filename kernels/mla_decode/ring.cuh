// A ring of three pages in shared memory, and the thread that fills it. Each piece is a step for its
// queries, which pass through as if they were a page, and then a step for each page. A page's left
// half is its first four slabs; each half is released and refilled on its own.
#pragma once

#include <kwb/pipeline.cuh>

#include "page.cuh"

constexpr int stages = 3;
constexpr int left = 0, right = 1;
constexpr int rotary = slabs - 1;

using Cursor = kwb::PipelineCursor<stages>;

struct Ring {
  kwb::Mbarrier full[stages][2], empty[stages][2];
  Piece pieces[stages];  // that each stage belongs to

  // Where the loader is. It runs in a warp that has no registers to spare.
  Part part;
  Piece piece;
  int index;  // of the page that it loads next; -1 for the queries

  __device__ void init() {
    for (int stage = 0; stage < stages; stage++) {
      full[stage][left].init(1);
      full[stage][right].init(1);
      empty[stage][left].init(4 * cfg::cluster);
      empty[stage][right].init(8 * cfg::cluster);
    }
  }

  // By a whole warp, to every block of the cluster.
  __device__ void release(Cursor at, int half) {
    const int lane = threadIdx.x % 32;
    if (cfg::cluster > 1 && lane < cfg::cluster) empty[at.stage][half].arrive_at(lane);
    if (cfg::cluster == 1 && lane == 0) empty[at.stage][half].arrive();
  }
};

struct Loader {
  Page (&pages)[stages];
  Ring &ring;
  const kwb::TensorMap &q, &latents, &rotaries;
  const T *pool;
  const Problem &problem;

  __device__ void start(const Part &part) {
    ring.part = part;
    ring.piece.pages = ring.index = 0;
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
      const int page = look_ahead();
      load({stage, 1}, left, page);
      load({stage, 1}, right, page);
    }
  }

  // Finds the page of the next step, while its stage is still in use.
  __device__ int look_ahead() {
    if (ring.index == ring.piece.pages) {
      ring.piece = ring.part.next(problem, blockIdx.x == 0);
      ring.index = -1;
    }
    return ring.index < 0 ? 0 : page_of(problem, ring.piece, ring.index);
  }

  // Refills a half of the step `at`, the left one first. It waits for the whole cluster even when
  // nothing is left to load, so that no block signals one that has ended.
  __device__ void load(Cursor at, int half, int page) {
    const bool ended = !ring.piece.pages;
    const bool is_page = ring.index >= 0;
    kwb::Mbarrier &full = ring.full[at.stage][half];
    ring.empty[at.stage][half].wait(at.parity);
    if (half == right) ring.pieces[at.stage] = ring.piece;
    full.arrive_expecting(ended ? 0 : (4 + half) * slab_bytes);
    if (ended) return;
    if (is_page) load_page(pages[at.stage], full, half, page);
    if (!is_page) load_queries(pages[at.stage], full, half);
    if (half == right) ring.index++;
  }

  __device__ void load_queries(Page &to, kwb::Mbarrier &full, int half) {
    const int request = ring.piece.request;
#pragma unroll
    for (int slab = 4 * half; slab < 4 + 5 * half; slab++) {
      kwb::tma_load(to[slab], q, full, request, blockIdx.x * 64, 64 * slab, kwb::Evict::first);
    }
  }

  // The blocks of a cluster score the same pages, so each fetches some slabs for both.
  __device__ void load_page(Page &to, kwb::Mbarrier &full, int half, int page) {
    constexpr auto evict = cfg::read_once ? kwb::Evict::first : kwb::Evict::normal;
    const int rank = blockIdx.x % cfg::cluster;
    const int slab = 4 * half + 2 * rank;
    const int token = page * page_tokens;
    const bool with_rotary = half == right && rank == page % cfg::cluster;
    if constexpr (cfg::cluster > 1) {
      kwb::tma_multicast(to[slab], latents, full, 0b11, slab, token, 0, evict);
      if (with_rotary) kwb::tma_multicast(to[rotary], rotaries, full, 0b11, token, latent, evict);
    } else {
      kwb::tma_load(to[slab], latents, full, slab, token, 0, evict);
      if (with_rotary) kwb::tma_load(to[rotary], rotaries, full, token, latent, evict);
    }
  }

  // The row tiles share the work of bringing a page into L2.
  __device__ void prefetch(int page) const {
    const int first = blockIdx.x * cfg::tokens_per_tile;
    const int tokens = min(cfg::tokens_per_tile, page_tokens - first);
    if (tokens <= 0) return;
    kwb::tma_prefetch(pool + (size_t(page) * page_tokens + first) * depth, tokens * depth * sizeof(T));
  }
};
