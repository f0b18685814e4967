// Working back from what an op's expressions came to, such as a tensor's sizes, to its params.
#pragma once

#include "plan/request.h"

typedef struct {
  CellId cell;
  Value value;
  bool needs_one_answer;  // if not, the first value of a param that fits is taken
} Observation;

typedef LIST(Observation) Observations;

// The params, other than those that `given` names, that the observations determine.
// They have not been held to the op's ranges and rules.
Json *params_infer(Arena *arena, const Request *request, const Json *given, Observations seen);

// For each cell, the sizes that it reads at the request's features. Bit i stands for param i.
const uint32_t *sizes_read(Arena *arena, const Request *request);

// An array for each of the request's tensors. For each dimension, that has its value if no size
// changes it, else the name of the size that it equals, else null.
Json *sizes_explain(Arena *arena, const Request *request, const Launch *tensors);
