// d = a b^T from 8-bit factors, in the frame of gemm_hopper with consumers of its own.
//
// The tensor cores sum 128 terms at a time. Each such partial sum is then scaled and added in f32,
// while another warpgroup's products keep the tensor cores busy.
#include "../gemm/schedule.cuh"
#include "scales.cuh"

using Scales = StepScales<cfg::block_m, 1>;

struct Gemm : Schedule {
  using Input = cfg::dtype;
  using Output = cfg::out_dtype;
  static constexpr auto a_major = kwb::Major::k, b_major = kwb::Major::k;

  const kwb::TensorMap &a, &b, &d, &a_scales, &b_scales;
  float scale;  // of both whole tensors

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    if constexpr (cfg::by_block)
      Scales::of(shared, slot).load(a_scales, b_scales, full, piece.row, piece.column, step);
    sharing_a().load(shared.stages[slot].a, a, full, 0, piece.row, step * 128);
    sharing_b().load(shared.stages[slot].b, b, full, 0, piece.column, step * 128);
  }

  __device__ bool finish(Sums &sums, const Piece &piece) const {
    return merge(sums, piece);
  }
};

template <class Job>
struct PromotingConsumer {
  Shared &shared;
  Job &job;
  const int warp;

  __device__ PromotingConsumer(Shared &shared, Job &job, int warp)
      : shared(shared), job(job), warp(warp) {}

  // `value`, made to depend on `ready`. ptxas would otherwise multiply the scales as early as it
  // can, and stall for them between two products.
  __device__ float not_before(float value, float ready) const {
    const int zero = job.k_steps >> 31;
    return __int_as_float(__float_as_int(value) | __float_as_int(ready) & zero);
  }

  __device__ void accumulate(Sums &sums, int slot, int step) {
    const Scales &scales = Scales::of(shared, slot);
    const float *a_scales = scales.a + row_in_tile(warp) + threadIdx.x % 32 / 4;
    const float b_scale = cfg::by_block ? scales.b[0][step % 4] : job.scale;
    float partial[cfg::block_n / 2];
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      float factors[] = {b_scale, b_scale};
      if constexpr (cfg::by_block) {
        for (int i = 0; i < 2; i++) factors[i] = a_scales[slab * 64 + i * 8];
      }
      kwb::wgmma_pin(partial);
      kwb::wgmma_fence();
      multiply_slab<Job>(partial, shared, slot, warp, slab, false);
      kwb::wgmma_commit();
      kwb::wgmma_wait<0>();
      kwb::wgmma_pin(partial);
      if constexpr (cfg::by_block) {
        for (float &factor : factors) factor *= not_before(b_scale, partial[0]);
      }
      if (slab == slabs - 1) {
        __syncwarp();  // every lane has read its scales
        shared.pipeline.release(slot);
      }
#pragma unroll
      for (int i = 0; i < cfg::block_n / 2; i++) sums[slab][i] += factors[i / 2 % 2] * partial[i];
    }
  }

  __device__ void run() {
    Writer<Job> writer(shared, job, warp);
    Pipeline::Cursor at;
    for (int index = first_piece(); index < job.count(); index += piece_stride()) {
      const Piece piece = job.piece(index);
      Sums sums = {};
#pragma unroll 1
      for (int step = 0; step < piece.steps; step++, at.advance()) {
        shared.pipeline.wait(at);
        accumulate(sums, at.stage, piece.first_step + step);
      }
      writer.take(sums, piece);
      writer.store_tile();
    }
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    gemm_fp8_hopper(const __grid_constant__ kwb::TensorMap a,
                    const __grid_constant__ kwb::TensorMap b,
                    const __grid_constant__ kwb::TensorMap d,
                    const __grid_constant__ kwb::TensorMap a_scales,
                    const __grid_constant__ kwb::TensorMap b_scales, const float *a_scale,
                    const float *b_scale, Schedule schedule) {
  const float scale = cfg::by_block ? 1 : __ldg(a_scale) * __ldg(b_scale);
  run_persistent<PromotingConsumer>(Gemm{schedule, a, b, d, a_scales, b_scales, scale});
}
