#include "exec/sim/tcgen05/descriptor.h"

#include <inttypes.h>

#include "exec/sim/isa/narrow.h"

// The first bit of each field of an instruction descriptor.
enum {
  BIT_SPARSE = 2,
  BIT_SATURATE = 3,
  BIT_SUM_TYPE = 4,
  BIT_B_SCALE_BYTE = 4,
  BIT_A_TYPE = 7,
  BIT_B_TYPE = 10,
  BIT_NEGATE_A = 13,
  BIT_NEGATE_B = 14,
  BIT_TRANSPOSE_A = 15,
  BIT_TRANSPOSE_B = 16,
  BIT_N = 17,
  BIT_SCALE_TYPE = 23,
  BIT_M = 24,
  BIT_A_SCALE_BYTE = 29,
  BIT_DEPTH_96 = 31,
};

// And of a matrix descriptor.
enum { BIT_VERSION = 46, BIT_ABSOLUTE = 52, BIT_RESERVED = 53, BIT_SWIZZLE = 61 };

// Both hold the bit for sparse matrices, which only tcgen05.mma.sp may set.
static const uint32_t RESERVED = 1u << BIT_SPARSE | 1u << 6 | 1u << 23 | 1u << 29;
static const uint32_t RESERVED_WITH_SCALES = 0xF | 1u << 6;

static const Type FACTOR_TYPES[][8] = {
    [KIND_F16] = {TYPE_F16, TYPE_BF16},
    [KIND_TF32] = {[2] = TYPE_TF32},
    [KIND_I8] = {TYPE_U8, TYPE_S8},
    [KIND_F8F6F4] = {TYPE_E4M3, TYPE_E5M2, [3] = TYPE_E2M3, TYPE_E3M2, TYPE_E2M1},
    [KIND_MXF8F6F4] = {TYPE_E4M3, TYPE_E5M2, [3] = TYPE_E2M3, TYPE_E3M2, TYPE_E2M1},
    [KIND_MXF4] = {[1] = TYPE_E2M1},
    [KIND_MXF4NVF4] = {[1] = TYPE_E2M1},
};

static const Type SUM_TYPES[4] = {TYPE_F16, TYPE_F32, TYPE_S32};

static int field(uint64_t descriptor, int first_bit, int bits) {
  return (int)low_bits(descriptor >> first_bit, bits);
}

static ProductForm decode(const Instruction *in, uint32_t bits) {
  ProductForm form = {
      .m = field(bits, BIT_M, 5) * 16,
      .n = field(bits, BIT_N, 6) * 8,
      .k = kind_depth(in->kind),
      .sum = SUM_TYPES[field(bits, BIT_SUM_TYPE, 2)],
      .a = {FACTOR_TYPES[in->kind][field(bits, BIT_A_TYPE, 3)],
            .transposed = field(bits, BIT_TRANSPOSE_A, 1)},
      .b = {FACTOR_TYPES[in->kind][field(bits, BIT_B_TYPE, 3)],
            .transposed = field(bits, BIT_TRANSPOSE_B, 1)},
      .negated = field(bits, BIT_NEGATE_A, 1) != field(bits, BIT_NEGATE_B, 1),
      .saturates = field(bits, BIT_SATURATE, 1),
      .scales = kind_scales(in),
  };
  if (!form.scales) return form;
  form.sum = TYPE_F32;
  form.scale_type = field(bits, BIT_SCALE_TYPE, 1) ? TYPE_UE8M0 : TYPE_UE4M3;
  form.a.scale_byte = field(bits, BIT_A_SCALE_BYTE, 2);
  form.b.scale_byte = field(bits, BIT_B_SCALE_BYTE, 2);
  return form;
}

static bool sum_fits(ProductKind kind, const ProductForm *form) {
  if (kind == KIND_I8) return form->sum == TYPE_S32;
  if (form->sum != TYPE_F16) return form->sum == TYPE_F32;
  return kind == KIND_F8F6F4 || (form->a.type == TYPE_F16 && form->b.type == TYPE_F16);
}

// Each of these returns what is wrong, or NULL.
static const char *check_types(const Instruction *in, uint32_t bits, const ProductForm *form) {
  if (!form->a.type) return "its bits 7 to 9 name no type of A that this kind has";
  if (!form->b.type) return "its bits 10 to 12 name no type of B that this kind has";
  if (!sum_fits(in->kind, form))
    return "its bits 4 and 5 name no type of D that these factors have";
  if (form->saturates && in->kind != KIND_I8) return "only kind::i8 can saturate, as bit 3 asks";
  if (field(bits, BIT_NEGATE_A, 2) && in->kind == KIND_I8) return "kind::i8 cannot negate";
  if ((form->a.transposed || form->b.transposed) && in->kind >= KIND_MXF4)
    return "the kinds for 4 bits cannot transpose, as bit 15 or 16 asks";
  if (!form->scales) return NULL;
  if (form->scale_type == TYPE_UE4M3 && form->scales != MAX_SCALES)
    return "without bit 23 the scales are ue4m3, which only kind::mxf4nvf4 has, in blocks of 16";
  if (form->a.scale_byte % form->scales || form->b.scale_byte % form->scales)
    return "a scale's byte, in bits 29 and 30 or 4 and 5, is no multiple of the scales in a row";
  return NULL;
}

static const char *check_shape(Arena *arena, const Instruction *in, const ProductForm *form) {
  const int blocks = in->paired ? 2 : 1;
  const bool has_half_height = in->paired || !form->scales;
  if (form->m != 128 * blocks && !(has_half_height && form->m == 64 * blocks)) {
    return str_format(arena, "its M is %d, and must be %s", form->m,
                      in->paired     ? "128 or 256"
                      : form->scales ? "128"
                                     : "64 or 128");
  }
  const bool coarse = (form->b.transposed && form->k == 32) ||
                      (in->kind == KIND_I8 && (in->paired || form->n > 32));
  const int step = (coarse ? 16 : 8) * blocks;
  if (form->n && form->n <= MAX_COLUMNS && form->n % step == 0) return NULL;
  return str_format(arena, "its N is %d, and must be a multiple of %d up to 256", form->n, step);
}

static _Noreturn void refuse_sm_103(const TmemStamp *stamp, const char *feature) {
  const Warp *warp = stamp->warp;
  if (warp->machine->executor->target->compute_capability == 103) {
    warp_fail(warp, stamp->in, stamp->lane, VERDICT_UNSUPPORTED, "instruction",
              "asks for %s, which the simulator does not know; check it on a GPU", feature);
  }
  warp_fail(warp, stamp->in, stamp->lane, VERDICT_FAULT, "bad_descriptor",
            "gives `%s` a descriptor that asks for %s, which only sm_103a has", stamp->in->mnemonic,
            feature);
}

ProductForm descriptor_read_product(const TmemStamp *stamp, uint32_t descriptor) {
  const Instruction *in = stamp->in;
  Arena *arena = report_arena(stamp->warp);
  const ProductForm form = decode(in, descriptor);
  uint32_t reserved = descriptor & (form.scales ? RESERVED_WITH_SCALES : RESERVED);
  if (form.scales && field(descriptor, BIT_DEPTH_96, 1)) {
    if (in->kind >= KIND_MXF4) refuse_sm_103(stamp, "a depth of 96");
    reserved |= 1u << BIT_DEPTH_96;
  }
  const char *flaw = reserved ? str_format(arena, "its bit %d must be 0", __builtin_ctz(reserved))
                              : check_types(in, descriptor, &form);
  if (!flaw) flaw = check_shape(arena, in, &form);
  if (!flaw) return form;
  warp_fail(stamp->warp, in, stamp->lane, VERDICT_FAULT, "bad_descriptor",
            "gives `%s` the instruction descriptor 0x%08x: %s", in->mnemonic, descriptor, flaw);
}

static const char *check_matrix(uint64_t descriptor, const FactorForm *factor) {
  if (field(descriptor, BIT_VERSION, 3) != 1)
    return "its bits 46 to 48 must hold 1, unlike those of a descriptor for wgmma";
  if (field(descriptor, BIT_RESERVED, 8)) return "its bits 53 to 60 must be 0";
  const int swizzle = field(descriptor, BIT_SWIZZLE, 3);
  if (swizzle % 2 && swizzle != 1) return "its bits 61 to 63 name no swizzle";
  if (!factor || !factor->transposed) return NULL;
  if ((factor->type == TYPE_TF32) == (swizzle == 1)) return NULL;
  return "a transposed matrix has the swizzle 1, of 128 bytes in pieces of 32, if and only if it "
         "is of tf32";
}

void descriptor_check_matrix(const TmemStamp *stamp, uint64_t descriptor, const char *name,
                             const FactorForm *factor) {
  if (field(descriptor, BIT_ABSOLUTE, 1)) refuse_sm_103(stamp, "an absolute leading address");
  const char *flaw = check_matrix(descriptor, factor);
  if (!flaw) return;
  warp_fail(stamp->warp, stamp->in, stamp->lane, VERDICT_FAULT, "bad_descriptor",
            "gives `%s` the descriptor 0x%016" PRIx64 " for %s: %s", stamp->in->mnemonic,
            descriptor, name, flaw);
}
