// The expression language of ops and plans: C's expressions over 64-bit integers, doubles, strings,
// lists and layouts. Names are resolved while parsing, to cells: positions in an array of values.
#pragma once

#include "expr/value.h"

typedef struct LayoutFunction LayoutFunction;

typedef int CellId;
enum { NO_CELL = -1, EXPR_MAX_DEPTH = 128, EXPR_MAX_BYTES = 8192, EXPR_MAX_ARGUMENTS = 16 };

typedef enum {
  EXPR_CONSTANT,
  EXPR_NAME,
  EXPR_CALL,
  EXPR_INDEX,
  EXPR_CHOICE,
  EXPR_NEGATE,
  EXPR_NOT,
  EXPR_COMPLEMENT,
  EXPR_OR,  // the binary operators start here
  EXPR_AND,
  EXPR_BIT_OR,
  EXPR_BIT_XOR,
  EXPR_BIT_AND,
  EXPR_EQUAL,
  EXPR_UNEQUAL,
  EXPR_LESS,
  EXPR_AT_MOST,
  EXPR_GREATER,
  EXPR_AT_LEAST,
  EXPR_SHIFT_LEFT,
  EXPR_SHIFT_RIGHT,
  EXPR_ADD,
  EXPR_SUBTRACT,
  EXPR_MULTIPLY,
  EXPR_DIVIDE,
  EXPR_REMAINDER,
  EXPR_KIND_COUNT
} ExprKind;

// No argument is a fault. `arena` holds a result that needs memory; it is NULL while binding.
typedef struct {
  const Expr *at;
  const Value *arguments;
  size_t count;
  Arena *arena;
} Call;

typedef struct {
  const char *name;
  size_t fewest, most;  // arguments
  Value (*apply)(Call call);
} Function;

typedef struct {
  const char *text;
  const Json *at;  // where the text stands; may be NULL
} ExprSource;

struct Expr {
  ExprKind kind;
  Value constant;
  const char *name;  // as written
  CellId cell;
  const Function *function;
  const LayoutFunction *algebra;  // if the call is to the layout algebra
  LIST(const Expr *) operands;
  const ExprSource *source;
  size_t offset;
  int height;
};

typedef struct {
  // Returns NO_CELL if the name is unknown, or with `error` set if it is known and unusable.
  CellId (*resolve)(void *context, const char *name, Error *error);
  Strings (*names)(void *context);  // for suggestions
  void *context;
} Scope;

// `source` must outlive the expression.
const Expr *expr_parse(Arena *arena, ExprSource source, Scope scope, Error *error);
const Expr *expr_constant(Arena *arena, Value value, const Json *at);

Value expr_evaluate(const Expr *expr, const Value *cells, Arena *arena);

// Says what went wrong, with the expression and a caret under the place. Returns false.
bool expr_report(Value fault, Error *error);
void expr_error(Error *error, const ExprSource *source, size_t offset, const char *problem);

const Function *expr_find_function(const char *name);
Strings expr_function_names(Arena *arena);
