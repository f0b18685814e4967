// d = a b^T on Hopper's tensor cores. persistent.cuh moves and multiplies the tiles, and
// schedule.cuh orders them; what is left here is the layouts and the epilogue.
//
// The frame writes row-major tiles. For a column-major d it is given d^T = b a^T.
#include "epilogue.cuh"
#include "layouts.cuh"
#include "schedule.cuh"

struct Gemm : Schedule {
  using Input = cfg::dtype;
  using Output = cfg::dtype;
  static constexpr auto a_major = cfg::left_transposed ? kwb::Major::mn : kwb::Major::k;
  static constexpr auto b_major = cfg::right_transposed ? kwb::Major::mn : kwb::Major::k;

  const kwb::TensorMap &a, &b, &d;
  Epilogue epilogue;
  int rows, columns;

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    Stage &stage = shared.stages[slot];
    sharing_a().load<a_major>(stage.a, a, full, piece.plane, piece.row, step * cfg::block_k);
    sharing_b().load<b_major>(stage.b, b, full, piece.plane, piece.column, step * cfg::block_k);
  }

  __device__ bool finish(Sums &sums, const Piece &piece) const {
    if (!merge(sums, piece)) return false;
    if constexpr (Epilogue::is_identity) return true;
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int slab = 0; slab < slabs; slab++) {
#pragma unroll
      for (int i = 0; i < cfg::block_n / 2; i++) {
        // Sums beyond the edge are dropped by the store, so they may read any c and bias.
        const int row = min(piece.row + slab * 64 + lane / 4 + i / 2 % 2 * 8, rows - 1);
        const int column = min(piece.column + i / 4 * 8 + lane % 4 * 2, columns - 2) + i % 2;
        const size_t offset = offset_of<false>(piece.plane, row, column, rows, columns);
        sums[slab][i] = epilogue(sums[slab][i], offset, d_transposed ? row : column);
      }
    }
    return true;
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    gemm_hopper(const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap b,
                const __grid_constant__ kwb::TensorMap d, Schedule schedule, Epilogue epilogue,
                int rows, int columns) {
  run_persistent(
      Gemm{schedule, d_transposed ? b : a, d_transposed ? a : b, d, epilogue, rows, columns});
}
