// The warpgroups that compute attention on Hopper, for the versions of attention_hopper and for
// paged_attention_prefill.
//
// Each consumer warpgroup owns 64 rows of queries, and walks the keys from the last block to the
// first. In a step, it starts two products, the new scores q k^T and the last step's p v, and does
// the new scores' softmax while p v runs. With `take_turns` the consumers start their products in a
// fixed order, which puts each one's softmax beside another's products. Steps run on from tile to
// tile without a pause.
#pragma once

#include <kwb/pipeline.cuh>
#include <kwb/softmax.cuh>
#include <kwb/trace.cuh>
#include <kwb/wgmma.cuh>

using T = cfg::dtype;
using Ring = kwb::Pipeline<cfg::stages>;

// An operand lies in boxes of 64 columns, with swizzled rows of 128 bytes.
constexpr int boxes = cfg::head_dim / 64;
constexpr int q_box_bytes = 64 * 128;
constexpr int key_box_bytes = cfg::block_keys * 128;

using Scores = float[cfg::block_keys / 2];
using Sums = float[cfg::head_dim / 2];

// `Work` says what a warp's rows are, and where their results go. It has:
//
// - `shared`, with the operands q, k and v, and with k_ring and v_ring;
// - `warp`, the warp's number among the consumers';
// - `take_tile()`, which waits for the next `Tile` and its queries. One with no `steps` is the end;
// - `release_queries()`;
// - `prepare(scores, tile, step)`, which masks the scores and returns their scale in base 2;
// - `close(tile, result)`, which takes the log-sum-exp and returns what to multiply the sums by;
// - `write(tile, sums)`.
template <class Work>
struct Consumer {
  using Tile = typename Work::Tile;

  Work work;
  // These live outside: the compiler leaves a struct of this size in local memory.
  Scores &scores;
  Sums &sums;
  unsigned (&q)[cfg::head_dim / 4];
  const int index = work.warp / 4;

  Ring::Cursor k_at, v_at;
  kwb::OnlineSoftmax softmax;
  unsigned p[cfg::block_keys / 4];

  // Each turn is a barrier of two warpgroups: the one that waits for it and the one before.
  __device__ void wait_for_turn() {
    if constexpr (cfg::take_turns) kwb::named_barrier_sync(1 + index, 256);
  }

  __device__ void pass_turn() {
    if constexpr (cfg::take_turns) kwb::named_barrier_arrive(1 + (index + 1) % cfg::consumers, 256);
  }

  __device__ Tile take_tile() {
    const int lane = threadIdx.x % 32;
    KWB_TRACE_WAIT("queries");
    const Tile tile = work.take_tile();
    KWB_TRACE_WORK("first step");
    if (cfg::q_in_registers && tile.steps) {
#pragma unroll
      for (int i = 0; i < cfg::head_dim / 16; i++) {
        const unsigned offset =
            (work.warp % 4 * 16 + lane % 16) * 128 + i % 4 * 32 + lane / 16 * 16;
        const kwb::SharedAddress box = kwb::shared_address(work.shared.q[index][i / 4]);
        kwb::load_matrices(q + 4 * i, box + kwb::swizzled<128>(offset));
      }
    }
    return tile;
  }

  // A shorter array takes only the block's first keys.
  template <int Length>
  __device__ void start_scores(float (&scores)[Length]) {
    const kwb::SharedOperand<> queries(work.shared.q[index]);
    const kwb::SharedOperand<> keys(work.shared.k[k_at.stage]);
    work.shared.k_ring.wait(k_at);
    wait_for_turn();
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < cfg::head_dim / 16; i++) {
      const auto b = (keys + i / 4 * key_box_bytes).step(i % 4);
      if constexpr (cfg::q_in_registers) {
        kwb::wgmma<T>(scores, q + 4 * i, b, i > 0);
      } else {
        kwb::wgmma<T>(scores, (queries + i / 4 * q_box_bytes).step(i % 4), b, i > 0);
      }
    }
    kwb::wgmma_commit();
  }

  // Of the block's first `Keys`. Unless `add`, the sums start anew.
  template <int Keys = cfg::block_keys>
  __device__ void start_values(bool add = true) {
    const kwb::SharedOperand<kwb::Major::mn> values(work.shared.v[v_at.stage], key_box_bytes);
    work.shared.v_ring.wait(v_at);
    kwb::wgmma_fence();
#pragma unroll
    for (int i = 0; i < Keys / 16; i++) {
      kwb::wgmma<T>(sums, p + 4 * i, values.step(i), add || i > 0);
    }
    kwb::wgmma_commit();
  }

  // Once the scores have arrived.
  template <int Length>
  __device__ bool weigh(float (&scores)[Length], const Tile &tile, int step, float2 &decay) {
    kwb::wgmma_pin(scores);
    work.shared.k_ring.release(k_at.stage);
    k_at.advance();
    if (step == (cfg::q_in_registers ? tile.steps - 1 : 0)) {
      __syncwarp();  // every lane has read its queries
      work.release_queries();
    }
    const float scale = work.prepare(scores, tile, step);
    return softmax.absorb(scores, scale, decay);
  }

  __device__ void finish_values() {
    kwb::wgmma_wait<0>();
    kwb::wgmma_pin(sums);
    work.shared.v_ring.release(v_at.stage);
    v_at.advance();
  }

  // Starts the softmax anew, and returns what to multiply the sums by.
  __device__ float2 close_softmax(const Tile &tile) {
    const auto result = softmax.finish();
    softmax = {};
    return work.close(tile, result);
  }

  __device__ void write_output(const Tile &tile, float2 shares) {
    KWB_TRACE_WORK("output");
    kwb::scale_rows(sums, shares);
    work.write(tile, sums);
  }

  __device__ void start_products() {
    kwb::wgmma_pin(p);
    kwb::wgmma_pin(sums);
    start_scores(scores);
    start_values();
    pass_turn();
  }

  // The very first step, which has no values to add.
  __device__ void open(const Tile &tile) {
    float2 decay;
    if (index == cfg::consumers - 1) pass_turn();
    start_scores(scores);
    pass_turn();
    kwb::wgmma_wait<0>();
    weigh(scores, tile, tile.steps - 1, decay);
    kwb::round_to_operand<T>(scores, p);
  }

  // Any step but a tile's first, once its products have been started.
  __device__ void finish_step(const Tile &tile, int step) {
    float2 decay;
    kwb::wgmma_wait<1>();
    // A wait of its own in the branch keeps ptxas from moving the other above the softmax.
    if (weigh(scores, tile, step, decay)) {
      kwb::wgmma_wait<0>();
      kwb::wgmma_pin(sums);
      kwb::scale_rows(sums, decay);
    }
    finish_values();
    kwb::round_to_operand<T>(scores, p);
  }

  // Once the very last values have been started.
  __device__ void end(const Tile &tile) {
    const float2 shares = close_softmax(tile);
    finish_values();
    write_output(tile, shares);
    if (index == 0) wait_for_turn();  // takes up the last one that was passed
  }

  __device__ void run() {
    KWB_TRACE_ROLE("consumer");
    float2 decay;
    Tile tile = take_tile();
    if (!tile.steps) return;
    open(tile);
    for (;;) {
      KWB_TRACE_WORK("later steps");
      for (int step = tile.steps - 2; step >= 0; step--) {
        start_products();
        finish_step(tile, step);
      }
      const Tile next = take_tile();
      if (!next.steps) break;
      start_products();
      const float2 shares = close_softmax(tile);
      kwb::wgmma_wait<1>();
      weigh(scores, next, next.steps - 1, decay);
      finish_values();
      kwb::round_to_operand<T>(scores, p);
      write_output(tile, shares);
#pragma unroll
      for (float &sum : sums) sum = 0;
      tile = next;
    }
    kwb::wgmma_pin(p);
    start_values();
    end(tile);
  }
};

// Runs a consumer warp to the end of its work.
template <class Work>
__device__ void consume(const Work &work) {
  Scores scores;
  Sums sums = {};
  unsigned q[cfg::head_dim / 4];
  Consumer<Work>{work, scores, sums, q}.run();
}
