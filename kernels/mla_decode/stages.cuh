// A ring of three pages in shared memory, and filling it. Each piece is a step for its queries,
// which pass through as if they were a page, and then a step for each page.
//
// The threads that fill it also start products, and a lone thread's chain of shared-memory accesses
// is slow. So the work is shared between two warps: one plans a step, and the other loads it.
#pragma once

#include <kwb/pipeline.cuh>

#include "shapes.cuh"

constexpr int stages = 3;
constexpr int rotary = slabs - 1;
static_assert(cfg::cluster == 1 || cfg::cluster == 2, "each block fetches half of a page, or all");

using Cursor = kwb::PipelineCursor<stages>;

// What a step loads: the page of this number, the queries of the request ~source, or nothing.
using Source = int;
constexpr Source nothing = -0x7FFFFFFF - 1;

template <class Part>
struct PageRing {
  kwb::Mbarrier full[stages][2];  // of the first four slabs, and of the other five
  kwb::Mbarrier empty[stages];
  Source sources[stages];
  Piece pieces[4];  // by their number, modulo 4

  // Where the planner is. Its warp has no registers to spare.
  Part part;
  Piece piece;
  int page;
  unsigned pieces_planned;

  __device__ void init() {
    for (int stage = 0; stage < stages; stage++) {
      for (kwb::Mbarrier &half : full[stage]) half.init(1);
      empty[stage].init(8 * cfg::cluster);
    }
  }

  template <class Problem>
  __device__ Source plan_step(const Problem &problem) {
    if (page < piece.pages) return page_of(problem, piece, page++);
    if (pieces_planned && !piece.pages) return nothing;
    pieces[pieces_planned++ % 4] = piece = part.next(problem);
    page = 0;
    return piece.pages ? ~piece.request : nothing;
  }

  __device__ void start_planning(const Part &own) {
    part = own;
    piece.pages = page = pieces_planned = 0;
  }

  // By a whole warp, to every block of the cluster.
  __device__ void release(int stage) {
    const int lane = threadIdx.x % 32;
    __syncwarp();  // every lane has finished with the stage
    if (cfg::cluster > 1 && lane < cfg::cluster) empty[stage].arrive_at(lane);
    if (cfg::cluster == 1 && lane == 0) empty[stage].arrive();
  }
};

template <class Ring>
struct PageLoader {
  Page (&pages)[stages];
  Ring &ring;
  const kwb::TensorMap &q, &latents, &rotaries;

  __device__ void load(int stage, Source source) const {
    if (source == nothing) {
      for (kwb::Mbarrier &half : ring.full[stage]) half.arrive();
    } else if (source < 0) {
      load_slabs(stage, q, ~source, blockIdx.x * 64);
    } else {
      expect_page(stage);
      load_page(pages[stage], ring.full[stage], source);
    }
  }

  __device__ void expect_page(int stage) const {
    ring.full[stage][0].arrive_expecting(4 * slab_bytes);
    ring.full[stage][1].arrive_expecting(5 * slab_bytes);
  }

  // 64 rows of a plane, for this block alone.
  __device__ void load_slabs(int stage, const kwb::TensorMap &map, int plane, int row) const {
    expect_page(stage);
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      kwb::tma_load(pages[stage][slab], map, ring.full[stage][slab >= 4], plane, row, 64 * slab,
                    kwb::Evict::first);
    }
  }

  // The blocks of a cluster score the same pages, so each fetches some slabs for both.
  __device__ void load_page(Page &to, kwb::Mbarrier (&full)[2], int page) const {
    constexpr auto evict = cfg::read_once ? kwb::Evict::first : kwb::Evict::normal;
    const int rank = blockIdx.x % cfg::cluster;
    const int token = page * page_tokens;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int slab = 4 * half + 2 * rank;
      if (cfg::cluster > 1)
        kwb::tma_multicast(to[slab], latents, full[half], 0b11, slab, token, 0, evict);
      if (cfg::cluster == 1) kwb::tma_load(to[slab], latents, full[half], slab, token, 0, evict);
    }
    if (rank > 0) return;
    if (cfg::cluster > 1)
      kwb::tma_multicast(to[rotary], rotaries, full[1], 0b11, token, latent, evict);
    if (cfg::cluster == 1) kwb::tma_load(to[rotary], rotaries, full[1], token, latent, evict);
  }
};
