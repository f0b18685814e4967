#include "exec/sim/isa/decode.h"

#include <ctype.h>
#include <stdlib.h>

#include "exec/sim/machine.h"

static const Opcode *const FAMILIES[] = {
    MOVE_OPCODES,    INTEGER_OPCODES,  REAL_OPCODES,       MEMORY_OPCODES,   BIT_OPCODES,
    COMPARE_OPCODES, CONVERT_OPCODES,  CONTROL_OPCODES,    CALL_OPCODES,     ATOMIC_OPCODES,
    BARRIER_OPCODES, MBARRIER_OPCODES, COLLECTIVE_OPCODES, TENSOR_OPCODES,   COPY_OPCODES,
    MATRIX_OPCODES,  WGMMA_OPCODES,    WMMA_OPCODES,       MULTIMEM_OPCODES,
};

typedef enum {
  SETS_NOTHING,
  SETS_SPACE,
  SETS_ROUNDING,
  SETS_COMBINE,
  SETS_COMPARISON,
  SETS_COUNT
} Setting;

typedef struct {
  const char *word;
  uint32_t flags;
  Setting setting;
  uint8_t value;
} Modifier;

#define FLAGS(word, bits) \
  { word, bits, SETS_NOTHING, 0 }
#define SETS(setting, word, value) \
  { word, 0, SETS_##setting, value }

// A word that a row admits and that is not here has no effect on results.
// clang-format off
static const Modifier MODIFIERS[] = {
    FLAGS("ftz", FLAG_FTZ), FLAGS("sat", FLAG_SAT), FLAGS("satfinite", FLAG_FINITE),
    FLAGS("relu", FLAG_RELU), FLAGS("NaN", FLAG_NAN), FLAGS("abs", FLAG_ABS),
    FLAGS("xorsign", FLAG_XORSIGN), FLAGS("approx", FLAG_APPROX), FLAGS("cc", FLAG_CARRY),
    FLAGS("clamp", FLAG_CLAMP), FLAGS("shiftamt", FLAG_SHIFT_AMOUNT), FLAGS("to", FLAG_TO),
    FLAGS("volatile", FLAG_STRONG | FLAG_RELEASE), FLAGS("relaxed", FLAG_STRONG),
    FLAGS("acquire", FLAG_STRONG), FLAGS("release", FLAG_STRONG | FLAG_RELEASE),
    FLAGS("acq_rel", FLAG_STRONG | FLAG_RELEASE), FLAGS("cv", FLAG_STRONG),
    FLAGS("trans", FLAG_TRANSPOSE), FLAGS("parity", FLAG_PARITY), FLAGS("expect_tx", FLAG_EXPECT),
    FLAGS("noinc", FLAG_NO_INCREMENT), FLAGS("read", FLAG_READ),
    FLAGS("multicast::cluster", FLAG_MULTICAST), FLAGS("im2col", FLAG_IM2COL),
    FLAGS("col", FLAG_COLUMN_MAJOR),
    SETS(SPACE, "global", SPACE_GLOBAL), SETS(SPACE, "shared", SPACE_SHARED),
    SETS(SPACE, "shared::cta", SPACE_SHARED), SETS(SPACE, "shared::cluster", SPACE_CLUSTER),
    SETS(SPACE, "local", SPACE_LOCAL), SETS(SPACE, "const", SPACE_CONST),
    SETS(SPACE, "param", SPACE_PARAM), SETS(SPACE, "param::entry", SPACE_PARAM),
    SETS(SPACE, "param::func", SPACE_PARAM),
    SETS(ROUNDING, "rz", ROUND_ZERO), SETS(ROUNDING, "rm", ROUND_DOWN),
    SETS(ROUNDING, "rp", ROUND_UP), SETS(ROUNDING, "rna", ROUND_AWAY),
    {"rni", FLAG_WHOLE, SETS_ROUNDING, ROUND_NEAREST}, {"rzi", FLAG_WHOLE, SETS_ROUNDING, ROUND_ZERO},
    {"rmi", FLAG_WHOLE, SETS_ROUNDING, ROUND_DOWN}, {"rpi", FLAG_WHOLE, SETS_ROUNDING, ROUND_UP},
    SETS(COMBINE, "add", COMBINE_ADD), SETS(COMBINE, "min", COMBINE_MIN),
    SETS(COMBINE, "max", COMBINE_MAX), SETS(COMBINE, "inc", COMBINE_INC),
    SETS(COMBINE, "dec", COMBINE_DEC), SETS(COMBINE, "and", COMBINE_AND),
    SETS(COMBINE, "or", COMBINE_OR), SETS(COMBINE, "xor", COMBINE_XOR),
    SETS(COMBINE, "exch", COMBINE_EXCH), SETS(COMBINE, "cas", COMBINE_CAS),
    SETS(COMBINE, "popc", COMBINE_POPC),
    SETS(COMPARISON, "eq", IS_EQUAL), SETS(COMPARISON, "ne", IS_LESS | IS_GREATER),
    SETS(COMPARISON, "lt", IS_LESS), SETS(COMPARISON, "le", IS_LESS | IS_EQUAL),
    SETS(COMPARISON, "gt", IS_GREATER), SETS(COMPARISON, "ge", IS_GREATER | IS_EQUAL),
    SETS(COMPARISON, "lo", IS_LESS), SETS(COMPARISON, "ls", IS_LESS | IS_EQUAL),
    SETS(COMPARISON, "hi", IS_GREATER), SETS(COMPARISON, "hs", IS_GREATER | IS_EQUAL),
    SETS(COMPARISON, "equ", IS_UNORDERED | IS_EQUAL),
    SETS(COMPARISON, "neu", IS_UNORDERED | IS_LESS | IS_GREATER),
    SETS(COMPARISON, "ltu", IS_UNORDERED | IS_LESS),
    SETS(COMPARISON, "leu", IS_UNORDERED | IS_LESS | IS_EQUAL),
    SETS(COMPARISON, "gtu", IS_UNORDERED | IS_GREATER),
    SETS(COMPARISON, "geu", IS_UNORDERED | IS_GREATER | IS_EQUAL),
    SETS(COMPARISON, "num", IS_LESS | IS_EQUAL | IS_GREATER), SETS(COMPARISON, "nan", IS_UNORDERED),
    SETS(COUNT, "v2", 2), SETS(COUNT, "v4", 4), SETS(COUNT, "v8", 8), SETS(COUNT, "x2", 2),
    SETS(COUNT, "x4", 4), SETS(COUNT, "2d", 2), SETS(COUNT, "3d", 3), SETS(COUNT, "4d", 4),
    SETS(COUNT, "5d", 5),
};
// clang-format on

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

static void apply_modifier(Instruction *in, const char *word) {
  for (const Modifier *known = MODIFIERS; known < MODIFIERS + COUNT_OF(MODIFIERS); known++) {
    if (*known->word != *word || strcmp(known->word, word) != 0) continue;
    in->flags |= known->flags;
    switch (known->setting) {
      case SETS_SPACE: in->spaces[in->spaces[0] != SPACE_GENERIC] = known->value; break;
      case SETS_ROUNDING: in->rounding = known->value; break;
      case SETS_COMBINE: in->combine = in->combine ? in->combine : known->value; break;
      case SETS_COMPARISON: in->comparison = known->value; break;
      case SETS_COUNT: in->count = known->value; break;
      default: break;
    }
  }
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

static bool read_modifiers(const Opcode *opcode, Instruction *in) {
  int types = 0;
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
      apply_modifier(in, word);
    } else if (!is_listed(opcode->modifiers, "shape") || !read_shape(word, in)) {
      return false;
    }
  }
  return types > 0 || !opcode->types || (opcode->types & ONLY(NONE));
}

static bool is_writable(const PtxTerm *term) {
  for (int i = 0; i < term->count; i++) {
    const Operand item = term->items[i];
    if (item.bank == BANK_CONSTANT || (item.bank == BANK_SPECIAL && item.index != SPECIAL_SINK))
      return false;
  }
  return true;
}

static bool term_fits(const PtxTerm *term, char letter) {
  const bool values = term->kind == TERM_VALUE || term->kind == TERM_VECTOR;
  switch (letter) {
    case 'd': return values && term->count == 1 && is_writable(term);
    case 'D':
    case 'M': return values && is_writable(term);
    case 's': return values && term->count == 1;
    case 'S': return values;
    case 'y': return (values || term->kind == TERM_SYMBOL) && term->count == 1;
    case 'a': return term->kind == TERM_ADDRESS && term->count == 1;
    case 't': return term->kind == TERM_ADDRESS;
    case 'l': return term->kind == TERM_LABEL;
    case 'p': return term->kind == TERM_LIST;
    default: return false;
  }
}

static bool terms_fit(const char *signature, const Instruction *in) {
  const size_t required = strcspn(signature, "?");
  EACH (term, in->terms) {
    signature += *signature == '?';
    if (!term_fits(term, *signature)) return false;
    term->written = *signature == 'd' || *signature == 'D';
    signature++;
  }
  return in->terms.count >= required;
}

bool term_literal(const Ptx *ptx, const PtxTerm *term, uint64_t *value) {
  if (term->kind != TERM_VALUE || term->items[0].bank != BANK_CONSTANT) return false;
  *value = ptx->constants.items[term->items[0].index];
  return true;
}

static void run_scalar(Warp *warp, const Instruction *in, uint32_t mask, int half_bits) {
  const uint64_t *sources[MAX_SOURCES];
  for (int i = 0; i < MAX_SOURCES; i++) sources[i] = lanes_of(warp, in->first[1 + i]);
  uint64_t *d = lanes_of(warp, in->first[0]);
  EACH_LANE (lane, mask) {
    uint64_t x[MAX_SOURCES];
    for (int i = 0; i < MAX_SOURCES; i++) x[i] = sources[i][lane];
    uint64_t result = in->scalar(in, x);
    if (half_bits) {
      for (int i = 0; i < MAX_SOURCES; i++) x[i] >>= half_bits;
      result = low_bits(result, half_bits) | in->scalar(in, x) << half_bits;
    }
    d[lane] = low_bits(result, in->first[0].bits);
  }
}

void execute_scalar(Warp *warp, const Instruction *in, uint32_t mask) {
  run_scalar(warp, in, mask, 0);
}

static void execute_halves(Warp *warp, const Instruction *in, uint32_t mask) {
  run_scalar(warp, in, mask, TYPES[in->types[0]].bits);
}

void execute_nothing(Warp *warp, const Instruction *in, uint32_t mask) {
  (void)warp, (void)in, (void)mask;
}

static void execute_unsupported(Warp *warp, const Instruction *in, uint32_t mask) {
  warp_fail(warp, in, first_lane(mask), VERDICT_UNSUPPORTED, "instruction",
            "reaches `%s`, which the simulator does not know in this form; check it on a GPU",
            in->mnemonic);
}

static bool try_opcode(const Ptx *ptx, const Opcode *opcode, Instruction *in) {
  if (*opcode->name != *in->mnemonic || !str_starts(in->mnemonic, opcode->name)) return false;
  const char next = in->mnemonic[strlen(opcode->name)];
  if (next && next != '.') return false;
  Instruction decoded = *in;
  if (!read_modifiers(opcode, &decoded) || !terms_fit(opcode->signature, &decoded)) return false;
  decoded.scalar = opcode->scalar;
  decoded.variant = opcode->variant;
  decoded.execute = opcode->execute;
  if (!opcode->execute) {
    decoded.execute = TYPES[decoded.types[0]].half ? execute_halves : execute_scalar;
    decoded.types[0] = type_element(decoded.types[0]);
  }
  if (opcode->refine && !opcode->refine(ptx, &decoded)) return false;
  *in = decoded;
  instruction_speed_up(in);
  return true;
}

void instruction_decode(const Ptx *ptx, Instruction *in) {
  in->count = 1;
  for (size_t i = 0; i < in->terms.count && i < COUNT_OF(in->first); i++) {
    if (in->terms.items[i].count) in->first[i] = in->terms.items[i].items[0];
  }
  for (size_t i = 0; i < COUNT_OF(FAMILIES) && strlen(in->mnemonic) < MAX_MNEMONIC; i++) {
    for (const Opcode *opcode = FAMILIES[i]; opcode->name; opcode++) {
      if (try_opcode(ptx, opcode, in)) return;
    }
  }
  in->execute = execute_unsupported;
}
