// What an expression yields.
#pragma once

#include "base/json.h"

typedef struct Expr Expr;
typedef struct Term Term;

typedef enum {
  VALUE_NULL,
  VALUE_BOOL,
  VALUE_INT,
  VALUE_FLOAT,
  VALUE_STRING,
  VALUE_LIST,
  VALUE_TERM,  // of the layout algebra: a layout, a nested tuple, or a record
  // A failed computation. It spreads like NaN and is reported only if something needs the result,
  // so a `let` may divide by zero under a tiling that a rule turns away.
  VALUE_FAULT,
} ValueKind;

typedef enum {
  FAULT_OVERFLOW,
  FAULT_DIVISION,
  FAULT_DOMAIN,
  FAULT_INDEX,
  FAULT_MISMATCH,
  FAULT_NOT_INT,
  FAULT_NOT_NUMBER,
  FAULT_NOT_STRING,
  FAULT_NOT_LIST,
  FAULT_NOT_DTYPE,
  FAULT_NULL,
  FAULT_DYNAMIC,
  FAULT_REFUSED,  // by the layout algebra
  FAULT_COUNT
} Fault;

typedef struct {
  const Expr *at;
  const char *message;
  const char *hint;
} Refusal;

typedef struct {
  ValueKind kind;
  union {
    uint32_t count;  // of a list
    Fault fault;
  };
  union {
    int64_t integer;  // also a bool
    double real;
    const char *string;
    const int64_t *list;
    const Term *term;
    const Expr *at;          // where a fault arose
    const Refusal *refusal;  // in its place, for FAULT_REFUSED
  };
} Value;

static inline Value value_bool(bool truth) {
  return (Value){.kind = VALUE_BOOL, .integer = truth};
}

static inline Value value_int(int64_t integer) {
  return (Value){.kind = VALUE_INT, .integer = integer};
}

static inline Value value_float(double real) {
  return (Value){.kind = VALUE_FLOAT, .real = real};
}

static inline Value value_string(const char *string) {
  return (Value){.kind = VALUE_STRING, .string = string};
}

static inline Value value_term(const Term *term) {
  return (Value){.kind = VALUE_TERM, .term = term};
}

static inline Value value_fault(Fault fault, const Expr *at) {
  return (Value){.kind = VALUE_FAULT, .fault = fault, .at = at};
}

// As in C, a bool is an integer.
static inline bool value_is_int(Value value) {
  return value.kind == VALUE_INT || value.kind == VALUE_BOOL;
}

static inline bool value_is_number(Value value) {
  return value_is_int(value) || value.kind == VALUE_FLOAT;
}

static inline bool value_is_true(Value value) {
  return value.kind == VALUE_FLOAT ? value.real != 0 : value_is_int(value) && value.integer;
}

// The fault for a value that is not of the kind needed, unless it is a fault already.
Value value_misfit(Value value, Fault fault, const Expr *at);

double value_number(Value value);  // NaN unless a number
bool value_equal(Value a, Value b);

// Null, bools, numbers and strings. Anything else becomes null.
Value value_from_json(const Json *json);
Json *value_to_json(Arena *arena, Value value);
const char *value_text(Arena *arena, Value value);
