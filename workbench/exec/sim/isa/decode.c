#include "exec/sim/isa/decode.h"

#include "exec/sim/isa/modifiers.h"
#include "exec/sim/machine.h"

const Opcode *const OPCODE_FAMILIES[] = {
    MOVE_OPCODES,
    INTEGER_OPCODES,
    REAL_OPCODES,
    MEMORY_OPCODES,
    BIT_OPCODES,
    COMPARE_OPCODES,
    CONVERT_OPCODES,
    CONTROL_OPCODES,
    CALL_OPCODES,
    ATOMIC_OPCODES,
    BARRIER_OPCODES,
    MBARRIER_OPCODES,
    COLLECTIVE_OPCODES,
    TENSOR_OPCODES,
    COPY_OPCODES,
    MATRIX_OPCODES,
    WGMMA_OPCODES,
    WMMA_OPCODES,
    MULTIMEM_OPCODES,
    MMA_OPCODES,
    MAP_FIELD_OPCODES,
    CANCEL_OPCODES,
    TMEM_ALLOCATION_OPCODES,
    TMEM_MOVE_OPCODES,
    TMEM_PRODUCT_OPCODES,
    NULL,
};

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
  if (!modifiers_read(opcode, &decoded) || !terms_fit(opcode->signature, &decoded)) return false;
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
  for (size_t i = 0; OPCODE_FAMILIES[i] && strlen(in->mnemonic) < MAX_MNEMONIC; i++) {
    for (const Opcode *opcode = OPCODE_FAMILIES[i]; opcode->name; opcode++) {
      if (try_opcode(ptx, opcode, in)) return;
    }
  }
  in->execute = execute_unsupported;
}
