#include "expr/sheet.h"

#include <math.h>

#include "base/dtype.h"
#include "expr/layouts.h"

static uint64_t dependencies(const Sheet *sheet, const Expr *expr) {
  uint64_t depends = expr->kind == EXPR_NAME ? sheet->items[expr->cell].depends : 0;
  EACH (operand, expr->operands) depends |= dependencies(sheet, *operand);
  return depends;
}

static void gather_choices(Arena *arena, const Sheet *sheet, const Expr *expr, Strings *choices) {
  if (expr->kind == EXPR_CONSTANT && expr->constant.kind == VALUE_STRING) {
    strings_add(arena, choices, expr->constant.string);
  } else if (expr->kind == EXPR_NAME) {
    EACH (choice, sheet->items[expr->cell].choices) strings_add(arena, choices, *choice);
  } else if (expr->kind == EXPR_CHOICE) {
    gather_choices(arena, sheet, expr->operands.items[1], choices);
    gather_choices(arena, sheet, expr->operands.items[2], choices);
  }
}

static bool is_dynamic(const Sheet *sheet, const Expr *expr) {
  return dependencies(sheet, expr) & DEPENDS_ON_DYNAMIC;
}

// A lifted operand becomes a name. It keeps its own operands, so that what it reads still shows.
static const Expr *lift_operands(Arena *arena, Sheet *sheet, const Expr *expr, bool binding) {
  if (expr->kind == EXPR_NAME || expr_is_algebraic(expr) || !expr->operands.count) return expr;
  Expr *copy = arena_copy(arena, expr, sizeof *expr);
  copy->operands.count = copy->operands.capacity = 0;
  EACH (operand, expr->operands) {
    // An index may pick a mode of a layout.
    const bool costly = expr_is_algebraic(*operand) ||
                        (binding && (*operand)->kind == EXPR_INDEX && !is_dynamic(sheet, *operand));
    if (!costly || sheet->count + EXPR_MAX_ARGUMENTS >= SHEET_MAX_CELLS) {
      LIST_PUSH(arena, copy->operands, lift_operands(arena, sheet, *operand, binding));
      continue;
    }
    Expr *name = arena_copy(arena, *operand, sizeof **operand);
    name->kind = EXPR_NAME;
    name->cell = sheet_add(arena, sheet, (Cell){.formula = *operand});
    LIST_PUSH(arena, copy->operands, name);
  }
  return copy;
}

bool sheet_is_costly(const Sheet *sheet, CellId cell) {
  const Expr *formula = sheet->items[cell].formula;
  return formula && expr_is_algebraic(formula);
}

Value sheet_find_dynamic_layout(const Sheet *sheet, const Expr *formula) {
  EACH (operand, formula->operands) {
    const Value inner = sheet_find_dynamic_layout(sheet, *operand);
    if (inner.kind == VALUE_FAULT) return inner;
  }
  const bool found = expr_is_algebraic(formula) && is_dynamic(sheet, formula);
  return found ? value_fault(FAULT_DYNAMIC, formula) : (Value){0};
}

CellId sheet_add(Arena *arena, Sheet *sheet, Cell cell) {
  if (cell.formula) {
    cell.depends |= dependencies(sheet, cell.formula);
    cell.formula = lift_operands(arena, sheet, cell.formula, cell.depends & DEPENDS_ON_DYNAMIC);
    cell.choices.capacity = 0;  // the list may be shared: copy it before it grows
    gather_choices(arena, sheet, cell.formula, &cell.choices);
  }
  if (sheet->count == SHEET_MAX_CELLS) return NO_CELL;
  LIST_PUSH(arena, *sheet, cell);
  return (CellId)sheet->count - 1;
}

static Value as_int(Value value, const Expr *at) {
  if (value_is_int(value)) return value_int(value.integer);
  const double number = value_number(value);
  if (number == floor(number) && fabs(number) <= 0x1p53) return value_int((int64_t)number);
  return value_misfit(value, FAULT_NOT_INT, at);
}

static Value as_dtype(Value value, const Expr *at) {
  Dtype dtype;
  if (value.kind == VALUE_STRING && dtype_parse(value.string, &dtype)) {
    return value_string(dtype_name(dtype));
  }
  return value_misfit(value, FAULT_NOT_DTYPE, at);
}

Value sheet_evaluate(const Sheet *sheet, CellId cell, const Value *values, Arena *arena) {
  const Cell *wanted = &sheet->items[cell];
  const Expr *at = wanted->formula;
  const Value value = expr_evaluate(at, values, arena);
  if (wanted->want == WANT_ANY || (wanted->nullable && value.kind == VALUE_NULL)) return value;
  if (wanted->want == WANT_INT) return as_int(value, at);
  if (wanted->want == WANT_DTYPE) return as_dtype(value, at);
  if (wanted->want == WANT_LAYOUT) return value_as_layout(value, at, arena);
  if (wanted->want == WANT_STRING) {
    return value.kind == VALUE_STRING ? value : value_misfit(value, FAULT_NOT_STRING, at);
  }
  if (!value_is_number(value)) return value_misfit(value, FAULT_NOT_NUMBER, at);
  if (wanted->want == WANT_BOOL) return value_bool(value_is_true(value));
  return wanted->want == WANT_FLOAT ? value_float(value_number(value)) : value;
}

static void mark_names(const Expr *expr, bool *needed) {
  if (expr->kind == EXPR_NAME) needed[expr->cell] = true;
  EACH (operand, expr->operands) mark_names(*operand, needed);
}

void sheet_mark_inputs(const Sheet *sheet, bool *needed) {
  for (size_t cell = sheet->count; cell-- > 0;) {
    if (needed[cell] && sheet->items[cell].formula) mark_names(sheet->items[cell].formula, needed);
  }
}

static bool reads_any(const Expr *expr, const bool *marked) {
  bool reads = expr->kind == EXPR_NAME && marked[expr->cell];
  EACH (operand, expr->operands) reads |= reads_any(*operand, marked);
  return reads;
}

CellIds sheet_mark_readers(Arena *arena, const Sheet *sheet, const bool *needed, bool *marked) {
  CellIds readers = {0};
  for (CellId cell = 0; cell < (CellId)sheet->count; cell++) {
    const Expr *formula = sheet->items[cell].formula;
    if (!needed[cell] || !formula || !reads_any(formula, marked)) continue;
    marked[cell] = true;
    LIST_PUSH(arena, readers, cell);
  }
  return readers;
}

static void explain(const Expr *expr, const Value *values, Json *names) {
  if (expr->kind == EXPR_NAME) {
    json_set(names, expr->name, value_to_json(json_arena(names), values[expr->cell]));
  }
  EACH (operand, expr->operands) explain(*operand, values, names);
}

Json *sheet_explain(Arena *arena, const Sheet *sheet, CellId cell, const Value *values) {
  Json *names = json_object(arena);
  explain(sheet->items[cell].formula, values, names);
  return names;
}
