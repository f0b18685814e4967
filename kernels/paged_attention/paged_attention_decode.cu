// Paged attention for requests with few queries, where the time is that of reading the cache.
//
// A block takes an equal part of all requests' keys (steps.cuh) for one head of the cache. All its
// threads copy keys and values into a ring of stages, row by row, so any page size will do. A warp
// takes one strip of 16 rows and one slice of each stage's keys, and keeps a softmax of its own.
//
// An ordinary load would wait behind the copies that are in flight, and so let the ring run dry.
// Therefore the queries and the page table are copied too: a step's queries come with its keys, and
// its page numbers with the keys of an earlier step.
//
// At the end of a piece the slices are merged through shared memory. If the piece is only part of
// its tile, the result goes to scratch, and the last block to finish the tile merges the parts.
#include <kwb/async_copy.cuh>
#include <kwb/launch.cuh>
#include <kwb/merge.cuh>
#include <kwb/prefetch.cuh>
#include <kwb/signal.cuh>
#include <kwb/widen_fp8.cuh>

#include "steps.cuh"

constexpr int threads = 32 * cfg::warps;
constexpr int row_chunks = cached_row_bytes / 16;
constexpr int quads = head_dim / 4;     // of columns, which is what a thread merges
constexpr int round_rows = 4;           // of a strip, that are merged at a time
constexpr int parts_in_flight = 16;     // in the merge of a cut tile
constexpr int ahead = cfg::stages - 1;  // steps from planning to copying, and from that to using
static_assert(cfg::warps == cfg::strips * cfg::slices);
static_assert(cfg::warp_keys % 16 == 0, "a product with the values takes 16 keys");

using StageLayout = kwb::TilePointer<char, cfg::step_keys, cached_row_bytes, threads>;
using QueryLayout = kwb::TilePointer<char, cfg::block_rows, 2 * head_dim, 32>;

struct Operands {
  char k[StageLayout::bytes], v[StageLayout::bytes];
  char q[QueryLayout::bytes];  // only in the first step of a piece
};

struct SharedRows {
  float4 o[cfg::warps][round_rows][quads + 2];  // padded, so that the rows fall in different banks
  float lse[cfg::warps][round_rows];
};

// The last stage of a piece also serves to merge it.
union alignas(128) Stage {
  Operands operands;
  SharedRows rows;
};

struct PlannedStep {
  Step step;
  int pages[cfg::step_keys];  // of each key
};

struct Shared {
  Stage stages[cfg::stages];
  PlannedStep plans[2 * cfg::stages];

  __device__ Stage &stage(unsigned step) {
    return stages[step % cfg::stages];
  }

  __device__ PlannedStep &plan(unsigned step) {
    return plans[step % (2 * cfg::stages)];
  }
};
static_assert(sizeof(Shared) <= cfg::smem);

// Where the pieces of cut tiles are left. A part holds at most one piece that starts a cut tile,
// and one that continues one, so each block has two slots. A tile's counter is its first block's.
struct Partials {
  float4 (*o)[cfg::block_rows][quads];
  float (*lse)[cfg::block_rows];
  unsigned *arrivals;

  __device__ static int block_of(int part) {
    return part * gridDim.x + blockIdx.x;
  }

  __device__ static int slot_of(int part, int first_part) {
    return 2 * block_of(part) + (part == first_part);
  }
};

__device__ inline int kv_head() {
  return blockIdx.x;
}

// Notes the block's next step, and starts to copy its page numbers.
__device__ void plan_step(const Batch &batch, Part &part, PlannedStep &plan) {
  const Step step = part.next();
  if (threadIdx.x == 0) plan.step = step;
#pragma unroll
  for (int start = 0; start < cfg::step_keys; start += threads) {
    const int own = start + threadIdx.x;
    if (step.left && own < min(step.request.length - step.first_key, cfg::step_keys)) {
      kwb::copy_word_async(kwb::shared_address(plan.pages + own),
                           batch.table_entry(step.request.index, step.first_key + own));
    }
  }
}

__device__ void copy_queries(const Batch &batch, const Step &step, Operands &operands) {
  constexpr int chunks = head_dim / 8;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < cfg::block_rows * chunks; i += threads) {
    const int row = step.first_row + i / chunks;
    const bool exists = row < step.request.rows();
    kwb::copy_async(
        kwb::shared_address(operands.q) + QueryLayout::offset(i / chunks, i % chunks * 16),
        batch.query(step.request, exists ? row : 0, kv_head()) + i % chunks * 8, exists);
  }
}

// As kwb::copy_async, for data that is read once: L2 drops it before anything else.
__device__ inline void copy_once(kwb::SharedAddress to, const Cached *from, bool inside) {
  unsigned long long policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
               "l"(from), "r"(inside ? 16 : 0), "l"(policy)
               : "memory");
}

// Up to CUDA 13.3, ptxas makes an illegal instruction of such a copy if it keeps part of the shared
// address in a uniform register. It cannot tell that what a lane gets from itself is uniform.
__device__ inline kwb::SharedAddress address_for_copies(const void *stage) {
  return __shfl_sync(~0u, kwb::shared_address(stage) + threadIdx.x, threadIdx.x) - threadIdx.x;
}

// Rows beyond the request's end become zeros, since an unused slot's NaN survives a weight of 0.
__device__ void copy_step(const Batch &batch, const PlannedStep &plan, Operands &operands) {
  constexpr int keys_at_once = threads / row_chunks;
  constexpr int passes = cfg::step_keys / keys_at_once;
  static_assert(passes * keys_at_once == cfg::step_keys);
  const Step step = plan.step;
  const int first_own = threadIdx.x / row_chunks;
  const int byte = threadIdx.x % row_chunks * 16;
  const kwb::SharedAddress stage = address_for_copies(operands.k);
  int pages[passes];
#pragma unroll
  for (int pass = 0; pass < passes; pass++)
    pages[pass] = plan.pages[first_own + pass * keys_at_once];
  if (!step.left) return;
  if (step.starts_piece) copy_queries(batch, step, operands);
#pragma unroll
  for (int pass = 0; pass < passes; pass++) {
    const int own = first_own + pass * keys_at_once;
    const int key = step.first_key + own;
    const bool inside = key < step.request.length;
    const kwb::SharedAddress to = stage + StageLayout::offset(own, byte);
    const size_t from =
        cache_offset(inside ? pages[pass] : 0, key, kv_head()) + byte / sizeof(Cached);
    copy_once(to, batch.k_cache + from, inside);
    copy_once(to + sizeof operands.k, batch.v_cache + from, inside);
  }
}

// One warp's attention: 16 rows, over its slice of each step's keys.
//
// An 8-bit cache is read as if it held 16-bit elements, which hands each lane other columns than
// the products expect. For the keys, the queries are loaded in the same order, and the sum is the
// same. For the values, `column_of` says where each sum belongs.
class Strip {
 public:
  __device__ explicit Strip(const Batch &batch) : batch(batch) {}

  __device__ void load_queries(const Operands &operands, const Step &step) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = 16 * strip + 8 * half + lane / 4;
      seen[half] = batch.seen(step.request, step.first_row + row);
#pragma unroll
      for (int i = 0; i < head_dim / 8; i++) {
        const int pair = i / 2 * 8 + (cache_is_fp8 ? lane % 4 * 2 + i % 2 : i % 2 * 4 + lane % 4);
        const unsigned at = QueryLayout::offset(row, 4 * pair);
        q[i / 2][i % 2 * 2 + half] = *reinterpret_cast<const unsigned *>(operands.q + at);
      }
    }
  }

  __device__ void attend(const Operands &operands, int step_first_key) {
    float scores[cfg::warp_keys / 2] = {};
    add_scores(scores, kwb::shared_address(operands.k));
    const float scale = batch.cap(scores);
    const int first_key = step_first_key + slice * cfg::warp_keys;
    kwb::mask_scores(scores, seen[0].end - first_key, seen[1].end - first_key);
    kwb::mask_scores_before(scores, seen[0].first - first_key, seen[1].first - first_key);
    float2 decay;
    if (softmax.absorb(scores, scale, decay)) kwb::scale_rows(sums, decay);
    unsigned p[cfg::warp_keys / 4];
    kwb::round_to_operand<T>(scores, p);
    add_values(p, kwb::shared_address(operands.v));
  }

  // Divides the sums by their rows' totals, and returns the rows' log-sum-exps.
  __device__ float2 close() {
    const auto result = softmax.finish();
    kwb::scale_rows(sums, {result.shares.x * batch.v_scale, result.shares.y * batch.v_scale});
    return result.lse;
  }

  // Leaves `round_rows` rows of the closed strip, from `first_row` on, in shared memory.
  __device__ void share(SharedRows &shared, int first_row, float2 lse) const {
    const bool lower = first_row >= 8;
    const unsigned row = lane / 4 - first_row % 8;
    if (row >= round_rows) return;
    float *o = reinterpret_cast<float *>(shared.o[warp][row]);
#pragma unroll
    for (int i = 0; i < head_dim / 4; i++) {
      o[column_of(i / 2, i % 2)] = lower ? sums[i / 2 * 4 + 2 + i % 2] : sums[i / 2 * 4 + i % 2];
    }
    if (lane % 4 == 0) shared.lse[warp][row] = lower ? lse.y : lse.x;
  }

  // Clearing the queries too tells the compiler that a merge may use their registers.
  __device__ void clear() {
    softmax = {};
#pragma unroll
    for (float &sum : sums) sum = 0;
#pragma unroll
    for (int i = 0; i < head_dim / 4; i++) q[i / 4][i % 4] = 0;
  }

 private:
  // The four numbers of one product, among those of several.
  template <class Number>
  __device__ static Number (&four(Number *all, int index))[4] {
    return reinterpret_cast<Number(&)[4]>(all[4 * index]);
  }

  template <int Low, int High>
  __device__ static unsigned widen(unsigned codes) {
    if constexpr (cache_is_fp8) codes = kwb::widen_fp8_pair<T, Cached, Low, High>(codes);
    return codes;
  }

  __device__ int column_of(int product, int side) const {
    const int own = lane % 4 * 2 + side;
    return cache_is_fp8 ? product / 2 * 16 + 2 * own + product % 2 : product * 8 + own;
  }

  __device__ unsigned offset(int key, int chunk) const {
    return StageLayout::offset(slice * cfg::warp_keys + key, 16 * chunk);
  }

  __device__ void add_scores(float *scores, kwb::SharedAddress keys) const {
#pragma unroll
    for (int chunk = 0; chunk < row_chunks; chunk += 4) {
#pragma unroll
      for (int eight = 0; eight < cfg::warp_keys / 8; eight++) {
        unsigned k[4];
        kwb::load_matrices(k, keys + offset(8 * eight + lane % 8, chunk + lane / 8));
#pragma unroll
        for (int i = 0; i < 4; i++) {
          if constexpr (cache_is_fp8) {
            kwb::mma<T>(four(scores, eight), q[chunk + i], widen<0, 1>(k[i]), widen<2, 3>(k[i]));
          } else if (i % 2 == 0) {
            kwb::mma<T>(four(scores, eight), q[(chunk + i) / 2], k[i], k[i + 1]);
          }
        }
      }
    }
  }

  __device__ void add_values(const unsigned *p, kwb::SharedAddress values) {
#pragma unroll
    for (int sixteen = 0; sixteen < cfg::warp_keys / 16; sixteen++) {
#pragma unroll
      for (int pair = 0; pair < row_chunks / 2; pair++) {
        unsigned v[4];
        kwb::load_matrices_transposed(
            v, values + offset(16 * sixteen + lane % 16, 2 * pair + lane / 16));
#pragma unroll
        for (int i = 0; i < 2; i++) {
          const int chunk = 2 * pair + i;
          const unsigned early = v[2 * i], late = v[2 * i + 1];  // eight keys each
          const auto &weights = four(p, sixteen);
          if constexpr (cache_is_fp8) {
            kwb::mma<T>(four(sums, 2 * chunk), weights, widen<0, 2>(early), widen<0, 2>(late));
            kwb::mma<T>(four(sums, 2 * chunk + 1), weights, widen<1, 3>(early), widen<1, 3>(late));
          } else {
            kwb::mma<T>(four(sums, chunk), weights, early, late);
          }
        }
      }
    }
  }

  const Batch &batch;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int slice = warp % cfg::slices;
  const int strip = warp / cfg::slices;
  Keys seen[2] = {};  // by the thread's upper and lower row
  unsigned q[head_dim / 16][4] = {};
  float sums[head_dim / 2] = {};
  kwb::OnlineSoftmax softmax;
};

// The end of a piece: what its warps have summed becomes output. The whole block calls.
struct Finisher {
  const Batch &batch;
  const Partials &partials;
  const Step &step;  // the piece's last
  const int first_part = step.first_part;
  const int last_part = step.last_part;
  const int rows = min(step.request.rows() - step.first_row, int(cfg::block_rows));

  __device__ void write_output(int row, int quad, const kwb::Attended &result) const {
    const size_t index = step.request.output_row(step.first_row + row, kv_head());
    reinterpret_cast<uint2 *>(batch.o + index * head_dim)[quad] = {
        kwb::matrix_pair<T>(result.o.x, result.o.y), kwb::matrix_pair<T>(result.o.z, result.o.w)};
    if (quad == 0) batch.lse[index] = result.lse;
  }

  __device__ void write_partial(int row, int quad, const kwb::Attended &result) const {
    const int slot = Partials::slot_of(blockIdx.y, first_part);
    __stcg(&partials.o[slot][row][quad], result.o);
    if (quad == 0) __stcg(&partials.lse[slot][row], result.lse);
  }

  // Merges the rows that the warps have shared, which are those from `first_row` on in each strip.
  __device__ void merge_slices(const SharedRows &shared, int first_row) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < cfg::strips * round_rows * quads; i += threads) {
      const int quad = i % quads;
      const int shared_row = i / quads % round_rows;
      const int strip = i / quads / round_rows;
      const int row = 16 * strip + first_row + shared_row;
      if (row >= rows) continue;
      const kwb::Attended result = kwb::merge_attended<cfg::slices>(cfg::slices, [&](int slice) {
        const int warp = strip * cfg::slices + slice;
        return kwb::Attended{shared.o[warp][shared_row][quad], shared.lse[warp][shared_row]};
      });
      if (first_part == last_part) {
        write_output(row, quad, result);
      } else {
        write_partial(row, quad, result);
      }
    }
  }

  __device__ void merge_parts() const {
#pragma unroll 1
    for (int i = threadIdx.x; i < rows * quads; i += threads) {
      const int quad = i % quads;
      const int row = i / quads;
      const auto part = [&](int index) {
        const int slot = Partials::slot_of(first_part + index, first_part);
        return kwb::Attended{__ldcg(&partials.o[slot][row][quad]),
                             __ldcg(&partials.lse[slot][row])};
      };
      write_output(row, quad,
                   kwb::merge_attended<parts_in_flight>(last_part - first_part + 1, part));
    }
  }

  __device__ void run(SharedRows &shared, Strip &strip) const {
    const float2 lse = strip.close();
#pragma unroll 1
    for (int first_row = 0; first_row < min(rows, 16); first_row += round_rows) {
      __syncthreads();  // the stage's operands, or the last round's rows, have been read
      strip.share(shared, first_row, lse);
      __syncthreads();  // every warp's rows are visible
      merge_slices(shared, first_row);
    }
    if (first_part < last_part) {
      __syncthreads();  // the whole partial result is written before it is counted
      unsigned *arrivals = partials.arrivals + Partials::block_of(first_part);
      const bool last = threadIdx.x == 0 && kwb::arrive_last(arrivals, last_part - first_part + 1);
      if (__syncthreads_or(last)) merge_parts();  // all threads now see the other blocks' results
    }
  }
};

// The lengths, the table and the cache are read one after the other. Asking for the start of the
// table beside the lengths takes one trip to memory out of that chain.
__device__ void prefetch_table(const Batch &batch) {
  constexpr int line_entries = 128 / sizeof(int);
  const size_t line = threadIdx.x * gridDim.x * gridDim.y + Partials::block_of(blockIdx.y);
  if (threadIdx.x < 32 && line * line_entries < size_t(batch.requests) * batch.table_width) {
    kwb::prefetch_l2(batch.page_table + line * line_entries);
  }
}

extern "C" __global__ void __launch_bounds__(threads, 1)
    paged_attention_decode(const __grid_constant__ Steps steps,
                           const __grid_constant__ Partials partials) {
  extern __shared__ __align__(128) char memory[];
  Shared &shared = *reinterpret_cast<Shared *>(memory);
  const Batch &batch = steps.batch;
  if constexpr (!cfg::chained) kwb::wait_for_previous_kernel();
  kwb::release_next_kernel();
  prefetch_table(batch);

  Part part(steps, blockIdx.y, gridDim.y);
#pragma unroll 1
  for (int index = 0; index < ahead; index++) plan_step(batch, part, shared.plan(index));
  kwb::copy_async_commit();
  kwb::copy_async_wait<0>();
  __syncthreads();  // the first steps' pages have landed
  if constexpr (cfg::chained) kwb::wait_for_previous_kernel();

  // The loop starts early, to fill the ring. Each turn commits one group of copies.
  Strip strip(batch);
#pragma unroll 1
  for (int index = -ahead;; index++) {
    if (index >= 0) {
      kwb::copy_async_wait<ahead - 1>();
      __syncthreads();  // this step's group has landed, and the stage before it has been read
    }
    copy_step(batch, shared.plan(index + ahead), shared.stage(index + ahead).operands);
    plan_step(batch, part, shared.plan(index + 2 * ahead));
    kwb::copy_async_commit();
    if (index < 0) continue;

    const Step step = shared.plan(index).step;
    Stage &stage = shared.stage(index);
    if (!step.left) return;
    if (step.starts_piece) strip.load_queries(stage.operands, step);
    strip.attend(stage.operands, step.first_key);
    if (step.left == 1) {
      Finisher{batch, partials, step}.run(stage.rows, strip);
      strip.clear();
    }
  }
}
