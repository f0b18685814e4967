// Declarations of variables, registers and parameters.
#include "exec/sim/ptx/reader.h"

enum { MAX_VARIABLE_BYTES = 1 << 30, MAX_FRAME_BYTES = 1 << 19, MAX_ALIGNMENT = 1 << 16 };

typedef struct {
  Type type;
  size_t bytes;  // of an element
  size_t alignment;
} Element;

static Space space_seen(const Reader *reader) {
  if (reader_sees(reader, ".global")) return SPACE_GLOBAL;
  if (reader_sees(reader, ".shared")) return SPACE_SHARED;
  if (reader_sees(reader, ".const")) return SPACE_CONST;
  if (reader_sees(reader, ".local")) return SPACE_LOCAL;
  return reader_sees(reader, ".param") ? SPACE_PARAM : SPACE_GENERIC;
}

bool reader_sees_variable(const Reader *reader) {
  return space_seen(reader) != SPACE_GENERIC;
}

// element = (".align" n | ".v2" | ".v4" | type | ".ptr" space? (".align" n)?)*
static Element read_element(Reader *reader) {
  Element element = {.alignment = 1};
  size_t count = 1;
  bool of_pointee = false;
  while (reader->kind == TOKEN_DIRECTIVE) {
    if (reader_accept(reader, ".align")) {
      const uint32_t alignment = reader_size(reader, MAX_ALIGNMENT);
      if (!of_pointee && alignment) element.alignment = alignment;
      continue;
    }
    const Type type = type_find(reader->token + 1);
    if (type) {
      element.type = type;
    } else if (reader_sees(reader, ".v2") || reader_sees(reader, ".v4")) {
      count = (size_t)(reader->token[2] - '0');
    } else if (reader_sees(reader, ".ptr") || reader_sees_variable(reader)) {
      of_pointee = true;
    } else {
      reader_fail(reader, "`%.60s` is not simulated", reader->token);
    }
    reader_advance(reader);
  }
  if (!element.type) reader_fail(reader, "a declaration lacks its type");
  element.bytes = count * (size_t)(TYPES[element.type].bits + 7) / 8;
  element.alignment = MAX_OF(element.alignment, element.bytes);
  return element;
}

// dimensions = ("[" n? "]")*
static size_t read_bytes(Reader *reader, Element element) {
  size_t bytes = element.bytes;
  while (reader_accept(reader, "[")) {
    bytes *= reader_sees(reader, "]") ? 0 : reader_size(reader, MAX_VARIABLE_BYTES);
    if (bytes > MAX_VARIABLE_BYTES) reader_fail(reader, "a variable is too large");
    reader_expect(reader, "]");
  }
  return bytes;
}

// address = ("generic" "(" name ")" | name) ("+" n)?
static uint64_t read_address(Reader *reader, Variable *variable, Type type) {
  const bool wrapped = reader_accept(reader, "generic");
  if (wrapped) reader_expect(reader, "(");
  const Name *name = scope_find(reader, reader->scope, reader_word(reader, reader->scratch));
  if (wrapped) reader_expect(reader, ")");
  const uint64_t offset = reader_accept(reader, "+") ? reader_literal(reader, TYPE_U64) : 0;
  if (name && name->kind == NAME_FUNCTION) return FUNCTION_ADDRESS + name->value;
  if (!name || name->kind != NAME_VARIABLE || TYPES[type].bits != 64)
    reader_fail(reader, "an initializer names what has no address");
  LIST_PUSH(reader->arena, variable->pointers,
            (Pointer){variable->initial.length, (int)name->value});
  return offset;
}

// initializer = "{" initializer ("," initializer)* "}" | literal | address
static void read_initializer(Reader *reader, Variable *variable, Type type) {
  if (reader_accept(reader, "{")) {
    reader_descend(reader);
    while (!reader_accept(reader, "}")) {
      read_initializer(reader, variable, type);
      reader_accept(reader, ",");
    }
    reader->nesting--;
    return;
  }
  const uint64_t value[2] = {reader_sees_literal(reader) ? reader_literal(reader, type)
                                                         : read_address(reader, variable, type)};
  text_append_bytes(&variable->initial, value, (size_t)(TYPES[type].bits + 7) / 8);
}

static PtxSlot take_slot(Reader *reader, uint32_t *top, size_t bytes, size_t alignment) {
  const size_t offset = (*top + alignment - 1) / alignment * alignment;
  if (offset + bytes > MAX_FRAME_BYTES) reader_fail(reader, "a stack frame is too large");
  *top = (uint32_t)(offset + bytes);
  return (PtxSlot){(uint32_t)offset, (uint32_t)bytes};
}

static PtxSlot declare_in_frame(Reader *reader, const char *name, size_t bytes, size_t alignment) {
  if (reader->function < 0) reader_fail(reader, "`%.60s` lies outside any function", name);
  const PtxSlot slot = take_slot(reader, &reader->frame_top, bytes, alignment);
  Function *function = reader_function(reader);
  function->frame_bytes = MAX_OF(function->frame_bytes, reader->frame_top);
  scope_declare(reader, name, NAME_FRAME, slot.offset);
  return slot;
}

// attribute = ".attribute" "(" ".managed" ")"
static bool read_managed(Reader *reader) {
  if (!reader_accept(reader, ".attribute")) return false;
  reader_expect(reader, "(");
  reader_expect(reader, ".managed");
  reader_expect(reader, ")");
  return true;
}

// variables = space attribute? element name dimensions ("=" initializer)? ("," ...)* ";"
void read_variables(Reader *reader, bool external) {
  const Space space = space_seen(reader);
  reader_advance(reader);
  const bool managed = read_managed(reader);
  const Element element = read_element(reader);
  do {
    Variable variable = {reader_word(reader, reader->arena),
                         space,
                         external,
                         .alignment = element.alignment,
                         .managed = managed,
                         .initial = text_open(reader->arena)};
    variable.bytes = read_bytes(reader, element);
    if (space == SPACE_LOCAL || space == SPACE_PARAM) {
      declare_in_frame(reader, variable.name, variable.bytes, element.alignment);
      continue;
    }
    scope_declare(reader, variable.name, NAME_VARIABLE, (uint32_t)reader->ptx->variables.count);
    if (reader_accept(reader, "=")) read_initializer(reader, &variable, element.type);
    variable.bytes = MAX_OF(variable.bytes, variable.initial.length);
    LIST_PUSH(reader->arena, reader->ptx->variables, variable);
  } while (reader_accept(reader, ","));
  reader_expect(reader, ";");
}

// registers = element name ("<" n ">")? ("," ...)* ";"
void read_registers(Reader *reader) {
  const Element element = read_element(reader);
  const int bits = TYPES[element.type].bits;
  if (element.bytes > (size_t)(bits + 7) / 8)
    reader_fail(reader, "vector registers are not simulated");
  do {
    const char *text = reader_word(reader, reader->scratch);
    if (reader_accept(reader, "<")) {
      scope_declare(reader, text, NAME_REGISTER_RANGE, reader_size(reader, INT32_MAX))->bits = bits;
      reader_expect(reader, ">");
    } else {
      scope_declare(reader, text, NAME_REGISTER, scope_new_register(reader, bits))->bits = bits;
    }
  } while (reader_accept(reader, ","));
  reader_expect(reader, ";");
}

// parameters = ("(" (".param" element name dimensions ","?)* ")")?
PtxSlots read_parameters(Reader *reader) {
  PtxSlots slots = {0};
  if (!reader_accept(reader, "(")) return slots;
  while (!reader_accept(reader, ")")) {
    reader_expect(reader, ".param");
    const Element element = read_element(reader);
    const char *name = reader_word(reader, reader->scratch);
    const size_t bytes = read_bytes(reader, element);
    Function *function = reader_function(reader);
    PtxSlot *slot = LIST_ADD(reader->arena, slots);
    if (function->is_kernel) {
      *slot = take_slot(reader, &function->parameter_bytes, bytes, element.alignment);
      scope_declare(reader, name, NAME_PARAMETER, slot->offset);
    } else {
      *slot = declare_in_frame(reader, name, bytes, element.alignment);
    }
    reader_accept(reader, ",");
  }
  return slots;
}
