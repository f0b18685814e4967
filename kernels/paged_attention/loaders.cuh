// The shared memory of paged_attention_prefill, and the three warps that fill it: one hands out
// tiles and loads their queries, one loads keys, and one values.
#pragma once

#include <kwb/async_copy.cuh>
#include <kwb/prefetch.cuh>
#include <kwb/tile.cuh>
#include <kwb/tma.cuh>
#include <kwb/warpgroup.cuh>
#include <kwb/widen_fp8.cuh>

#include "../attention/consumer.cuh"
#include "tiles.cuh"

static_assert(cfg::block_keys % 32 == 0, "each lane looks up the page of every 32nd key");
static_assert(!cfg::tma || (!cache_is_fp8 && cfg::copy_keys % 8 == 0),
              "TMA cannot convert, and a swizzled box starts at a multiple of 8 rows");

using Mailbox = kwb::Pipeline<1>;
using Stage = char[boxes][key_box_bytes];
using Queries = kwb::SharedTile<T, 64, head_dim>;
static_assert(Queries::boxes == boxes && Queries::box_bytes == q_box_bytes);

struct Shared {
  char q[cfg::consumers][boxes][q_box_bytes];
  Stage k[cfg::stages], v[cfg::stages];
  Ring k_ring, v_ring;
  Mailbox q_mail[cfg::consumers], tile_mail;
  Tile tile;
};
static_assert(sizeof(Shared) <= cfg::smem);

// Hands a stage that the warp's lanes have written over to wgmma.
template <int Stages>
__device__ void publish_writes(kwb::Pipeline<Stages> &ring, int stage) {
  kwb::fence_async_proxy();
  __syncwarp();  // every lane's part is visible to wgmma
  if (threadIdx.x % 32 == 0) ring.publish(stage);
}

struct Dealer {
  Shared &shared;
  const Batch &batch;
  const int lane = threadIdx.x % 32;

  // The queries' place may stay in use for a while yet. Meanwhile they can come as far as L2.
  __device__ void prefetch_queries(const Tile &tile) const {
    const int end = min(tile.first_row + cfg::block_rows, tile.request.rows());
#pragma unroll 1
    for (int row = tile.first_row + lane; row < end; row += 32) {
      const T *query = batch.query(tile.request, row, tile.kv_head);
#pragma unroll
      for (int box = 0; box < boxes; box++) kwb::prefetch_l2(query + 64 * box);
    }
  }

  __device__ void copy_queries(const Tile &tile, int consumer) const {
#pragma unroll 2
    for (int own = lane / 8; own < 64; own += 4) {
      const int row = tile.first_row + 64 * consumer + own;
      const bool exists = row < tile.request.rows();
      const T *from = batch.query(tile.request, exists ? row : 0, tile.kv_head) + lane % 8 * 8;
      const kwb::SharedAddress to =
          kwb::shared_address(shared.q[consumer]) + Queries::offset(own, lane % 8 * 8);
#pragma unroll
      for (int box = 0; box < boxes; box++) {
        kwb::copy_async(to + box * q_box_bytes, from + 64 * box, exists);
      }
    }
    kwb::copy_async_commit();
    kwb::copy_async_wait<0>();
  }

  __device__ void run(Schedule &schedule) const {
    Mailbox::Cursor at;
    for (bool first = true;; first = false, at.advance()) {
      shared.tile_mail.reserve(at);
      const Tile tile = first ? schedule.first() : schedule.claim();
      if (lane == 0) {
        shared.tile = tile;
        shared.tile_mail.publish(0);
      }
      if (!tile.steps) break;
      prefetch_queries(tile);
#pragma unroll 1
      for (int consumer = 0; consumer < cfg::consumers; consumer++) {
        shared.q_mail[consumer].reserve(at);
        copy_queries(tile, consumer);
        publish_writes(shared.q_mail[consumer], 0);
      }
    }
    schedule.close();
  }
};

// Loads a tile's keys, or its values, from the last block to the first. TMA takes whole pages, or
// equal parts of them. Where it cannot, the warp gathers the rows itself.
template <bool OfValues>
class CacheLoader {
 public:
  __device__ CacheLoader(Shared &shared, const Batch &batch, const kwb::TensorMap &map)
      : shared(shared), batch(batch), map(map) {}

  __device__ void run() {
    for (Mailbox::Cursor mail;; mail.advance()) {
      shared.tile_mail.wait(mail);
      const Tile tile = shared.tile;
      if (!tile.steps) return;
      // The next tile is claimed once this one has been given back. The loader of keys holds it
      // until near its end, so that work goes to the blocks that will be free first.
      const int give_back_at = OfValues ? tile.steps - 1 : min(tile.steps - 1, 1);
#pragma unroll 1
      for (int step = tile.steps - 1; step >= 0; step--, at.advance()) {
        __syncwarp();  // every lane has read the tile
        if (step == give_back_at) shared.tile_mail.release(0);
        load(tile, step);
      }
    }
  }

 private:
  // With three stages, a stage can be gathered while the one before is still on its way.
  static constexpr bool overlaps = !cfg::tma && cfg::stages > 2;
  static constexpr int row_lanes = 64 * sizeof(Cached) / 16;
  static constexpr int rows_at_once = 32 / row_lanes;
  static constexpr int lane_keys = cfg::block_keys / 32;

  __device__ Ring &ring() const {
    return OfValues ? shared.v_ring : shared.k_ring;
  }

  __device__ Stage &memory(int stage) const {
    return OfValues ? shared.v[stage] : shared.k[stage];
  }

  // TMA would bring the unused slots after a request's last value, whose NaN would survive a weight
  // of 0. Among keys they do no harm, since their scores are replaced.
  __device__ bool needs_gather(const Tile &tile, int step) const {
    const int whole_copies_end = tile.request.length & -cfg::copy_keys;
    return OfValues && step == tile.steps - 1 && tile.keys.end > whole_copies_end;
  }

  __device__ void load(const Tile &tile, int step) {
    if (cfg::tma && !needs_gather(tile, step)) return copy_pages(tile, tile.first_key(step));
    gather_rows(tile, step);
    if (overlaps && step < tile.steps - 1) {
      kwb::copy_async_wait<1>();
      finish_gather(at.stage ? at.stage - 1 : cfg::stages - 1);
    }
    if (!overlaps || step == 0) {
      kwb::copy_async_wait<0>();
      finish_gather(at.stage);
    }
  }

  // Each lane looks up one run of `copy_keys` keys. The page -1 lies outside the pool, and so gives
  // zeros. The shuffles also let the compiler keep the coordinates in uniform registers.
  __device__ void copy_pages(const Tile &tile, int first_key) {
    constexpr int runs = cfg::block_keys / cfg::copy_keys;
    const Keys wanted = {tile.keys.first & -cfg::copy_keys, tile.keys.end};
    const int own_key = first_key + lane % runs * cfg::copy_keys;
    const int own_page = batch.page_of(tile.request.index, own_key, wanted);
    const int kv_head = __shfl_sync(~0u, tile.kv_head, 0);
    const unsigned start = __shfl_sync(~0u, first_key, 0);
    kwb::Mbarrier &full = ring().reserve(at);
#pragma unroll
    for (int run = 0; run < runs; run++) {
      const int page = __shfl_sync(~0u, own_page, run);
      const int slot = (start + run * cfg::copy_keys) % page_size;
      if (!kwb::elect_one()) continue;
      if (run == 0) full.arrive_expecting(sizeof(Stage));
#pragma unroll
      for (int box = 0; box < boxes; box++) {
        kwb::tma_load(memory(at.stage)[box] + run * cfg::copy_keys * 128, map, full,
                      {page, kv_head, slot, 64 * box});
      }
    }
  }

  // Where the lane's 16 bytes of the rows from `first_row` on go. Those of an 8-bit cache take the
  // first half of the place that they will fill once they are widened.
  __device__ unsigned offset_in_box(unsigned first_row) const {
    const unsigned in_eight_rows = first_row % 8 * 128 + lane * (128 / row_lanes);
    return first_row / 8 * 1024 + kwb::swizzled<128>(in_eight_rows);
  }

  __device__ void look_up_pages(const Tile &tile, int step) {
#pragma unroll
    for (int i = 0; i < lane_keys; i++) {
      pages[i] = batch.page_of(tile.request.index, tile.first_key(step) + 32 * i + lane, tile.keys);
    }
  }

  // Each lane works out where every 32nd row is, and passes that to the lanes that copy it. The
  // next step's pages are asked for first, or they would wait behind this step's copies.
  __device__ void gather_rows(const Tile &tile, int step) {
    const Cached *cache = OfValues ? batch.v_cache : batch.k_cache;
    const kwb::SharedAddress stage = kwb::shared_address(memory(at.stage));
    if (step == tile.steps - 1) look_up_pages(tile, step);
    int own_pages[lane_keys];
#pragma unroll
    for (int i = 0; i < lane_keys; i++) own_pages[i] = pages[i];
    if (!cfg::tma && step > 0) look_up_pages(tile, step - 1);
    ring().reserve(at);
#pragma unroll
    for (int i = 0; i < lane_keys; i++) {
      const int key = tile.first_key(step) + 32 * i + lane;
      const size_t own = size_t(cache + cache_offset(max(own_pages[i], 0), key, tile.kv_head));
      const unsigned present = __ballot_sync(~0u, own_pages[i] >= 0) >> lane / row_lanes;
#pragma unroll
      for (int first = 0; first < 32; first += rows_at_once) {
        const char *from = reinterpret_cast<const char *>(
            __shfl_sync(~0u, own, first + lane / row_lanes) + lane % row_lanes * 16);
        const kwb::SharedAddress to = stage + offset_in_box(32 * i + first);
#pragma unroll
        for (int box = 0; box < boxes; box++) {
          kwb::copy_async(to + box * key_box_bytes, from + box * row_lanes * 16,
                          present >> first & 1);
        }
      }
    }
    kwb::copy_async_commit();
  }

  __device__ void finish_gather(int stage) {
    if constexpr (cache_is_fp8) {
#pragma unroll 1
      for (char *box : memory(stage)) widen_in_place<Cached>(box);
    }
    publish_writes(ring(), stage);
  }

  // Each lane widens the bytes that it copied itself, so no lane waits for another.
  template <class Narrow>
  __device__ void widen_in_place(char *box) const {
    constexpr int in_flight = 4;
    const auto eight = [](unsigned first, unsigned second) {
      return make_uint4(kwb::widen_fp8_pair<T, Narrow, 0, 1>(first),
                        kwb::widen_fp8_pair<T, Narrow, 2, 3>(first),
                        kwb::widen_fp8_pair<T, Narrow, 0, 1>(second),
                        kwb::widen_fp8_pair<T, Narrow, 2, 3>(second));
    };
#pragma unroll 1
    for (int row = 0; row < cfg::block_keys; row += in_flight * rows_at_once) {
      uint4 *first_half = reinterpret_cast<uint4 *>(box + row * 128 + offset_in_box(0));
      uint4 *second_half = reinterpret_cast<uint4 *>(box + row * 128 + (offset_in_box(0) ^ 16));
      constexpr int apart = rows_at_once * 128 / sizeof(uint4);
      uint4 codes[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; i++) codes[i] = first_half[i * apart];
#pragma unroll
      for (int i = 0; i < in_flight; i++) {
        first_half[i * apart] = eight(codes[i].x, codes[i].y);
        second_half[i * apart] = eight(codes[i].z, codes[i].w);
      }
    }
  }

  Shared &shared;
  const Batch &batch;
  const kwb::TensorMap &map;
  const unsigned lane = threadIdx.x % 32;
  Ring::Cursor at;
  int pages[lane_keys];  // of the step that is gathered next
};
