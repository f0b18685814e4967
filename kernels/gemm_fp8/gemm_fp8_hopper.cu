// d = a b^T from 8-bit factors, in the frame of gemm_hopper with consumers of its own.
//
// The tensor cores sum 128 terms at a time. Each such partial sum is then scaled and added in f32,
// while another warpgroup's products keep the tensor cores busy.
#include "scaled.cuh"

static_assert(cfg::scale_blocks == 1);

template <class Job>
struct PromotingConsumer {
  Shared &shared;
  Job &job;
  const int warp;
  const float whole_scale = job.tensor_scales.whole();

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
    const float *a_scales = scales.a[0] + row_in_tile(warp) + threadIdx.x % 32 / 4;
    const float b_scale = cfg::by_block ? scales.b[0][step % 4] : whole_scale;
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
        KWB_TRACE_WAIT("loads");
        shared.pipeline.wait(at);
        KWB_TRACE_WORK("multiply");
        accumulate(sums, at.stage, piece.first_step + step);
      }
      KWB_TRACE_WORK("epilogue");
      writer.take(sums, piece);
      writer.store_tile();
    }
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1) gemm_fp8_hopper(
    const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap a_edge,
    const __grid_constant__ kwb::TensorMap b, const __grid_constant__ kwb::TensorMap b_edge,
    const __grid_constant__ kwb::TensorMap d, const __grid_constant__ kwb::TensorMap a_scales,
    const __grid_constant__ kwb::TensorMap b_scales, TensorScales tensor_scales, Schedule schedule,
    int m, int n) {
  const DenseProduct product = {schedule, a, a_edge, b, b_edge, m, n};
  run_persistent<PromotingConsumer>(ScaledProduct{product, d, a_scales, b_scales, tensor_scales});
}
