#include "tune/forecast.h"

#include <math.h>
#include <string.h>

Forecast forecast_make(Arena *arena, const Request *request, uint32_t open) {
  SCRATCH(scratch);
  const Plan *plan = request->plan;
  const Sheet *sheet = &plan->blueprint.sheet;
  Request guessed = *request;
  guessed.target = target_with_guesses(arena, request->target);
  Forecast forecast = {plan, request_evaluate(arena, &guessed),
                       .time = plan_model_term(plan, "time_us")};
  if (forecast.time == NO_CELL) return forecast;

  bool *needed = NEW_ARRAY(scratch, bool, sheet->count);
  bool *changes = NEW_ARRAY(scratch, bool, sheet->count);
  needed[forecast.time] = true;
  sheet_mark_inputs(sheet, needed);
  EACH (field, plan->fields) needed[field->cell] = false;  // its formula is only the default
  for (size_t i = 0; i < plan->op->params.count; i++) changes[plan->params[i]] = open >> i & 1;
  forecast.cells = sheet_mark_readers(arena, sheet, needed, changes);
  return forecast;
}

double forecast_time_us(const Forecast *forecast, const Params *params) {
  const Plan *plan = forecast->plan;
  const Sheet *sheet = &plan->blueprint.sheet;
  if (forecast->time == NO_CELL) return NAN;
  Value values[SHEET_MAX_CELLS];
  memcpy(values, forecast->values, sheet->count * sizeof(Value));
  for (size_t i = 0; i < plan->op->params.count; i++) values[plan->params[i]] = params->values[i];
  EACH (cell, forecast->cells) values[*cell] = sheet_evaluate(sheet, *cell, values, NULL);
  return value_number(values[forecast->time]);
}
