// The operands of instructions.
#include "exec/sim/ptx/reader.h"
#include "exec/sim/ptx/special.h"

static Operand new_constant(Reader *reader, uint64_t value) {
  LIST_PUSH(reader->arena, reader->ptx->constants, value);
  return (Operand){.index = (uint32_t)reader->ptx->constants.count - 1};
}

static Operand literal(Reader *reader, uint64_t value) {
  uint32_t *known = &reader->literals[(value * 0x9E3779B97F4A7C15ULL >> 40) % NAME_BUCKETS];
  if (reader->ptx->constants.items[*known] != value) *known = new_constant(reader, value).index;
  return (Operand){.index = *known};
}

static Operand address_of(Reader *reader, int variable) {
  const Ptx *ptx = reader->ptx;
  for (size_t i = ptx->relocations.count; i-- > 0;) {
    const Relocation *earlier = &ptx->relocations.items[i];
    if (earlier->function != reader->function) break;
    if (earlier->variable == variable) return (Operand){.index = earlier->constant};
  }
  const Operand operand = new_constant(reader, 0);
  LIST_PUSH(reader->arena, reader->ptx->relocations,
            (Relocation){operand.index, variable, reader->function});
  return operand;
}

static Operand special(Reader *reader, Special which) {
  reader->ptx->specials_used |= 1ULL << which;
  return (Operand){which, BANK_SPECIAL, .bits = which == SPECIAL_IS_EXPLICIT_CLUSTER ? 1 : 64};
}

static void add_item(Reader *reader, PtxTerm *term, Operand operand) {
  if ((term->count & (term->count - 1)) == 0) {
    Operand *items = NEW_ARRAY(reader->arena, Operand, MAX_OF(2 * (size_t)term->count, 1));
    if (term->count) memcpy(items, term->items, sizeof *items * (size_t)term->count);
    term->items = items;
  }
  term->items[term->count++] = operand;
}

// What is not declared yet can only be a label.
static PtxTerm resolve(Reader *reader, const char *word) {
  PtxTerm term = {.kind = TERM_VALUE};
  const Name *name = scope_find(reader, reader->scope, word);
  const Special which = str_equal(word, "_") ? SPECIAL_SINK
                        : name               ? SPECIAL_COUNT
                                             : special_find(word);
  Operand operand = {0};
  if (which != SPECIAL_COUNT) {
    operand = special(reader, which);
  } else if (!name || name->kind >= NAME_LABEL) {
    term.kind = TERM_LABEL;
  } else if (name->kind == NAME_REGISTER) {
    const Bank bank = reader_function(reader)->is_kernel ? BANK_KERNEL : BANK_FUNCTIONS;
    operand = (Operand){name->value, bank, .bits = (uint8_t)name->bits};
  } else if (name->kind == NAME_FUNCTION) {
    operand = literal(reader, FUNCTION_ADDRESS + name->value);
  } else {
    term.kind = TERM_SYMBOL;
    term.offset = name->kind == NAME_VARIABLE ? 0 : name->value;
    operand = name->kind == NAME_FRAME
                  ? special(reader, SPECIAL_FRAME)
                  : address_of(reader, name->kind == NAME_VARIABLE ? (int)name->value : -1);
  }
  add_item(reader, &term, operand);
  return term;
}

// operand = literal | "!"? register
Operand read_operand(Reader *reader, Type literal_type) {
  if (reader_sees_literal(reader)) return literal(reader, reader_literal(reader, literal_type));
  const bool negated = reader_accept(reader, "!");
  const char *word = reader_word(reader, reader->scratch);
  const PtxTerm term = resolve(reader, word);
  if (term.kind != TERM_VALUE) reader_fail(reader, "`%.60s` is no register", word);
  term.items[0].negated = negated;
  return term.items[0];
}

// vector = operand ("," operand)* "}"
static void read_vector(Reader *reader, PtxTerm *term, Type literal_type) {
  do {
    add_item(reader, term, read_operand(reader, literal_type));
  } while (reader_accept(reader, ","));
  reader_expect(reader, "}");
}

static void read_offset(Reader *reader, PtxTerm *term) {
  if (reader_accept(reader, "+") || reader_sees(reader, "-"))
    term->offset = (int64_t)((uint64_t)term->offset + reader_literal(reader, TYPE_S64));
}

// address = (name offset? | literal) ("," "{" vector)? "]"
static PtxTerm read_address(Reader *reader) {
  PtxTerm term = {0};
  if (reader_sees_literal(reader)) {
    add_item(reader, &term, read_operand(reader, TYPE_U64));
  } else {
    const char *word = reader_word(reader, reader->scratch);
    term = resolve(reader, word);
    if (term.kind == TERM_LABEL) reader_fail(reader, "`%.60s` is not declared", word);
    read_offset(reader, &term);
  }
  if (reader_accept(reader, ",")) {
    reader_expect(reader, "{");
    read_vector(reader, &term, TYPE_S32);
  }
  reader_expect(reader, "]");
  term.kind = TERM_ADDRESS;
  return term;
}

// list = (name ","?)* ")"
static PtxTerm read_list(Reader *reader) {
  PtxTerm term = {.kind = TERM_LIST};
  while (!reader_accept(reader, ")")) {
    const Name *name = scope_find(reader, reader->scope, reader_word(reader, reader->scratch));
    if (!name || name->kind != NAME_FRAME)
      reader_fail(reader, "calls that pass registers are not simulated");
    add_item(reader, &term, literal(reader, name->value));
    reader_accept(reader, ",");
  }
  return term;
}

// term = "[" address | "{" vector | "(" list | operand ("|" operand)? | symbol offset? | label
PtxTerm read_term(Reader *reader, Instruction *in, Type literal_type) {
  if (reader_accept(reader, "[")) return read_address(reader);
  if (str_starts(in->mnemonic, "call") && reader_accept(reader, "(")) return read_list(reader);
  PtxTerm term = {.kind = TERM_VALUE};
  if (reader_accept(reader, "{")) {
    term.kind = TERM_VECTOR;
    read_vector(reader, &term, literal_type);
    return term;
  }
  if (reader_sees_literal(reader) || reader_sees(reader, "!")) {
    add_item(reader, &term, read_operand(reader, literal_type));
    return term;
  }
  const char *word = reader_word(reader, reader->scratch);
  term = resolve(reader, word);
  if (term.kind == TERM_SYMBOL) read_offset(reader, &term);
  if (term.kind == TERM_LABEL && str_starts(in->mnemonic, "br")) {
    LIST_PUSH(reader->scratch, reader->jumps,
              (Jump){(uint32_t)reader->ptx->code.count, reader->scope, word});
  }
  if (term.kind == TERM_VALUE && reader_accept(reader, "|")) {
    term.kind = TERM_VECTOR;
    add_item(reader, &term, read_operand(reader, literal_type));
  }
  return term;
}
