// Logic, shifts and bit fields.
#include "exec/sim/isa/decode.h"
#include "exec/sim/machine.h"

// Truth tables, as lop3 takes them.
enum { TABLE_A = 0xF0, TABLE_B = 0xCC, TABLE_NOT_A = 0x0F };

static int width(const Instruction *in) {
  return TYPES[in->types[0]].bits;
}

static uint64_t look_up(uint64_t table, const uint64_t *x) {
  uint64_t result = 0;
  for (int row = 0; row < 8; row++) {
    if (table >> row & 1)
      result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) & (row & 1 ? x[2] : ~x[2]);
  }
  return result;
}

static uint64_t logic(const Instruction *in, const uint64_t *x) {
  return look_up((uint64_t)in->variant, x);
}

static uint64_t logic_3(const Instruction *in, const uint64_t *x) {
  (void)in;
  return look_up(x[3], x);
}

static void predicate_logic(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint64_t x[3] = {predicate_of(warp, in->first[1]), predicate_of(warp, in->first[2])};
  predicate_set(warp, in->first[0], mask, (uint32_t)logic(in, x));
}

static uint64_t is_zero(const Instruction *in, const uint64_t *x) {
  return !low_bits(x[0], width(in));
}

static uint64_t shift_left(const Instruction *in, const uint64_t *x) {
  return (uint32_t)x[1] < (uint32_t)width(in) ? x[0] << (uint32_t)x[1] : 0;
}

static uint64_t shift_right(const Instruction *in, const uint64_t *x) {
  const uint64_t value = type_extend(in->types[0], x[0]);
  const uint32_t amount = (uint32_t)x[1];
  if (TYPES[in->types[0]].is_signed) return (uint64_t)((int64_t)value >> MIN_OF(amount, 63));
  return amount < 64 ? value >> amount : 0;
}

static int clamped_or_wrapped(const Instruction *in, uint64_t amount) {
  return (int)(in->flags & FLAG_CLAMP ? MIN_OF((uint32_t)amount, 32) : amount & 31);
}

static uint64_t funnel_left(const Instruction *in, const uint64_t *x) {
  return (x[1] << 32 | (uint32_t)x[0]) << clamped_or_wrapped(in, x[2]) >> 32;
}

static uint64_t funnel_right(const Instruction *in, const uint64_t *x) {
  return (x[1] << 32 | (uint32_t)x[0]) >> clamped_or_wrapped(in, x[2]);
}

static uint64_t count_ones(const Instruction *in, const uint64_t *x) {
  return (uint64_t)__builtin_popcountll(low_bits(x[0], width(in)));
}

static uint64_t count_leading_zeros(const Instruction *in, const uint64_t *x) {
  const uint64_t value = low_bits(x[0], width(in));
  return (uint64_t)(value ? __builtin_clzll(value) - (64 - width(in)) : width(in));
}

static uint64_t find_highest(const Instruction *in, const uint64_t *x) {
  uint64_t value = type_extend(in->types[0], x[0]);
  if (TYPES[in->types[0]].is_signed && (int64_t)value < 0) value = ~value;
  if (!value) return UINT32_MAX;
  const int position = 63 - __builtin_clzll(value);
  return (uint64_t)(in->flags & FLAG_SHIFT_AMOUNT ? width(in) - 1 - position : position);
}

static uint64_t find_nth(const Instruction *in, const uint64_t *x) {
  (void)in;
  const int64_t offset = (int32_t)x[2];
  uint32_t position = (uint32_t)x[1];
  if (!offset) return position < 32 && x[0] >> position & 1 ? position : UINT32_MAX;
  for (int64_t left = offset < 0 ? -offset : offset; position < 32;) {
    if (x[0] >> position & 1 && !--left) return position;
    position += offset < 0 ? UINT32_MAX : 1;
  }
  return UINT32_MAX;
}

static uint64_t reverse(const Instruction *in, const uint64_t *x) {
  uint64_t result = 0;
  for (int bit = 0; bit < width(in); bit++) result = result << 1 | (x[0] >> bit & 1);
  return result;
}

static uint64_t extract_field(const Instruction *in, const uint64_t *x) {
  const int position = (uint8_t)x[1];
  const int length = (uint8_t)x[2];
  const int inside = MAX_OF(0, MIN_OF(length, width(in) - position));
  const uint64_t field = inside ? low_bits(x[0] >> position, inside) : 0;
  const bool negative = TYPES[in->types[0]].is_signed && length &&
                        x[0] >> MIN_OF(position + length - 1, width(in) - 1) & 1;
  return negative ? field | ~low_bits(~0ULL, inside) : field;
}

static uint64_t insert_field(const Instruction *in, const uint64_t *x) {
  const int position = (uint8_t)x[2];
  if (position >= width(in)) return x[1];
  const uint64_t field = low_bits(~0ULL, (uint8_t)x[3]) << position;
  return (x[1] & ~field) | (x[0] << position & field);
}

static uint64_t make_mask(const Instruction *in, const uint64_t *x) {
  return low_bits(~0ULL, clamped_or_wrapped(in, x[1])) << clamped_or_wrapped(in, x[0]);
}

static uint64_t extend_field(const Instruction *in, const uint64_t *x) {
  const int length = clamped_or_wrapped(in, x[1]);
  return extract_field(in, (const uint64_t[]){x[0], 0, (uint64_t)length});
}

enum { FORWARD = 1, BACKWARD, REPLICATE_8, CLAMP_LEFT, CLAMP_RIGHT, REPLICATE_16 };

static uint64_t permute(const Instruction *in, const uint64_t *x) {
  static const uint16_t SELECTORS[][4] = {
      [FORWARD] = {0x3210, 0x4321, 0x5432, 0x6543},
      [BACKWARD] = {0x5670, 0x6701, 0x7012, 0x0123},
      [REPLICATE_8] = {0x0000, 0x1111, 0x2222, 0x3333},
      [CLAMP_LEFT] = {0x3210, 0x3211, 0x3222, 0x3333},
      [CLAMP_RIGHT] = {0x0000, 0x1110, 0x2210, 0x3210},
      [REPLICATE_16] = {0x1010, 0x3232, 0x1010, 0x3232},
  };
  const uint64_t bytes = x[1] << 32 | (uint32_t)x[0];
  const uint64_t selectors = in->variant ? SELECTORS[in->variant][x[2] & 3] : x[2];
  uint64_t result = 0;
  for (int i = 0; i < 4; i++) {
    const uint64_t selector = selectors >> 4 * i;
    uint64_t byte = bytes >> 8 * (selector & 7) & 0xFF;
    if (selector & 8) byte = byte & 0x80 ? 0xFF : 0;
    result |= byte << 8 * i;
  }
  return result;
}

const Opcode BIT_OPCODES[] = {
    {"and", "dss", BIT_TYPES, .scalar = logic, .variant = TABLE_A & TABLE_B},
    {"or", "dss", BIT_TYPES, .scalar = logic, .variant = TABLE_A | TABLE_B},
    {"xor", "dss", BIT_TYPES, .scalar = logic, .variant = TABLE_A ^ TABLE_B},
    {"not", "ds", BIT_TYPES, .scalar = logic, .variant = TABLE_NOT_A},
    {"and", "dss", ONLY(PRED), .execute = predicate_logic, .variant = TABLE_A & TABLE_B},
    {"or", "dss", ONLY(PRED), .execute = predicate_logic, .variant = TABLE_A | TABLE_B},
    {"xor", "dss", ONLY(PRED), .execute = predicate_logic, .variant = TABLE_A ^ TABLE_B},
    {"not", "ds", ONLY(PRED), .execute = predicate_logic, .variant = TABLE_NOT_A},
    {"mov", "ds", ONLY(PRED), .execute = predicate_logic, .variant = TABLE_A},
    {"lop3", "dssss", ONLY(B32), .scalar = logic_3},
    {"cnot", "ds", BIT_TYPES, .scalar = is_zero},
    {"shl", "dss", BIT_TYPES, .scalar = shift_left},
    {"shr", "dss", BIT_TYPES | INTEGER_TYPES, .scalar = shift_right},
    {"shf.l", "dsss", ONLY(B32), "clamp wrap", .scalar = funnel_left},
    {"shf.r", "dsss", ONLY(B32), "clamp wrap", .scalar = funnel_right},
    {"popc", "ds", BIT_TYPES, .scalar = count_ones},
    {"clz", "ds", BIT_TYPES, .scalar = count_leading_zeros},
    {"bfind", "ds", INTEGER_TYPES, "shiftamt", .scalar = find_highest},
    {"fns", "dsss", ONLY(B32), .scalar = find_nth},
    {"brev", "ds", BIT_TYPES, .scalar = reverse},
    {"bfe", "dsss", INTEGER_TYPES, .scalar = extract_field},
    {"bfi", "dssss", BIT_TYPES, .scalar = insert_field},
    {"bmsk", "dss", ONLY(B32), "clamp wrap", .scalar = make_mask},
    {"szext", "dss", INT32_TYPES, "clamp wrap", .scalar = extend_field},
    {"prmt.b32", "dsss", .scalar = permute},
    {"prmt.b32.f4e", "dsss", .scalar = permute, .variant = FORWARD},
    {"prmt.b32.b4e", "dsss", .scalar = permute, .variant = BACKWARD},
    {"prmt.b32.rc8", "dsss", .scalar = permute, .variant = REPLICATE_8},
    {"prmt.b32.ecl", "dsss", .scalar = permute, .variant = CLAMP_LEFT},
    {"prmt.b32.ecr", "dsss", .scalar = permute, .variant = CLAMP_RIGHT},
    {"prmt.b32.rc16", "dsss", .scalar = permute, .variant = REPLICATE_16},
    {0},
};
