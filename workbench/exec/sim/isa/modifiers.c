#include "exec/sim/isa/modifiers.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
  const char *word;
  uint32_t flags;
  size_t setting;  // the offset of the byte of an Instruction that gets `value`; 0 for none
  uint8_t value;
} Modifier;

#define SETTING(member) offsetof(Instruction, member)
#define FLAGS(word, bits) \
  { word, bits, 0, 0 }
#define SETS(member, word, value) \
  { word, 0, SETTING(member), value }

// clang-format off
static const Modifier MODIFIERS[] = {
    FLAGS("ftz", FLAG_FTZ), FLAGS("sat", FLAG_SAT), FLAGS("satfinite", FLAG_FINITE),
    FLAGS("relu", FLAG_RELU), FLAGS("NaN", FLAG_NAN), FLAGS("abs", FLAG_ABS),
    FLAGS("xorsign", FLAG_XORSIGN), FLAGS("approx", FLAG_APPROX), FLAGS("cc", FLAG_CARRY),
    FLAGS("clamp", FLAG_CLAMP), FLAGS("shiftamt", FLAG_SHIFT_AMOUNT), FLAGS("to", FLAG_TO),
    FLAGS("volatile", FLAG_STRONG | FLAG_VOLATILE), FLAGS("cv", FLAG_STRONG | FLAG_VOLATILE),
    FLAGS("relaxed", FLAG_STRONG), FLAGS("mmio", FLAG_STRONG),
    FLAGS("acquire", FLAG_STRONG | FLAG_ACQUIRE), FLAGS("release", FLAG_STRONG | FLAG_RELEASE),
    FLAGS("acq_rel", FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE),
    FLAGS("sc", FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE),
    FLAGS("nc", FLAG_NONCOHERENT), FLAGS("cg", FLAG_PAST_L1), FLAGS("noftz", FLAG_NO_FTZ),
    FLAGS("noComplete", FLAG_NO_COMPLETE), FLAGS("aligned", FLAG_ALIGNED),
    SETS(scope, "cta", SCOPE_BLOCK), SETS(scope, "cluster", SCOPE_CLUSTER),
    SETS(scope, "gpu", SCOPE_GPU), SETS(scope, "gl", SCOPE_GPU), SETS(scope, "sys", SCOPE_SYSTEM),
    SETS(rounding, "rn", ROUND_NEAREST), SETS(count, "x1", 1), SETS(count, "1d", 1),
    FLAGS("trans", FLAG_TRANSPOSE), FLAGS("parity", FLAG_PARITY), FLAGS("expect_tx", FLAG_EXPECT),
    FLAGS("noinc", FLAG_NO_INCREMENT), FLAGS("read", FLAG_READ),
    FLAGS("multicast::cluster", FLAG_MULTICAST), FLAGS("im2col", FLAG_IM2COL),
    FLAGS("col", FLAG_COLUMN_MAJOR),
    SETS(spaces, "global", SPACE_GLOBAL), SETS(spaces, "shared", SPACE_SHARED),
    SETS(spaces, "shared::cta", SPACE_SHARED), SETS(spaces, "shared::cluster", SPACE_CLUSTER),
    SETS(spaces, "local", SPACE_LOCAL), SETS(spaces, "const", SPACE_CONST),
    SETS(spaces, "param", SPACE_PARAM), SETS(spaces, "param::entry", SPACE_PARAM),
    SETS(spaces, "param::func", SPACE_PARAM),
    SETS(rounding, "rz", ROUND_ZERO), SETS(rounding, "rm", ROUND_DOWN),
    SETS(rounding, "rp", ROUND_UP), SETS(rounding, "rna", ROUND_AWAY),
    {"rni", FLAG_WHOLE, SETTING(rounding), ROUND_NEAREST},
    {"rzi", FLAG_WHOLE, SETTING(rounding), ROUND_ZERO},
    {"rmi", FLAG_WHOLE, SETTING(rounding), ROUND_DOWN},
    {"rpi", FLAG_WHOLE, SETTING(rounding), ROUND_UP},
    SETS(combine, "add", COMBINE_ADD), SETS(combine, "min", COMBINE_MIN),
    SETS(combine, "max", COMBINE_MAX), SETS(combine, "inc", COMBINE_INC),
    SETS(combine, "dec", COMBINE_DEC), SETS(combine, "and", COMBINE_AND),
    SETS(combine, "or", COMBINE_OR), SETS(combine, "xor", COMBINE_XOR),
    SETS(combine, "exch", COMBINE_EXCH), SETS(combine, "cas", COMBINE_CAS),
    SETS(combine, "popc", COMBINE_POPC),
    SETS(comparison, "eq", IS_EQUAL), SETS(comparison, "ne", IS_LESS | IS_GREATER),
    SETS(comparison, "lt", IS_LESS), SETS(comparison, "le", IS_LESS | IS_EQUAL),
    SETS(comparison, "gt", IS_GREATER), SETS(comparison, "ge", IS_GREATER | IS_EQUAL),
    SETS(comparison, "lo", IS_LESS), SETS(comparison, "ls", IS_LESS | IS_EQUAL),
    SETS(comparison, "hi", IS_GREATER), SETS(comparison, "hs", IS_GREATER | IS_EQUAL),
    SETS(comparison, "equ", IS_UNORDERED | IS_EQUAL),
    SETS(comparison, "neu", IS_UNORDERED | IS_LESS | IS_GREATER),
    SETS(comparison, "ltu", IS_UNORDERED | IS_LESS),
    SETS(comparison, "leu", IS_UNORDERED | IS_LESS | IS_EQUAL),
    SETS(comparison, "gtu", IS_UNORDERED | IS_GREATER),
    SETS(comparison, "geu", IS_UNORDERED | IS_GREATER | IS_EQUAL),
    SETS(comparison, "num", IS_LESS | IS_EQUAL | IS_GREATER), SETS(comparison, "nan", IS_UNORDERED),
    SETS(count, "v2", 2), SETS(count, "v4", 4), SETS(count, "v8", 8), SETS(count, "x2", 2),
    SETS(count, "x4", 4), SETS(count, "2d", 2), SETS(count, "3d", 3), SETS(count, "4d", 4),
    SETS(count, "5d", 5), SETS(count, "x8", 8), SETS(count, "x16", 16), SETS(count, "x32", 32),
    SETS(count, "x64", 64), SETS(count, "x128", 128),
    SETS(paired, "cta_group::1", false), SETS(paired, "cta_group::2", true),
    FLAGS("multicast::cluster::all", FLAG_MULTICAST),
    SETS(kind, "kind::f16", KIND_F16), SETS(kind, "kind::tf32", KIND_TF32),
    SETS(kind, "kind::i8", KIND_I8), SETS(kind, "kind::f8f6f4", KIND_F8F6F4),
    SETS(kind, "kind::mxf8f6f4", KIND_MXF8F6F4), SETS(kind, "kind::mxf4", KIND_MXF4),
    SETS(kind, "kind::mxf4nvf4", KIND_MXF4NVF4),
    SETS(scale_block, "scale_vec::1X", 1), SETS(scale_block, "scale_vec::2X", 2),
    SETS(scale_block, "scale_vec::4X", 4), SETS(scale_block, "block16", 16),
    SETS(scale_block, "block32", 32),
    SETS(pattern, "32x32b", PATTERN_32X32), SETS(pattern, "16x64b", PATTERN_16X64),
    SETS(pattern, "16x128b", PATTERN_16X128), SETS(pattern, "16x256b", PATTERN_16X256),
    SETS(pattern, "16x32bx2", PATTERN_16X32X2), SETS(pattern, "128x256b", PATTERN_128X256),
    SETS(pattern, "128x128b", PATTERN_128X128), SETS(pattern, "64x128b", PATTERN_64X128),
    SETS(pattern, "32x128b", PATTERN_32X128), SETS(pattern, "4x256b", PATTERN_4X256),
    SETS(pattern, "tile::gather4", PATTERN_FOUR_ROWS),
    SETS(pattern, "tile::scatter4", PATTERN_FOUR_ROWS),
    SETS(repeat, "warpx2::02_13", REPEAT_02_13), SETS(repeat, "warpx2::01_23", REPEAT_01_23),
    SETS(repeat, "warpx4", REPEAT_ALL),
    SETS(packed_bits, "b4x16_p64", 4), SETS(packed_bits, "b6x16_p32", 6),
    SETS(packed_bits, "pack::16b", 16), SETS(packed_bits, "unpack::16b", 16),
};
// clang-format on

// The words that need no effect of their own.
static const char INERT[] =
    // They name what the instruction does without them.
    "weak wrap row tile b1024 b8x16 block_scale "
    // They allow an error that the simulator does not make.
    "full "
    // They are hints to caches and to the compiler.
    "L1 L2 L1::* L2::* ca cs lu wb wt tensormap uni collector::a::* "
    // They tell rows apart, so the row is their effect.
    "sync arrive red m8n8 bulk_group mbarrier::complete_tx::bytes mbarrier::arrive::one acc::f32 ";

static bool is_listed(const char *list, const char *word) {
  const size_t length = strlen(word);
  for (const char *at = list ? list : ""; *at; at += strspn(at, " ")) {
    const size_t size = strcspn(at, " ");
    const bool is_prefix = size && at[size - 1] == '*';
    if (is_prefix ? !strncmp(at, word, size - 1) : size == length && !memcmp(at, word, size))
      return true;
    at += size;
  }
  return false;
}

static const Modifier *find_modifier(const char *word) {
  for (const Modifier *known = MODIFIERS; known < MODIFIERS + COUNT_OF(MODIFIERS); known++) {
    if (*known->word == *word && !strcmp(known->word, word)) return known;
  }
  return NULL;
}

WordKind modifier_kind(const char *word) {
  if (find_modifier(word) || str_equal(word, "shape")) return WORD_EFFECTIVE;
  return is_listed(INERT, word) ? WORD_INERT : WORD_UNKNOWN;
}

// `settled` says for each setting whether an earlier word has made it.
static bool settle(bool *settled, size_t setting) {
  const bool first = !settled[setting];
  settled[setting] = true;
  return first;
}

static bool add_space(const Opcode *opcode, Instruction *in, Space space) {
  // Only copies have two: where to, and where from.
  const bool has_room = !in->spaces[1] && str_starts(opcode->name, "cp.");
  if (in->spaces[0] && !has_room) return false;
  in->spaces[in->spaces[0] != SPACE_GENERIC] = (uint8_t)space;
  return true;
}

static bool apply_modifier(const Opcode *opcode, Instruction *in, const char *word, bool *settled) {
  const Modifier *known = find_modifier(word);
  if (!known) return is_listed(INERT, word);
  in->flags |= known->flags;
  if (!known->setting) return true;
  if (known->setting == SETTING(spaces)) return add_space(opcode, in, known->value);
  ((uint8_t *)in)[known->setting] = known->value;
  return settle(settled, known->setting);
}

static bool read_shape(const char *word, Instruction *in) {
  int *const sides[] = {&in->m, &in->n, &in->k};
  for (int i = 0; i < 3 && *word; i++) {
    if (*word != "mnk"[i] || !isdigit((unsigned char)word[1])) return false;
    char *end;
    const long side = strtol(word + 1, &end, 10);
    if (side > 256) return false;
    *sides[i] = (int)side;
    word = end;
  }
  return !*word;
}

bool modifiers_read(const Opcode *opcode, Instruction *in) {
  int types = 0;
  bool settled[sizeof(Instruction)] = {0};
  for (const char *at = in->mnemonic + strlen(opcode->name); *at;) {
    char word[MAX_MNEMONIC] = "";
    const size_t length = strcspn(++at, ".");
    memcpy(word, at, length);
    at += length;
    const Type type = type_find(word);
    if (type) {
      if (!(opcode->types >> type & 1) || types == MAX_TYPES) return false;
      in->types[types++] = type;
    } else if (is_listed(opcode->modifiers, word)) {
      if (!apply_modifier(opcode, in, word, settled)) return false;
    } else if (!is_listed(opcode->modifiers, "shape") || !read_shape(word, in) ||
               !settle(settled, SETTING(m))) {
      return false;
    }
  }
  return types == (opcode->types ? 1 + opcode->more_types : 0);
}
