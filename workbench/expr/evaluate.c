// From tree to value. Nothing wraps around: what C leaves undefined is a fault here.
#include <math.h>

#include "expr/layouts.h"

static Value shift(const Expr *expr, int64_t a, int64_t b) {
  if (b < 0 || b > 63) return value_fault(b < 0 ? FAULT_DOMAIN : FAULT_OVERFLOW, expr);
  if (expr->kind == EXPR_SHIFT_RIGHT) return value_int(a >> b);
  const int64_t shifted = (int64_t)((uint64_t)a << b);
  return shifted >> b == a ? value_int(shifted) : value_fault(FAULT_OVERFLOW, expr);
}

static Value combine_ints(const Expr *expr, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  switch (expr->kind) {
    case EXPR_LESS: return value_bool(a < b);
    case EXPR_AT_MOST: return value_bool(a <= b);
    case EXPR_GREATER: return value_bool(a > b);
    case EXPR_AT_LEAST: return value_bool(a >= b);
    case EXPR_BIT_OR: return value_int(a | b);
    case EXPR_BIT_XOR: return value_int(a ^ b);
    case EXPR_BIT_AND: return value_int(a & b);
    case EXPR_SHIFT_LEFT:
    case EXPR_SHIFT_RIGHT: return shift(expr, a, b);
    case EXPR_ADD: overflow = __builtin_add_overflow(a, b, &result); break;
    case EXPR_SUBTRACT: overflow = __builtin_sub_overflow(a, b, &result); break;
    case EXPR_MULTIPLY: overflow = __builtin_mul_overflow(a, b, &result); break;
    default:
      if (b == 0) return value_fault(FAULT_DIVISION, expr);
      overflow = a == INT64_MIN && b == -1;
      if (!overflow) result = expr->kind == EXPR_DIVIDE ? a / b : a % b;
  }
  return overflow ? value_fault(FAULT_OVERFLOW, expr) : value_int(result);
}

static Value combine_floats(const Expr *expr, double a, double b) {
  double result;
  switch (expr->kind) {
    case EXPR_LESS: return value_bool(a < b);
    case EXPR_AT_MOST: return value_bool(a <= b);
    case EXPR_GREATER: return value_bool(a > b);
    case EXPR_AT_LEAST: return value_bool(a >= b);
    case EXPR_ADD: result = a + b; break;
    case EXPR_SUBTRACT: result = a - b; break;
    case EXPR_MULTIPLY: result = a * b; break;
    case EXPR_DIVIDE:
      if (b == 0) return value_fault(FAULT_DIVISION, expr);
      result = a / b;
      break;
    default: return value_fault(FAULT_NOT_INT, expr);
  }
  return isfinite(result) ? value_float(result) : value_fault(FAULT_OVERFLOW, expr);
}

static Value combine(const Expr *expr, Value a, Value b) {
  if (a.kind == VALUE_FAULT) return a;
  if (b.kind == VALUE_FAULT) return b;
  const bool numbers = value_is_number(a) && value_is_number(b);
  if (expr->kind == EXPR_EQUAL || expr->kind == EXPR_UNEQUAL) {
    const bool comparable = numbers || a.kind == b.kind || !a.kind || !b.kind;
    if (!comparable) return value_fault(FAULT_MISMATCH, expr);
    return value_bool(value_equal(a, b) == (expr->kind == EXPR_EQUAL));
  }
  if (value_is_int(a) && value_is_int(b)) return combine_ints(expr, a.integer, b.integer);
  if (!numbers) return value_misfit(value_is_number(a) ? b : a, FAULT_NOT_NUMBER, expr);
  return combine_floats(expr, value_number(a), value_number(b));
}

static Value apply_unary(const Expr *expr, Value a) {
  if (!value_is_number(a)) return value_misfit(a, FAULT_NOT_NUMBER, expr);
  if (expr->kind == EXPR_NOT) return value_bool(!value_is_true(a));
  if (expr->kind == EXPR_COMPLEMENT) {
    return value_is_int(a) ? value_int(~a.integer) : value_fault(FAULT_NOT_INT, expr);
  }
  if (a.kind == VALUE_FLOAT) return value_float(-a.real);
  return a.integer == INT64_MIN ? value_fault(FAULT_OVERFLOW, expr) : value_int(-a.integer);
}

static Value take_element(const Expr *expr, Value list, Value index, Arena *arena) {
  if (list.kind != VALUE_LIST && list.kind != VALUE_TERM) {
    return value_misfit(list, FAULT_NOT_LIST, expr);
  }
  if (!value_is_int(index)) return value_misfit(index, FAULT_NOT_INT, expr);
  if (list.kind == VALUE_TERM) return value_take_mode(list, index.integer, expr, arena);
  if (index.integer < 0 || index.integer >= list.count) return value_fault(FAULT_INDEX, expr);
  return value_int(list.list[index.integer]);
}

static Value evaluate_call(const Expr *expr, const Value *cells, Arena *arena) {
  Value arguments[EXPR_MAX_ARGUMENTS];
  for (size_t i = 0; i < expr->operands.count; i++) {
    arguments[i] = expr_evaluate(expr->operands.items[i], cells, arena);
    if (arguments[i].kind == VALUE_FAULT) return arguments[i];
  }
  return expr->function->apply((Call){expr, arguments, expr->operands.count, arena});
}

// &&, || and ?: evaluate only what they need.
static Value evaluate_branch(const Expr *expr, Value first, const Value *cells, Arena *arena) {
  const Expr *const *operands = expr->operands.items;
  if (!value_is_number(first)) return value_misfit(first, FAULT_NOT_NUMBER, operands[0]);
  const bool truth = value_is_true(first);
  if (expr->kind == EXPR_CHOICE) return expr_evaluate(operands[truth ? 1 : 2], cells, arena);
  if (truth == (expr->kind == EXPR_OR)) return value_bool(truth);
  const Value second = expr_evaluate(operands[1], cells, arena);
  if (!value_is_number(second)) return value_misfit(second, FAULT_NOT_NUMBER, operands[1]);
  return value_bool(value_is_true(second));
}

Value expr_evaluate(const Expr *expr, const Value *cells, Arena *arena) {
  if (expr->kind == EXPR_CONSTANT) return expr->constant;
  if (expr->kind == EXPR_NAME) return cells[expr->cell];
  if (expr->kind == EXPR_CALL) return evaluate_call(expr, cells, arena);

  const Expr *const *operands = expr->operands.items;
  const Value first = expr_evaluate(operands[0], cells, arena);
  switch (expr->kind) {
    case EXPR_NEGATE:
    case EXPR_NOT:
    case EXPR_COMPLEMENT: return apply_unary(expr, first);
    case EXPR_CHOICE:
    case EXPR_AND:
    case EXPR_OR: return evaluate_branch(expr, first, cells, arena);
    case EXPR_INDEX:
      return take_element(expr, first, expr_evaluate(operands[1], cells, arena), arena);
    default: return combine(expr, first, expr_evaluate(operands[1], cells, arena));
  }
}
