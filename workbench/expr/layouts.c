// The bridge to the layout algebra. Integers and flat tuples cross it as integers and lists, and
// everything else stays a term.
#include "expr/layouts.h"

#include "layout/notation.h"

static const Term *to_term(Algebra *algebra, Value value) {
  switch (value.kind) {
    case VALUE_BOOL:
    case VALUE_INT: return term_integer(algebra, value.integer);
    case VALUE_STRING: return term_text(algebra, value.string);
    case VALUE_LIST: return term_integers(algebra, value.list, value.count);
    case VALUE_TERM: return value.term;
    default:
      algebra_refuse(algebra, "layouts are made of integers; round with floor() or ceil()",
                     "%s cannot be part of a layout", value_text(algebra->arena, value));
      return term_blank();
  }
}

// The same, but a string is read as CuTe's notation.
static const Term *read_term(Algebra *algebra, Value value) {
  if (value.kind != VALUE_STRING) return to_term(algebra, value);
  return notation_read(algebra, value.string, (NamedTerms){0});
}

// Gives what `compute` makes of the call as a value, or the algebra's refusal as a fault.
static Value cross(Call call, const Term *(*compute)(Algebra *algebra, Call call)) {
  Arena *arena = call.arena;
  if (!arena) return value_fault(FAULT_DYNAMIC, call.at);
  Error error;
  Algebra algebra = {.arena = arena, .error = &error};
  const Term *term = compute(&algebra, call);
  if (algebra.failed) {
    Refusal *refusal = NEW(arena, Refusal);
    *refusal = (Refusal){call.at, str_copy(arena, error.message), str_copy(arena, error.hint)};
    return (Value){.kind = VALUE_FAULT, .fault = FAULT_REFUSED, .refusal = refusal};
  }
  if (term->kind == TERM_INTEGER) return value_int(term->integer);
  if (term->depth != 1 || !term_is_shape(term)) return value_term(term);
  int64_t *list = NEW_ARRAY(arena, int64_t, term->items.count);
  for (size_t i = 0; i < term->items.count; i++) list[i] = term->items.items[i]->integer;
  return (Value){.kind = VALUE_LIST, .count = (uint32_t)term->items.count, .list = list};
}

static const Term *make(Algebra *algebra, Call call) {
  const Function *function = call.at->function;
  Terms terms = {0};
  if (function == &EXPR_FIELD_FUNCTION) {
    return term_field(algebra, to_term(algebra, call.arguments[0]), call.arguments[1].string);
  }
  for (size_t i = 0; i < call.count; i++) {
    LIST_PUSH(algebra->arena, terms,
              call.at->algebra ? to_term(algebra, call.arguments[i])
                               : read_term(algebra, call.arguments[i]));
  }
  if (function == &EXPR_LAYOUT_FUNCTION && terms.count == 2) {
    return term_layout(algebra, layout_make(algebra, terms.items[0], terms.items[1]));
  }
  return call.at->algebra ? layout_call(algebra, call.at->algebra, terms)
                          : term_tuple(algebra, terms);
}

static Value apply(Call call) {
  return cross(call, make);
}

const Function EXPR_ALGEBRA_FUNCTION = {"algebra", 1, LAYOUT_MAX_ARGUMENTS, apply};
const Function EXPR_TUPLE_FUNCTION = {"tuple", 1, EXPR_MAX_ARGUMENTS, apply};
const Function EXPR_LAYOUT_FUNCTION = {"layout", 2, 2, apply};
const Function EXPR_FIELD_FUNCTION = {"field", 2, 2, apply};

bool expr_is_algebraic(const Expr *expr) {
  return expr->kind == EXPR_CALL && expr->function->apply == apply;
}

static const Term *take_mode(Algebra *algebra, Call call) {
  return term_item(algebra, call.arguments[0].term, call.arguments[1].integer);
}

Value value_take_mode(Value term, int64_t index, const Expr *at, Arena *arena) {
  return cross((Call){at, (Value[]){term, value_int(index)}, 2, arena}, take_mode);
}

static const Term *as_layout(Algebra *algebra, Call call) {
  return term_layout(algebra, term_as_layout(algebra, read_term(algebra, call.arguments[0])));
}

Value value_as_layout(Value value, const Expr *at, Arena *arena) {
  return value.kind == VALUE_FAULT ? value : cross((Call){at, &value, 1, arena}, as_layout);
}
