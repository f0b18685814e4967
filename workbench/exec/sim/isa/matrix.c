// Moving the matrices of a single warp: ldmatrix, stmatrix and movmatrix.
#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/shared_matrix.h"

enum { SIDE = 8, STORES = 1 };

typedef uint16_t Tile[SIDE][SIDE];

// Lane l holds two neighbours in row l / 4 of a tile, or of its transpose.
static uint16_t *element(Tile tile, int lane, int which, bool transposed) {
  const int across = lane % 4 * 2 + which;
  return transposed ? &tile[across][lane / 4] : &tile[lane / 4][across];
}

static void tile_to_lanes(Tile tile, uint64_t *lanes, bool transposed) {
  for (int lane = 0; lane < WARP_LANES; lane++)
    lanes[lane] =
        *element(tile, lane, 0, transposed) | (uint32_t)*element(tile, lane, 1, transposed) << 16;
}

static void lanes_to_tile(const uint64_t *lanes, Tile tile, bool transposed) {
  for (int lane = 0; lane < WARP_LANES; lane++) {
    *element(tile, lane, 0, transposed) = (uint16_t)lanes[lane];
    *element(tile, lane, 1, transposed) = (uint16_t)(lanes[lane] >> 16);
  }
}

// Rows of 16 bytes, one for each lane that gives an address.
typedef union {
  unsigned char bytes[WARP_LANES][CHUNK_BYTES];
  Tile tiles[WARP_LANES / SIDE];
} Rows;

static int rows_of_one_matrix(const Instruction *in) {
  return in->m == 16 && in->n == 16 ? 16 : 8;
}

// The element that a byte of a lane's register stands for.
static unsigned char *element_of(const Instruction *in, Rows *rows, int index, int lane, int byte) {
  const int group = lane / 4;
  const int member = lane % 4;
  if (in->variant == STORES)
    return &rows->bytes[index * 8 + member * 2 + byte % 2][group + byte / 2 * 8];
  if (in->m == 8) return &rows->bytes[index * 8 + group][member * 4 + byte];
  return &rows->bytes[index / 2 * 16 + member * 4 + byte][group + index % 2 * 8];
}

static void move_row(const Accessor *accessor, const Access *access, unsigned char *row) {
  const Instruction *in = accessor->in;
  unsigned char *host = access->host[accessor->lane];
  const SharedPlace place = shared_place(accessor->warp, access->address[accessor->lane]);
  if (in->variant == STORES) {
    history_shared(accessor, place.block, place.offset, CHUNK_BYTES,
                   touch_of_write(host, row, CHUNK_BYTES));
    memcpy(host, row, CHUNK_BYTES);
    return;
  }
  const int bits = in->packed_bits;
  history_shared(accessor, place.block, place.offset, bits ? 2 * (uint32_t)bits : CHUNK_BYTES,
                 TOUCH_READ);
  memcpy(row, host, CHUNK_BYTES);
  for (int i = 0; bits && i < CHUNK_BYTES; i++)
    row[i] = (unsigned char)chunk_element(host, bits, i);
}

static void move_bytes(const Instruction *in, Rows *rows, int index, uint64_t *lanes) {
  for (int lane = 0; lane < WARP_LANES; lane++) {
    if (in->variant != STORES) lanes[lane] = 0;
    for (int byte = 0; byte < 4; byte++) {
      unsigned char *at = element_of(in, rows, index, lane, byte);
      if (in->variant == STORES) *at = (unsigned char)(lanes[lane] >> 8 * byte);
      if (in->variant != STORES) lanes[lane] |= (uint64_t)*at << 8 * byte;
    }
  }
}

static void move_registers(const Warp *warp, const Instruction *in, Rows *rows) {
  const bool transposed = in->flags & FLAG_TRANSPOSE;
  for (int i = 0; i < in->terms.items[in->variant].count; i++) {
    uint64_t *lanes = term_lanes(warp, in, in->variant, i);
    if (in->types[0] != TYPE_B16) {
      move_bytes(in, rows, i, lanes);
    } else if (in->variant == STORES) {
      lanes_to_tile(lanes, rows->tiles[i], transposed);
    } else {
      tile_to_lanes(rows->tiles[i], lanes, transposed);
    }
  }
}

// The variant is the term that holds the registers.
static void move_matrices(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge_whole(warp, in, mask)) return;
  clock_meet(warp, ALL_LANES);
  const bool stores = in->variant == STORES;
  const uint32_t lanes = (uint32_t)low_bits(ALL_LANES, rows_of_one_matrix(in) * in->count);
  Access access;
  access_resolve(warp, in, &in->terms.items[!stores], in->spaces[0], lanes, CHUNK_BYTES,
                 stores ? USE_WRITE : USE_READ, &access);
  if (access.shared != lanes) {
    warp_fail(warp, in, first_lane(lanes & ~access.shared), VERDICT_FAULT, "out_of_bounds",
              "gives `%s` an address that is not in shared memory", in->mnemonic);
  }
  Rows rows = {0};
  if (stores) move_registers(warp, in, &rows);
  Accessor accessor = accessor_thread(warp, in, -1);
  EACH_LANE (lane, lanes) {
    accessor.lane = (int)lane;
    move_row(&accessor, &access, rows.bytes[lane]);
  }
  if (!stores) move_registers(warp, in, &rows);
  clock_meet(warp, ALL_LANES);
}

static bool check_bytes(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  const int rows = rows_of_one_matrix(in) * in->count;
  const bool transposed = in->flags & FLAG_TRANSPOSE;
  const bool shape_exists = in->variant == STORES
                                ? in->m == 16 && in->n == 8
                                : in->n == 16 && (in->m == 16 || (in->m == 8 && in->packed_bits));
  return shape_exists && !in->k && transposed == (in->m == 16) && rows <= WARP_LANES &&
         in->terms.items[in->variant].count == rows / 8 && !in->types[0] != !in->packed_bits;
}

static bool check_tiles(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  return in->terms.items[in->variant].count == in->count;
}

static void transpose(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge_whole(warp, in, mask)) return;
  Tile tile;
  lanes_to_tile(lanes_of(warp, in->first[1]), tile, false);
  tile_to_lanes(tile, lanes_of(warp, in->first[0]), true);
}

#define TILE_WORDS "sync aligned m8n8 x1 x2 x4 trans shared shared::cta"
#define BYTE_WORDS "sync aligned shape x1 x2 x4 trans shared shared::cta "

const Opcode MATRIX_OPCODES[] = {
    {"ldmatrix", "Da", ONLY(B16), TILE_WORDS, NULL, move_matrices, .refine = check_tiles},
    {"stmatrix", "aS", ONLY(B16), TILE_WORDS, NULL, move_matrices, STORES, .refine = check_tiles},
    {"movmatrix", "ds", ONLY(B16), TILE_WORDS, .execute = transpose},
    {"ldmatrix", "Da", ONLY(B8), BYTE_WORDS, NULL, move_matrices, .refine = check_bytes},
    {"ldmatrix", "Da", 0, BYTE_WORDS "b8x16 b4x16_p64 b6x16_p32", NULL, move_matrices,
     .refine = check_bytes},
    {"stmatrix", "aS", ONLY(B8), BYTE_WORDS, NULL, move_matrices, STORES, .refine = check_bytes},
    {0},
};
