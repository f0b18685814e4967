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

  __device__ float factor(int slot, int step, int row) const {
    if constexpr (!cfg::by_block) return job.scale;
    const Scales &scales = Scales::of(shared, slot);
    return scales.a[row_in_tile(warp) + threadIdx.x % 32 / 4 + row] * scales.b[0][step % 4];
  }

  __device__ void accumulate(Sums &sums, int slot, int step) {
    float partial[cfg::block_n / 2];
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
      kwb::wgmma_pin(partial);
      kwb::wgmma_fence();
      multiply_slab<Job>(partial, shared, slot, warp, slab, false);
      kwb::wgmma_commit();
      const float factors[] = {factor(slot, step, slab * 64), factor(slot, step, slab * 64 + 8)};
      kwb::wgmma_wait<0>();
      kwb::wgmma_pin(partial);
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
