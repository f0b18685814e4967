// The inside of the PTX reader, shared by its files.
#pragma once

#include <setjmp.h>

#include "exec/sim/ptx/ptx.h"

enum { MAX_TOKEN = 4096, NAME_BUCKETS = 4096, MAX_NESTING = 64 };

typedef enum {
  TOKEN_END,
  TOKEN_WORD,
  TOKEN_DIRECTIVE,
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_MARK
} TokenKind;

typedef struct Scope {
  const struct Scope *outer;
} Scope;

typedef enum {
  NAME_REGISTER,
  NAME_REGISTER_RANGE,  // %r<9>
  NAME_VARIABLE,
  NAME_FRAME,      // at an offset in the frame
  NAME_PARAMETER,  // at an offset among the kernel's parameters
  NAME_FUNCTION,
  NAME_LABEL,
  NAME_LABEL_TABLE,
  NAME_PROTOTYPE,
} NameKind;

typedef struct Name {
  struct Name *next;
  const Scope *scope;
  const char *text;
  NameKind kind;
  uint32_t value;  // an index, an offset or a count
  int bits;        // of a register
  Strings labels;  // of a table
} Name;

typedef struct {
  uint32_t pc;
  const Scope *scope;
  const char *label;
} Jump;

typedef struct {
  Arena *arena;    // the module's
  Arena *scratch;  // the reader's
  Ptx *ptx;
  Error *error;
  jmp_buf failure;

  const char *at, *end;
  int line;
  TokenKind kind;
  char token[MAX_TOKEN];
  int nesting;

  Name *names[NAME_BUCKETS];
  uint32_t literals[NAME_BUCKETS];  // constants that may be shared, by the hash of their value
  const Scope *scope;
  int function;  // the one being read
  uint32_t frame_top;
  int place;
  LIST(Jump) jumps;
} Reader;

static inline Function *reader_function(const Reader *reader) {
  return &reader->ptx->functions.items[reader->function];
}

// tokens.c
_Noreturn void reader_fail(Reader *reader, const char *format, ...) PRINTF_LIKE(2);
void reader_advance(Reader *reader);
bool reader_sees(const Reader *reader, const char *token);
bool reader_accept(Reader *reader, const char *token);
void reader_expect(Reader *reader, const char *token);
const char *reader_word(Reader *reader, Arena *arena);
void reader_skip_past(Reader *reader, const char *token);
void reader_descend(Reader *reader);  // bounds recursion; undo with `nesting--`

// literals.c
bool reader_sees_literal(const Reader *reader);
// A floating-point literal becomes an f32 or an f64, as `type` says.
uint64_t reader_literal(Reader *reader, Type type);
uint32_t reader_size(Reader *reader, uint32_t limit);

// scope.c
Name *scope_declare(Reader *reader, const char *text, NameKind kind, uint32_t value);
Name *scope_find(Reader *reader, const Scope *scope, const char *text);
uint32_t scope_new_register(Reader *reader, int bits);

// declarations.c
bool reader_sees_variable(const Reader *reader);
void read_variables(Reader *reader, bool external);
void read_registers(Reader *reader);
PtxSlots read_parameters(Reader *reader);

// statements.c
void read_body(Reader *reader);

// operands.c
PtxTerm read_term(Reader *reader, Instruction *in, Type literal_type);
Operand read_operand(Reader *reader, Type literal_type);

// registers.c
// Lets the function's short-lived registers share storage.
void registers_compact(Ptx *ptx, Function *function, Arena *arena, Arena *scratch);
