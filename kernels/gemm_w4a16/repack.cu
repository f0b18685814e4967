// Gathers b, its scales and its zeros into the tiles of tile.cuh, one tile for each block.
// Signed codes and zeros both gain 8, which leaves their difference as it is. Beyond b's edges the
// scales are zero.
#include "tile.cuh"

__device__ unsigned unsigned_code(const unsigned char *codes, long long index) {
  return (codes[index / 2] >> index % 2 * 4 & 15) ^ (cfg::signed_codes ? 8 : 0);
}

template <class Packed>
__device__ void store_zeros(Packed &tile, int span, int pair, unsigned zeros) {
  if constexpr (cfg::with_zeros) tile.zeros[span][pair] = zeros;
}

extern "C" __global__ void __launch_bounds__(128)
    repack(const unsigned char *b, const unsigned short *scales, const unsigned char *zeros,
           Tile *tiles, long long n, long long k) {
  const long long slabs = (n + tile_rows - 1) / tile_rows;
  const int pair = threadIdx.x / 4;
  const long long first_row = blockIdx.x % slabs * tile_rows + 2 * pair;
  const long long first_k = blockIdx.x / slabs * tile_k;
  Tile &tile = tiles[blockIdx.x];

  for (int step = 0; step < tile_k / word_k; step++) {
    unsigned word = 0;
#pragma unroll
    for (int fragment = 0; fragment < 4; fragment++) {
      const long long row = first_row + fragment % 2;
      const long long column = first_k + step * word_k + fragment / 2 * 8 + threadIdx.x % 4 * 2;
      if (row >= n || column >= k) continue;
      for (int half = 0; half < 2; half++)
        word |= unsigned_code(b, row * k + column + half) << code_shift(fragment, half);
    }
    tile.codes[step / line_words][threadIdx.x].of_step[step % line_words] = word;
  }

  for (int span = threadIdx.x % 4; span < tile_spans; span += 4) {
    const long long column = first_k + span * span_k;
    unsigned scale_pair = 0, zero_pair = 0;
    for (int i = 0; i < 2 && first_row + i < n && column < k; i++) {
      const long long place = column / cfg::group * n + first_row + i;
      scale_pair |= unsigned(scales[place]) << 16 * i;
      if (cfg::with_zeros) zero_pair |= unsigned_code(zeros, place) << 4 * i;
    }
    tile.scales[span][pair] = scale_pair;
    store_zeros(tile, span, pair, zero_pair);
  }
}
