// Latent attention on tensor cores. A block takes 64 rows, which share each page that it loads, and
// one part of the requests (split.cuh).
//
// The outputs of 64 rows fill half of an SM's registers, so two warpgroups hold 256 columns each.
// Nothing is scheduled yet: both compute the same scores, then the softmax, then their own sums.
#include <kwb/warpgroup.cuh>

#include "page.cuh"

struct Shared {
  Page queries, pages[2];
  kwb::Mbarrier queries_full, page_full[2];
};
static_assert(sizeof(Shared) <= cfg::smem);

__device__ void load_page(Page &page, kwb::Mbarrier &full, const kwb::TensorMap &map, int plane,
                          int row) {
  if (threadIdx.x != 0) return;
  full.arrive_expecting(sizeof(Page));
  for (int slab = 0; slab < slabs; slab++)
    kwb::tma_load(page[slab], map, full, plane, row, 64 * slab);
}

__device__ void multiply_scores(float (&scores)[32], const Page &queries, const Page &page) {
  const kwb::SharedOperand<> a(queries), b(page);
  kwb::wgmma_fence();
#pragma unroll
  for (int i = 0; i < 4 * slabs; i++) {
    kwb::wgmma<T>(scores, (a + i / 4 * slab_bytes).step(i % 4),
                  (b + i / 4 * slab_bytes).step(i % 4), i > 0);
  }
  kwb::wgmma_commit();
  kwb::wgmma_wait<0>();
  kwb::wgmma_pin(scores);
}

__device__ void add_values(float (&sums)[128], const float (&probabilities)[32], const Page &page,
                           int half) {
  unsigned p[16];
  kwb::round_to_operand<T>(probabilities, p);
  kwb::wgmma_pin(p);
  kwb::wgmma_pin(sums);
  kwb::wgmma_fence();
#pragma unroll
  for (int i = 0; i < 4; i++) kwb::wgmma<T>(sums, p + 4 * i, values_of(page, half).step(i));
  kwb::wgmma_commit();
  kwb::wgmma_wait<0>();
  kwb::wgmma_pin(sums);
}

extern "C" __global__ void __launch_bounds__(256, 1)
    mla_paged(const __grid_constant__ kwb::TensorMap q,
              const __grid_constant__ kwb::TensorMap cache,
              const __grid_constant__ Problem problem) {
  extern __shared__ __align__(1024) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const int half = kwb::uniform_warp_index() / 4;
  const int row = blockIdx.x * 64 + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
  if (threadIdx.x == 0) {
    shared.queries_full.init(1);
    for (kwb::Mbarrier &full : shared.page_full) full.init(1);
    kwb::fence_mbarrier_init();
  }
  __syncthreads();  // the barriers are ready
  kwb::release_next_kernel();

  Part part(problem, blockIdx.y);
  for (unsigned pieces = 0, step = 0;; pieces++) {
    const Piece piece = part.next(problem, blockIdx.x == 0 && threadIdx.x == 0);
    if (!piece.pages) return;
    const auto fetch = [&](int index, int stage) {
      load_page(shared.pages[stage], shared.page_full[stage], cache, page_of(problem, piece, index),
                0);
    };
    load_page(shared.queries, shared.queries_full, q, piece.request, blockIdx.x * 64);
    fetch(0, step % 2);
    shared.queries_full.wait(pieces % 2);

    kwb::OnlineSoftmax softmax;
    float sums[128] = {};
    for (int index = 0; index < piece.pages; index++, step++) {
      Page &page = shared.pages[step % 2];
      const int length = piece.length - (piece.first_page + index) * page_tokens;
      if (index + 1 < piece.pages) fetch(index + 1, (step + 1) % 2);
      shared.page_full[step % 2].wait(step / 2 % 2);
      if (length < page_tokens) {
        clear_unused_values<256>(page, length);
        kwb::fence_async_proxy();
        __syncthreads();  // the zeros are written
      }
      float scores[32];
      float2 decay;
      multiply_scores(scores, shared.queries, page);
      kwb::mask_scores(scores, problem.tokens_seen(length, row),
                       problem.tokens_seen(length, row + 8));
      if (softmax.absorb(scores, problem.scale * kwb::log2_e, decay)) kwb::scale_rows(sums, decay);
      add_values(sums, scores, page, half);
      __syncthreads();  // the page, and after the last one the queries, may be overwritten
    }
    const auto result = softmax.finish();
    if (half == 0) write_lse(problem, piece, row, result.lse);
    write_sums(problem, piece, row, 256 * half, sums, result.shares);
  }
}
