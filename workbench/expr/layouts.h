// Layouts as values. They need memory, so none may depend on a dynamic param.
#pragma once

#include "expr/expr.h"
#include "layout/functions.h"

extern const Function EXPR_ALGEBRA_FUNCTION;  // whichever the call's `algebra` names
extern const Function EXPR_TUPLE_FUNCTION;    // (a, b)
extern const Function EXPR_LAYOUT_FUNCTION;   // shape:stride
extern const Function EXPR_FIELD_FUNCTION;    // result.name

// Whether this is a call of one of these.
bool expr_is_algebraic(const Expr *expr);

Value value_take_mode(Value term, int64_t index, const Expr *at, Arena *arena);

// From a layout, a shape, or text in CuTe's notation. Anything else gives a fault.
Value value_as_layout(Value value, const Expr *at, Arena *arena);
