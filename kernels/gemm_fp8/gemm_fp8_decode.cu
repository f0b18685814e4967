// d = a b^T from 8-bit factors for up to 128 tokens, in the frame of gemm_decode.
// The tensor cores sum 128 terms at a time; each such partial sum is scaled and added in f32.
#include "../gemm/decode.cuh"
#include "scales.cuh"

using Scales = StepScales<cfg::block_m, cfg::scale_blocks>;
static_assert(cfg::depth == 1 || !cfg::by_block);

struct Gemm {
  const kwb::TensorMap &a_scales, &b_scales;
  const float *a_scale, *b_scale;
  cfg::out_dtype *d;
  int m, n;
  float scale = cfg::by_block ? 1 : __ldg(a_scale) * __ldg(b_scale);

  __device__ void load_more(Shared &shared, int slot, kwb::Mbarrier &full, const Place &place,
                            int step) const {
    if constexpr (cfg::by_block)
      Scales::of(shared, slot).load(a_scales, b_scales, full, place.token, place.weight, step);
  }

  __device__ float factor(const Shared &shared, int slot, int step, int slab, int i) const {
    if constexpr (!cfg::by_block) return 1;
    const Scales &scales = Scales::of(shared, slot);
    return scales.a[i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2] * scales.b[slab / 2][step % 4];
  }

  __device__ void accumulate(Sums &sums, const Shared &shared, int slot, int step, int warp) const {
#pragma unroll
    for (int line = 0; line < cfg::depth; line++) {
      Sums partial;
      kwb::wgmma_fence();
      multiply_line<cfg::dtype>(partial, shared.stages[slot], line, warp, false);
      await_products(partial);
#pragma unroll
      for (int slab = 0; slab < slabs; slab++) {
#pragma unroll
        for (int i = 0; i < cfg::block_m / 2; i++)
          sums[slab][i] +=
              factor(shared, slot, step, warp / 4 * slabs + slab, i) * partial[slab][i];
      }
    }
    __syncwarp();  // every lane has read its scales
  }

  __device__ void store(float left, float right, int token, int weight) const {
    if (token >= m || weight >= n) return;
    *reinterpret_cast<unsigned *>(d + size_t(token) * n + weight) =
        kwb::matrix_pair<cfg::out_dtype>(scale * left, scale * right);
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, cfg::blocks_per_sm)
    gemm_fp8_decode(const __grid_constant__ kwb::TensorMap a,
                    const __grid_constant__ kwb::TensorMap b,
                    const __grid_constant__ kwb::TensorMap a_scales,
                    const __grid_constant__ kwb::TensorMap b_scales, const float *a_scale,
                    const float *b_scale, cfg::out_dtype *d, Operands operands) {
  run_decode(Gemm{a_scales, b_scales, a_scale, b_scale, d, operands.m, operands.n}, a, b, operands);
}
