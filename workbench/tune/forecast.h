// A plan's model for one tiling, ready to be asked at many sizes. It computes only the cells that
// follow from those sizes and lead to the time, so it knows nothing of the plan's rules.
#pragma once

#include "plan/request.h"

typedef struct {
  const Plan *plan;
  const Value *values;  // at the request that it was made from
  CellIds cells;
  CellId time;
} Forecast;

// The request's tiling must be complete. `open` has bit i for each param i that is to change, and
// those must be dynamic. Unknown rates are guessed, as they are for ranking.
Forecast forecast_make(Arena *arena, const Request *request, uint32_t open);

// NaN if the plan has no model, or that has no answer.
double forecast_time_us(const Forecast *forecast, const Params *params);
