#include "fit/predictor.h"

struct Predictor {
  Arena *arena;
  const Plan *plan;
  CellId time;
  CellIds fixed;      // the cells that `varying` read, and that no constant changes
  CellIds varying;    // those between the constants and `time`
  CellIds *affected;  // by each constant alone
  Value *values;
  Value *saved;
};

static void add_fixed_inputs(Predictor *predictor, const Expr *expr, bool *known) {
  if (expr->kind == EXPR_NAME && !known[expr->cell]) {
    known[expr->cell] = true;
    LIST_PUSH(predictor->arena, predictor->fixed, expr->cell);
  }
  EACH (operand, expr->operands) add_fixed_inputs(predictor, *operand, known);
}

Predictor *predictor_open(Arena *arena, const Plan *plan) {
  const Sheet *sheet = &plan->blueprint.sheet;
  const CellId time = plan_model_term(plan, "time_us");
  if (time == NO_CELL) return NULL;
  Predictor *predictor = NEW(arena, Predictor);
  *predictor = (Predictor){arena,
                           plan,
                           time,
                           .affected = NEW_ARRAY(arena, CellIds, plan->constants.count),
                           .values = NEW_ARRAY(arena, Value, sheet->count),
                           .saved = NEW_ARRAY(arena, Value, sheet->count)};
  SCRATCH(scratch);
  bool *needed = NEW_ARRAY(scratch, bool, sheet->count);
  bool *varies = NEW_ARRAY(scratch, bool, sheet->count);
  needed[time] = true;
  sheet_mark_inputs(sheet, needed);
  for (size_t i = 0; i < plan->constants.count; i++) {
    const CellId cell = plan->constants.items[i].cell;
    bool *marked = NEW_ARRAY(scratch, bool, sheet->count);
    marked[cell] = varies[cell] = true;
    predictor->affected[i] = sheet_mark_readers(arena, sheet, needed, marked);
  }
  predictor->varying = sheet_mark_readers(arena, sheet, needed, varies);
  if (!varies[time]) LIST_PUSH(arena, predictor->fixed, time);
  EACH (cell, predictor->varying) add_fixed_inputs(predictor, sheet->items[*cell].formula, varies);
  return predictor;
}

const Value *predictor_prepare(Arena *arena, const Predictor *predictor, const Request *request) {
  SCRATCH(scratch);
  const Value *all = request_evaluate(scratch, request);
  // A list, a layout or a fault may point into the arena that computed it.
  bool needs_memory = false;
  EACH (cell, predictor->fixed) needs_memory |= all[*cell].kind > VALUE_STRING;
  if (needs_memory) all = request_evaluate(arena, request);
  Value *prepared = NEW_ARRAY(arena, Value, predictor->fixed.count);
  for (size_t i = 0; i < predictor->fixed.count; i++) prepared[i] = all[predictor->fixed.items[i]];
  return prepared;
}

static Value compute(const Predictor *predictor, CellId cell) {
  return sheet_evaluate(&predictor->plan->blueprint.sheet, cell, predictor->values,
                        predictor->arena);
}

double predictor_time_us(Predictor *predictor, const Value *prepared, const double *constants) {
  Value *values = predictor->values;
  for (size_t i = 0; i < predictor->fixed.count; i++)
    values[predictor->fixed.items[i]] = prepared[i];
  for (size_t i = 0; i < predictor->plan->constants.count; i++)
    values[predictor->plan->constants.items[i].cell] = value_float(constants[i]);
  EACH (cell, predictor->varying) values[*cell] = compute(predictor, *cell);
  return value_number(values[predictor->time]);
}

double predictor_vary(Predictor *predictor, size_t constant, double factor) {
  Value *values = predictor->values;
  Value *own = &values[predictor->plan->constants.items[constant].cell];
  const double usual = own->real;
  own->real *= factor;
  EACH (cell, predictor->affected[constant]) {
    predictor->saved[*cell] = values[*cell];
    values[*cell] = compute(predictor, *cell);
  }
  const double time_us = value_number(values[predictor->time]);
  EACH (cell, predictor->affected[constant]) values[*cell] = predictor->saved[*cell];
  own->real = usual;
  return time_us;
}
