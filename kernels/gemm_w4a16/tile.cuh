// The weights as `prepare` leaves them: tiles of 64 rows of b by 128 along k, each with its scales
// and zeros. Tiles follow one another along n, so that all blocks together read one run of memory.
// No tiling changes this form, so one copy of the weights serves every m.
//
// A tile is what one warpgroup multiplies, in the order of its registers. Thread t has rows
// 2 (t / 4) and the next, which stand where wgmma has a warp's rows r and r + 8; its sums are then
// neighbours in d. A word holds the thread's eight codes for one product, over 16 of k.
#pragma once

constexpr int tile_rows = 64, tile_k = 128;
constexpr int line_k = 64, word_k = 16;
constexpr int tile_lines = tile_k / line_k, line_words = line_k / word_k;
constexpr int row_pairs = tile_rows / 2;

// A span is a run along k that lies within one group.
constexpr int span_k = cfg::span_k, tile_spans = tile_k / span_k;
static_assert(span_k % word_k == 0 && tile_k % span_k == 0);

struct alignas(16) Words {
  unsigned of_step[line_words];
};

struct TileWithoutZeros {
  Words codes[tile_lines][128];
  unsigned scales[tile_spans][row_pairs];  // the first row's in the low half
};

struct TileWithZeros : TileWithoutZeros {
  unsigned char zeros[tile_spans][row_pairs];  // the first row's in the low four bits
};

template <bool WithZeros>
struct TileOf : TileWithoutZeros {};
template <>
struct TileOf<true> : TileWithZeros {};

using Tile = TileOf<cfg::with_zeros>;
static_assert(sizeof(Tile) == cfg::tile_bytes);

// Where in a word the code lies that goes into one half of one of wgmma's four registers. A mask
// then gives both halves of a register at once, and one shift serves two registers.
__device__ constexpr int code_shift(int fragment, int half) {
  return 4 * fragment + 16 * half;
}
