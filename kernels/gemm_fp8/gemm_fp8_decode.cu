// d = a b^T from 8-bit factors for up to 128 tokens, in the frame of gemm_decode.
// The tensor cores sum 128 terms at a time; each such partial sum is scaled and added in f32.
#include "../gemm/decode.cuh"
#include "scales.cuh"

using Scales = StepScales<cfg::block_m, cfg::scale_blocks, cfg::depth>;

struct Gemm {
  static constexpr bool starts_early = cfg::chained;

  const kwb::TensorMap &a_scales, &b_scales;
  TensorScales tensor_scales;
  cfg::out_dtype *d;
  int m, n;
  float scale = starts_early ? 1 : tensor_scales.whole();

  __device__ void load_more(Shared &shared, int slot, kwb::Mbarrier &full, const Place &place,
                            int step) const {
    if constexpr (cfg::by_block) full.expect(Scales::bytes);  // the stage's own copies hold it open
    Scales::of(shared, slot)
        .load(a_scales, b_scales, full, place.token, place.weight, step * cfg::depth);
  }

  __device__ float factor(const Shared &shared, int slot, int step, int line, int slab,
                          int i) const {
    // A kernel that starts early may not read the tensors' scales until it has waited.
    if constexpr (!cfg::by_block) return starts_early ? tensor_scales.whole() : 1;
    const Scales &scales = Scales::of(shared, slot);
    const int token = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    return scales.a[line][token] * scales.b[slab / 2][step * cfg::depth % 4 + line];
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
              factor(shared, slot, step, line, warp / 4 * slabs + slab, i) * partial[slab][i];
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
                    const __grid_constant__ kwb::TensorMap b_scales, TensorScales tensor_scales,
                    cfg::out_dtype *d, Operands operands) {
  run_decode(Gemm{a_scales, b_scales, tensor_scales, d, operands.m, operands.n}, a, b, operands);
}
