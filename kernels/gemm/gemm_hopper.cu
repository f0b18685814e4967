// d = a b^T on Hopper's tensor cores. persistent.cuh moves and multiplies the tiles, and
// schedule.cuh orders them; what is left here is the layouts and the epilogue.
//
// The frame writes row-major tiles. For a column-major d it is given d^T = b a^T.
#include <kwb/vector.cuh>

#include "epilogue.cuh"
#include "layouts.cuh"
#include "schedule.cuh"

struct Gemm : Schedule {
  using Input = cfg::dtype;
  using Output = cfg::dtype;
  static constexpr auto a_major = cfg::left_transposed ? kwb::Major::mn : kwb::Major::k;
  static constexpr auto b_major = cfg::right_transposed ? kwb::Major::mn : kwb::Major::k;

  const kwb::TensorMap &a, &b, &d;
  Output *output;
  Epilogue epilogue;
  int rows, columns;

  __device__ void load(Shared &shared, int slot, kwb::Mbarrier &full, const Piece &piece,
                       int step) const {
    Stage &stage = shared.stages[slot];
    sharing_a().load<a_major>(stage.a, a, full, piece.plane, piece.row, step * cfg::block_k);
    sharing_b().load<b_major>(stage.b, b, full, piece.plane, piece.column, step * cfg::block_k);
  }

  // One row's pairs, which lie eight columns apart. Beyond the edge the store drops them.
  __device__ void amend_row(float *sums, int plane, int row, int first_column) const {
    using Pair = kwb::Pack<Input, 2>;
    const Input *c = epilogue.c + offset_of<false>(plane, row, first_column, rows, columns);
    Pair bias = {};
    if constexpr (cfg::with_bias && d_transposed) bias[0] = bias[1] = epilogue.bias[row];
#pragma unroll
    for (int i = 0; i < cfg::block_n; i += 8) {
      const bool inside = i < columns - first_column;
      Pair added = {};
      if (cfg::beta != 0 && inside) added = kwb::load<2>(c + i);
      if (cfg::with_bias && !d_transposed && inside)
        bias = kwb::load<2>(epilogue.bias + first_column + i);
      for (int j = 0; j < 2; j++)
        sums[i / 2 + j] = Epilogue::combine(sums[i / 2 + j], added[j], bias[j]);
    }
  }

  __device__ bool finish(Sums &sums, const Piece &piece) const {
    if (!merge(sums, piece)) return false;
    if constexpr (Epilogue::is_identity) return true;
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 2 * slabs; i++) {
      const int row = min(piece.row + i / 2 * 64 + i % 2 * 8 + lane / 4, rows - 1);
      amend_row(&sums[i / 2][i % 2 * 2], piece.plane, row, piece.column + lane % 4 * 2);
    }
    return true;
  }

  __device__ bool store_itself(const unsigned *pairs, const Piece &piece, int row,
                               int column) const {
    Output *matrix = output + offset_of<false>(piece.plane, 0, 0, rows, columns);
    if (cfg::direct) kwb::store_strip<cfg::strip>(matrix, rows, columns, pairs, row, column);
    return cfg::direct;
  }
};

extern "C" __global__ void __launch_bounds__(cfg::threads, 1)
    gemm_hopper(const __grid_constant__ kwb::TensorMap a, const __grid_constant__ kwb::TensorMap b,
                const __grid_constant__ kwb::TensorMap d, Schedule schedule, cfg::dtype *output,
                Epilogue epilogue, int rows, int columns) {
  run_persistent(Gemm{schedule, d_transposed ? b : a, d_transposed ? a : b, d, output, epilogue,
                      rows, columns});
}
