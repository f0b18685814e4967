// The matrix products of a single warp.
#include <math.h>

#include "exec/sim/isa/atomic.h"
#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/narrow.h"

enum { TERM_D, TERM_A, TERM_B, TERM_C, TERM_SCALES_OF_A, TERM_SCALES_OF_B = 6, SCALED_TERMS = 8 };
enum { SCALE_TYPE = 4, SIDE = 8 };

// Four lanes hold a row of A and the one 8 below it, or a column of B. The selector says which of
// them supply the scales, and from which byte on.
static void read_scales(const Warp *warp, const Instruction *in, int term, int count,
                        Factor *factor) {
  const int scales = kind_scales(in);
  const int halves = count / 8;
  const uint64_t byte = (uint16_t)term_lanes(warp, in, term + 1, 0)[0];
  const uint64_t thread = (uint16_t)term_lanes(warp, in, term + 1, 1)[0];
  if (byte >= MAX_SCALES || byte % (uint64_t)scales || thread * (uint64_t)halves >= 4) {
    warp_fail(warp, in, -1, VERDICT_FAULT, "bad_operand",
              "selects byte %d and thread %d for the scales of %s; the byte is a multiple of %d "
              "below 4, and the thread is below %d",
              (int)byte, (int)thread, term == TERM_SCALES_OF_A ? "A" : "B", scales, 4 / halves);
  }
  for (int i = 0; i < count; i++) {
    const uint64_t word = term_lanes(warp, in, term, 0)[i % 8 * 4 + (int)thread * halves + i / 8];
    for (int scale = 0; scale < scales; scale++)
      factor->scales[scale][i] = (uint8_t)(word >> 8 * ((int)byte + scale));
  }
}

static void read_factor(const Warp *warp, const Instruction *in, int term, int count,
                        Factor *factor) {
  const Type type = in->k == 32 ? type_in_a_byte(in->types[term]) : in->types[term];
  fragment_read_a(warp, &in->terms.items[term], type, count, factor);
  factor_prepare(factor, type, in->k, count);
}

static bool is_narrow(const Instruction *in) {
  return type_is_real(in->types[TERM_A]) && TYPES[in->types[TERM_A]].bits <= 8;
}

// The types of mma are those of D, A, B and C. B's fragment is that of an A with 8 rows.
static void multiply(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge_whole(warp, in, mask)) return;
  Product *product = product_begin(warp, in);
  read_factor(warp, in, TERM_A, in->m, &product->a);
  read_factor(warp, in, TERM_B, in->n, &product->b);
  const int scales = kind_scales(in);
  if (scales) {
    read_scales(warp, in, TERM_SCALES_OF_A, in->m, &product->a);
    read_scales(warp, in, TERM_SCALES_OF_B, in->n, &product->b);
  }
  fragment_read_sums(warp, &in->terms.items[TERM_C], in->types[TERM_C], in->m, product);
  if (is_narrow(in)) {
    product_compute_narrow(product, in->m, scales, in->types[SCALE_TYPE]);
  } else {
    product_compute(product, in->m);
  }
  fragment_write_sums(warp, &in->terms.items[TERM_D], in->m, product, 0);
}

// Hopper has no mma for fp8. It widens the first two bytes of each register to f16 for one product
// and the others for a second, and then adds C in an ordinary way.
static void multiply_bytes(Warp *warp, const Instruction *in, uint32_t mask) {
  if (warp->machine->executor->target->compute_capability >= 120) {
    multiply(warp, in, mask);
    return;
  }
  if (!warp_converge_whole(warp, in, mask)) return;
  Product *product = product_begin(warp, in);
  uint32_t old[PRODUCT_ROWS][SIDE];
  fragment_read_sums(warp, &in->terms.items[3], in->types[3], in->m, product);
  for (int row = 0; row < in->m; row++) {
    memcpy(old[row], product->sums[row], sizeof *old);
    memset(product->sums[row], 0, sizeof *old);
  }
  product->depth = in->k / 2;
  for (int half = 0; half < 2; half++) {
    for (int term = 1; term <= 2; term++) {
      Factor *factor = term == 1 ? &product->a : &product->b;
      const int count = term == 1 ? in->m : in->n;
      fragment_read_a(warp, &in->terms.items[term], in->types[term], count, factor);
      for (int k = 0; k < product->depth; k++)
        memmove(factor->value[k], factor->value[k / 2 * 4 + half * 2 + k % 2],
                sizeof(float) * (size_t)count);
      factor_prepare(factor, TYPE_F16, product->depth, count);
    }
    product_compute(product, in->m);
  }
  for (int row = 0; row < in->m; row++) {
    for (int i = 0; i < SIDE; i++)
      product->sums[row][i] =
          (uint32_t)combine_values(COMBINE_ADD, in->types[0], product->sums[row][i], old[row][i]);
  }
  fragment_write_sums(warp, &in->terms.items[0], in->m, product, 0);
}

static void multiply_doubles(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge_whole(warp, in, mask)) return;
  const int halves = in->m / SIDE;
  Lanes results[4];
  for (int i = 0; i < 2 * halves; i++) {
    for (int lane = 0; lane < WARP_LANES; lane++) {
      const int column = lane % 4 * 2 + i % 2;
      double sum = f64_of(term_lanes(warp, in, 3, i)[lane]);
      for (int k = 0; k < in->k; k++) {
        const double a =
            f64_of(term_lanes(warp, in, 1, k / 4 * halves + i / 2)[lane / 4 * 4 + k % 4]);
        sum = fma(a, f64_of(term_lanes(warp, in, 2, k / 4)[column * 4 + k % 4]), sum);
      }
      results[i].lane[lane] = f64_bits(sum);
    }
  }
  for (int i = 0; i < 2 * halves; i++)
    memcpy(term_lanes(warp, in, 0, i), &results[i], sizeof(Lanes));
}

static bool holds(const Instruction *in, int term, int elements) {
  const int bits = MIN_OF(TYPES[in->types[term]].bits, 32);
  return bits && in->terms.items[term].count * WARP_LANES * 32 == elements * bits;
}

static bool check_multiply(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  const Type sum = in->types[0];
  const bool doubles = sum == TYPE_F64 && in->types[1] == sum && in->types[2] == sum;
  if (is_narrow(in)) in->execute = multiply_bytes;
  if (doubles) in->execute = multiply_doubles;
  if (!strstr(in->mnemonic, ".row.col")) return false;  // the layouts of A and B
  return (doubles || product_admits(in)) && in->types[3] == sum && (in->m == 8 || in->m == 16) &&
         in->n == 8 && in->k <= MAX_DEPTH_OF_PRODUCT && (in->k <= 16 || in->k % 16 == 0) &&
         holds(in, 0, in->m * in->n) && holds(in, 1, in->m * in->k) &&
         holds(in, 2, in->n * in->k) && holds(in, 3, in->m * in->n);
}

static bool factor_fits(const Instruction *in, int term, int registers) {
  const Type type = in->types[term];
  const bool fits_kind = in->k == 32 ? type >= TYPE_E4M3 && type <= TYPE_E2M1 : type == TYPE_E2M1;
  return fits_kind && in->terms.items[term].count == registers;
}

static bool scales_fit(const Instruction *in) {
  const int scales = kind_scales(in);
  if (in->terms.count < SCALED_TERMS) return scales == 0;
  const Type type = in->types[SCALE_TYPE];
  return scales > 0 && in->types[TERM_D] == TYPE_F32 &&
         (type == TYPE_UE8M0 || (type == TYPE_UE4M3 && scales == MAX_SCALES)) &&
         in->terms.items[TERM_SCALES_OF_A + 1].count == 2 &&
         in->terms.items[TERM_SCALES_OF_B + 1].count == 2;
}

static bool check_narrow(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  const Type sum = in->types[TERM_D];
  const int registers = sum == TYPE_F32 ? 4 : 2;
  return in->kind && strstr(in->mnemonic, ".row.col") && in->m == 16 && in->n == 8 &&
         in->k == kind_depth(in->kind) && (sum == TYPE_F32 || sum == TYPE_F16) &&
         in->types[TERM_C] == sum && in->terms.items[TERM_D].count == registers &&
         in->terms.items[TERM_C].count == registers && factor_fits(in, TERM_A, 4) &&
         factor_fits(in, TERM_B, 2) && scales_fit(in);
}

#define MMA_WORDS "sync aligned shape row col "
#define MMA_TYPES                                                                          \
  (ONLY(F16) | ONLY(BF16) | ONLY(TF32) | ONLY(F32) | ONLY(F64) | ONLY(E4M3) | ONLY(E5M2) | \
   ONLY(S8) | ONLY(U8) | ONLY(S4) | ONLY(U4) | ONLY(S32))
#define NARROW_TYPES \
  (ONLY(F16) | ONLY(F32) | ONLY(E4M3) | ONLY(E5M2) | ONLY(E2M3) | ONLY(E3M2) | ONLY(E2M1))

const Opcode MMA_OPCODES[] = {
    {"mma", "DSSS", MMA_TYPES, MMA_WORDS "satfinite rn", NULL, multiply, .refine = check_multiply,
     .more_types = 3},
    {"mma", "DSSS", NARROW_TYPES, MMA_WORDS "kind::f8f6f4", NULL, multiply, .refine = check_narrow,
     .more_types = 3},
    {"mma", "DSSSsSsS", NARROW_TYPES | ONLY(UE8M0) | ONLY(UE4M3),
     MMA_WORDS "kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4 block_scale scale_vec::1X scale_vec::2X "
               "scale_vec::4X",
     NULL, multiply, .refine = check_narrow, .more_types = 4},
    {0},
};
