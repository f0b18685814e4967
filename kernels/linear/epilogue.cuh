// The epilogues: the norm's scale, the bias, the gate, the residual and quantisation, in that
// order. Any frame can use them whose threads hold a tile's row in pairs, as wgmma's accumulators
// do.
#pragma once

#include <kwb/approximate.cuh>
#include <kwb/convert.cuh>
#include <kwb/matrix.cuh>
#include <kwb/minifloat.cuh>
#include <kwb/reduce.cuh>

using T = cfg::dtype;

// With `gated`, a tile has some rows of the gate's half of b, and then the same of the other half.
constexpr int tile_width = cfg::block_n / cfg::halves;
constexpr int scale_columns = 128;
static_assert(!cfg::quantized || tile_width % scale_columns == 0, "a scale lies within a tile");

// One thread's share of a row of a tile. `Lanes` neighbouring lanes take its pairs in turn.
template <int Lanes>
struct RowShare {
  static constexpr int pairs = tile_width / (2 * Lanes);
  static_assert(pairs * 2 * Lanes == tile_width);

  float2 values[cfg::halves][pairs];
  int row, first_column;  // in d; the column is the tile's

  __device__ static int offset(int pair) {
    return 2 * (pair * Lanes + threadIdx.x % Lanes);
  }
  __device__ int column(int pair) const {
    return first_column + offset(pair);
  }
};

struct Epilogue {
  const T *bias, *residual;
  T *d;
  unsigned short *codes;
  float *scales;
  int m, width, k;

  // Leaves the results in the first half of the values. `squares` is the sum over the row of a.
  template <int Lanes>
  __device__ void apply(RowShare<Lanes> &share, float squares) const {
    const float scale = cfg::fused_norm ? rsqrtf(squares / k + float(cfg::eps)) : 1;
    const size_t row_start = size_t(min(share.row, m - 1)) * width;
#pragma unroll
    for (int i = 0; i < share.pairs; i++) {
      const int column = min(share.column(i), width - 2);  // beyond the edge, nothing is stored
#pragma unroll
      for (int half = 0; half < cfg::halves; half++) {
        float2 &sum = share.values[half][i];
        sum = {scale * sum.x, scale * sum.y};
        if constexpr (cfg::with_bias) add(sum, bias + half * width + column);
      }
      float2 &result = share.values[0][i];
      if constexpr (cfg::gated) {
        const float2 up = share.values[cfg::halves - 1][i];
        result = {silu(result.x) * up.x, silu(result.y) * up.y};
      }
      if constexpr (cfg::with_residual) add(result, residual + row_start + column);
    }
  }

  // Whole warps call.
  template <int Lanes>
  __device__ void store(const RowShare<Lanes> &share) const {
    if constexpr (cfg::quantized) {
#pragma unroll
      for (int block = 0; block < tile_width / scale_columns; block++) store_codes(share, block);
    } else {
#pragma unroll
      for (int i = 0; i < share.pairs; i++) {
        if (share.row >= m || share.column(i) >= width) continue;
        *reinterpret_cast<unsigned *>(d + size_t(share.row) * width + share.column(i)) =
            kwb::matrix_pair<T>(share.values[0][i].x, share.values[0][i].y);
      }
    }
  }

 private:
  __device__ static void add(float2 &sum, const T *pair) {
    const auto more = kwb::widen(kwb::load<2>(pair));
    sum = {sum.x + more[0], sum.y + more[1]};
  }

  __device__ static float silu(float x) {
    return x * kwb::approximate_reciprocal(1 + kwb::approximate_exp2(-kwb::log2_e * x));
  }

  // In the format fp8_1x128 of the op quantize.
  template <int Lanes>
  __device__ void store_codes(const RowShare<Lanes> &share, int block) const {
    constexpr int pairs = scale_columns / (2 * Lanes);
    constexpr float least_amax = 1e-4f, largest_code = 448;
    const float2 *values = share.values[0] + block * pairs;
    float amax = least_amax;
#pragma unroll
    for (int i = 0; i < pairs; i++)
      amax = fmaxf(amax, fmaxf(fabsf(values[i].x), fabsf(values[i].y)));
    const float scale = kwb::warp_max<Lanes>(amax) * (1 / largest_code);
    const float multiplier = kwb::approximate_reciprocal(scale);
    const int column = share.first_column + block * scale_columns;
    if (share.row >= m || column >= width) return;
    const size_t start = size_t(share.row) * width + column;
    if (threadIdx.x % Lanes == 0) scales[start / scale_columns] = scale;
#pragma unroll
    for (int i = 0; i < pairs; i++) {
      codes[(start + share.offset(i)) / 2] =
          kwb::encode_e4m3x2(values[i].x * multiplier, values[i].y * multiplier);
    }
  }
};
