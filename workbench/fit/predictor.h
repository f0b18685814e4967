// A plan's model at fixed requests, evaluated again and again with other constants.
#pragma once

#include "plan/request.h"

typedef struct Predictor Predictor;

// NULL if the plan's model has no `time_us`.
Predictor *predictor_open(Arena *arena, const Plan *plan);

// Computes all that no constant changes, for one request of the plan.
const Value *predictor_prepare(Arena *arena, const Predictor *predictor, const Request *request);

// The prediction, with a value for each of the plan's constants. NaN if it cannot be computed.
double predictor_time_us(Predictor *predictor, const Value *prepared, const double *constants);

// The same as the last call of that, but with one constant multiplied by `factor`.
double predictor_vary(Predictor *predictor, size_t constant, double factor);
