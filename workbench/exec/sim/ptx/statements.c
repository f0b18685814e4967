// The body of a function.
#include "exec/sim/isa/decode.h"
#include "exec/sim/ptx/reader.h"

enum { MAX_PLACES_SEARCHED = 4096 };

static Place read_position(Reader *reader) {
  Place place = {.caller = -1};
  place.file = (int)reader_size(reader, INT32_MAX);
  place.line = (int)reader_size(reader, INT32_MAX);
  place.column = (int)reader_size(reader, INT32_MAX);
  return place;
}

static int add_place(Reader *reader, Place place) {
  LIST_PUSH(reader->arena, reader->ptx->places, place);
  return (int)reader->ptx->places.count - 1;
}

// The latest mention of a call's position tells where that was inlined in turn.
static int find_caller(Reader *reader, Place call) {
  const int count = (int)reader->ptx->places.count;
  for (int i = count - 1; i >= 0 && i >= count - MAX_PLACES_SEARCHED; i--) {
    const Place *place = &reader->ptx->places.items[i];
    if (place->file == call.file && place->line == call.line && place->column == call.column)
      return i;
  }
  return add_place(reader, call);
}

// location = position ("," "function_name" label ("+" n)? "," "inlined_at" position)?
static void read_location(Reader *reader) {
  Place place = read_position(reader);
  if (reader_accept(reader, ",")) {
    reader_skip_past(reader, "inlined_at");
    place.caller = find_caller(reader, read_position(reader));
  }
  if (place.line) reader->place = add_place(reader, place);
}

// label = name ":" (".branchtargets" names ";" | (".callprototype" | ".calltargets") ... ";")?
static void read_label(Reader *reader, const char *text) {
  Name *name = scope_declare(reader, text, NAME_LABEL, (uint32_t)reader->ptx->code.count);
  if (reader_accept(reader, ".callprototype") || reader_accept(reader, ".calltargets")) {
    name->kind = NAME_PROTOTYPE;
    reader_skip_past(reader, ";");
  } else if (reader_accept(reader, ".branchtargets")) {
    name->kind = NAME_LABEL_TABLE;
    do {
      LIST_PUSH(reader->scratch, name->labels, reader_word(reader, reader->scratch));
    } while (reader_accept(reader, ","));
    reader_expect(reader, ";");
  }
}

static void add_instruction(Reader *reader, Instruction *in) {
  in->place = reader->place;
  instruction_decode(reader->ptx, in);
  LIST_PUSH(reader->arena, reader->ptx->code, *in);
}

// instruction = ("@" operand)? mnemonic (term ("," term)*)? ";"
static void read_instruction_or_label(Reader *reader) {
  Instruction in = {.ptx_line = reader->line, .guarded = reader_accept(reader, "@")};
  if (in.guarded) in.guard = read_operand(reader, TYPE_PRED);
  in.mnemonic = reader_word(reader, reader->arena);
  if (!in.guarded && reader_accept(reader, ":")) {
    read_label(reader, in.mnemonic);
    return;
  }
  for (; reader->kind == TOKEN_DIRECTIVE; reader_advance(reader)) {
    if (strlen(in.mnemonic) > MAX_MNEMONIC) reader_fail(reader, "an instruction is too long");
    in.mnemonic = str_format(reader->arena, "%s%s", in.mnemonic, reader->token);
  }
  const char *last = strrchr(in.mnemonic, '.');
  const Type literal_type = last ? type_find(last + 1) : TYPE_NONE;
  while (!reader_accept(reader, ";")) {
    if (in.terms.count) reader_expect(reader, ",");
    LIST_PUSH(reader->arena, in.terms, read_term(reader, &in, literal_type));
  }
  add_instruction(reader, &in);
}

// block = "{" (block | declaration | ".loc" location | ".pragma" ... ";" | label | instruction)*
// "}"
static void read_block(Reader *reader) {
  reader_descend(reader);
  reader_expect(reader, "{");
  const uint32_t frame_top = reader->frame_top;
  Scope *scope = NEW(reader->scratch, Scope);
  scope->outer = reader->scope;
  reader->scope = scope;
  while (!reader_accept(reader, "}")) {
    if (reader_sees(reader, "{")) {
      read_block(reader);
    } else if (reader_accept(reader, ".loc")) {
      read_location(reader);
    } else if (reader_accept(reader, ".reg")) {
      read_registers(reader);
    } else if (reader_accept(reader, ".pragma")) {
      reader_skip_past(reader, ";");
    } else if (reader_sees_variable(reader)) {
      read_variables(reader, false);
    } else if (!reader_accept(reader, ";")) {
      read_instruction_or_label(reader);
    }
  }
  reader->scope = scope->outer;
  reader->frame_top = frame_top;
  reader->nesting--;
}

static uint32_t find_label(Reader *reader, const Scope *scope, const char *label) {
  const Name *name = scope_find(reader, scope, label);
  if (!name || name->kind != NAME_LABEL) reader_fail(reader, "`%.60s` is no label", label);
  return name->value;
}

static void resolve_jumps(Reader *reader) {
  EACH (jump, reader->jumps) {
    Instruction *in = &reader->ptx->code.items[jump->pc];
    const Name *table = scope_find(reader, jump->scope, jump->label);
    if (table && table->kind == NAME_LABEL_TABLE) {
      EACH (label, table->labels)
        LIST_PUSH(reader->arena, in->targets, find_label(reader, jump->scope, *label));
    } else {
      LIST_PUSH(reader->arena, in->targets, find_label(reader, jump->scope, jump->label));
    }
    in->target = in->targets.items[0];
  }
  reader->jumps.count = 0;
}

void read_body(Reader *reader) {
  reader->place = -1;
  reader_function(reader)->start = (uint32_t)reader->ptx->code.count;
  read_block(reader);
  add_instruction(reader, &(Instruction){.mnemonic = "ret", .ptx_line = reader->line});
  resolve_jumps(reader);
  reader_function(reader)->end = (uint32_t)reader->ptx->code.count;
}
