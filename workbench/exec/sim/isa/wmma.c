// The wmma interface. Its fragments are opaque, so these simply deal a matrix's elements out to
// lanes and registers in order, and start again where a fragment has room for more.
#include "exec/sim/access.h"
#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/product.h"
#include "exec/sim/memory/history.h"
#include "exec/sim/traffic.h"

enum { MATRIX_A, MATRIX_B, MATRIX_SUMS, MOST_ELEMENTS = 512, ALIGNMENT = 16 };

typedef struct {
  int rows, columns;
} Shape;

static Shape shape_of(const Instruction *in, int matrix) {
  return (Shape){matrix == MATRIX_B ? in->k : in->m, matrix == MATRIX_A ? in->k : in->n};
}

static void read_fragment(const Warp *warp, const PtxTerm *term, Type type, uint32_t *elements,
                          int count) {
  const int bits = TYPES[type].bits;
  const int packed = 32 / bits;
  for (int i = 0; i < count; i++) {
    const uint64_t value =
        lanes_of(warp, term->items[i / packed / WARP_LANES])[i / packed % WARP_LANES];
    elements[i] = (uint32_t)low_bits(value >> i % packed * bits, bits);
  }
}

static void write_fragment(const Warp *warp, const PtxTerm *term, Type type,
                           const uint32_t *elements, int count) {
  const int bits = TYPES[type].bits;
  const int packed = 32 / bits;
  for (int word = 0; word < term->count * WARP_LANES; word++) {
    uint64_t value = 0;
    for (int i = 0; i < packed; i++)
      value |= low_bits(elements[(word * packed + i) % count], bits) << i * bits;
    lanes_of(warp, term->items[word / WARP_LANES])[word % WARP_LANES] = value;
  }
}

// One contiguous row or column of the matrix in memory.
static unsigned char *access_line(Warp *warp, const Instruction *in, uint64_t address,
                                  uint32_t bytes, Use use) {
  if (address >> WINDOW_BITS != SHARED_WINDOW) traffic_count_range(warp, in, address, bytes, use);
  return access_range(warp, in, -1, address, bytes, MIN_OF(bytes, ALIGNMENT), use);
}

static void move_matrix(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  clock_meet(warp, ALL_LANES);
  const bool stores = in->terms.items[0].kind == TERM_ADDRESS;
  const bool by_columns = in->flags & FLAG_COLUMN_MAJOR;
  const Shape shape = shape_of(in, in->variant);
  const int length = by_columns ? shape.rows : shape.columns;
  const int count = shape.rows * shape.columns;
  const int lane = first_lane(mask);
  const size_t size = (size_t)TYPES[in->types[0]].bits / 8;
  const int64_t stride = in->terms.count > 2 ? (int32_t)lanes_of(warp, in->first[2])[lane] : length;
  const uint64_t start = access_address(warp, &in->terms.items[!stores], in->spaces[0], lane);
  uint32_t elements[MOST_ELEMENTS] = {0};
  if (stores) read_fragment(warp, &in->terms.items[1], in->types[0], elements, count);
  for (int line = 0; line < count / length; line++) {
    unsigned char *bytes =
        access_line(warp, in, start + (uint64_t)(line * stride) * size,
                    (uint32_t)((size_t)length * size), stores ? USE_WRITE : USE_READ);
    for (int i = 0; i < length; i++, bytes += size) {
      uint32_t *element =
          &elements[by_columns ? i * shape.columns + line : line * shape.columns + i];
      memcpy(stores ? (void *)bytes : element, stores ? (void *)element : bytes, size);
    }
  }
  if (!stores) write_fragment(warp, &in->terms.items[0], in->types[0], elements, count);
  clock_meet(warp, ALL_LANES);
}

static bool has_room(const Instruction *in, int term, Type type, int matrix) {
  const Shape shape = shape_of(in, matrix);
  const int count = shape.rows * shape.columns;
  return type && count > 0 && count <= MOST_ELEMENTS && in->m % 8 == 0 && in->n % 8 == 0 &&
         in->n <= 32 && in->k <= 16 &&
         count * TYPES[type].bits <= in->terms.items[term].count * WARP_LANES * 32;
}

static bool check_move(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  return has_room(in, in->terms.items[0].kind == TERM_ADDRESS, in->types[0], in->variant);
}

static void set_factor(const Warp *warp, const Instruction *in, int term, const uint32_t *elements,
                       int count, Factor *factor) {
  const Type type = in->types[term];
  const float *table = factor_table(warp, type);
  for (int k = 0; k < in->k; k++) {
    for (int i = 0; i < count; i++) {
      const uint32_t code = elements[term == 1 ? i * in->k + k : k * in->n + i];
      factor->value[k][i] = table ? table[code] : (float)real_decode(type, code);
    }
  }
  factor_prepare(factor, type, in->k, count);
}

static void multiply(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  uint32_t a[MOST_ELEMENTS] = {0};
  uint32_t b[MOST_ELEMENTS] = {0};
  uint32_t sums[MOST_ELEMENTS] = {0};
  read_fragment(warp, &in->terms.items[1], in->types[1], a, in->m * in->k);
  read_fragment(warp, &in->terms.items[2], in->types[2], b, in->k * in->n);
  read_fragment(warp, &in->terms.items[3], in->types[3], sums, in->m * in->n);
  Product *product = product_begin(warp, in);
  set_factor(warp, in, 2, b, in->n, &product->b);
  const size_t row_bytes = sizeof *sums * (size_t)in->n;
  for (int first = 0; first < in->m; first += PRODUCT_ROWS) {
    const int rows = MIN_OF(in->m - first, PRODUCT_ROWS);
    set_factor(warp, in, 1, &a[first * in->k], rows, &product->a);
    for (int row = 0; row < rows; row++)
      memcpy(product->sums[row], &sums[(first + row) * in->n], row_bytes);
    product_compute(product, rows);
    for (int row = 0; row < rows; row++)
      memcpy(&sums[(first + row) * in->n], product->sums[row], row_bytes);
  }
  write_fragment(warp, &in->terms.items[0], in->types[0], sums, in->m * in->n);
}

// With factors in f16, the mnemonic names only the types of D and C.
static bool check_multiply(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  if (!in->types[2]) {
    in->types[3] = in->types[1];
    in->types[1] = in->types[2] = TYPE_F16;
  }
  return product_admits(in) && in->types[3] == in->types[0] &&
         has_room(in, 0, in->types[0], MATRIX_SUMS) && has_room(in, 1, in->types[1], MATRIX_A) &&
         has_room(in, 2, in->types[2], MATRIX_B) && has_room(in, 3, in->types[3], MATRIX_SUMS);
}

#define WMMA_TYPES \
  (ONLY(F16) | ONLY(BF16) | ONLY(TF32) | ONLY(F32) | ONLY(S8) | ONLY(U8) | ONLY(S32))
#define WORDS "sync aligned shape row col global shared shared::cta "

const Opcode WMMA_OPCODES[] = {
    {"wmma.load.a", "Da?s", WMMA_TYPES, WORDS, NULL, move_matrix, MATRIX_A, .refine = check_move},
    {"wmma.load.b", "Da?s", WMMA_TYPES, WORDS, NULL, move_matrix, MATRIX_B, .refine = check_move},
    {"wmma.load.c", "Da?s", WMMA_TYPES, WORDS, NULL, move_matrix, MATRIX_SUMS,
     .refine = check_move},
    {"wmma.store.d", "aS?s", WMMA_TYPES, WORDS, NULL, move_matrix, MATRIX_SUMS,
     .refine = check_move},
    {"wmma.mma", "DSSS", WMMA_TYPES, WORDS "satfinite", NULL, multiply, 0, check_multiply, 1},
    {"wmma.mma", "DSSS", WMMA_TYPES, WORDS "satfinite", NULL, multiply, 0, check_multiply, 3},
    {0},
};
