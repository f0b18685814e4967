#include "fit/least_squares.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"

enum { MOST_STEPS = 30, MOST_TRIES = 8 };
static const double LEAST_GAIN = 1e-3, FIRST_DAMPING = 100, DAMPING_FACTOR = 4;

void squares_add(Squares *squares, double residual, const double *slopes) {
  squares->cost += residual * residual;
  for (size_t i = 0; squares->gradient && i < squares->count; i++) {
    if (slopes[i] == 0) continue;
    squares->gradient[i] += slopes[i] * residual;
    double *row = squares->curvature + i * squares->count;
    for (size_t j = 0; j <= i; j++) row[j] += slopes[i] * slopes[j];
  }
}

// Solves (curvature + damping I) step = -gradient, by Cholesky's factor.
static double *damped_step(Arena *arena, const Squares *squares, double damping) {
  const size_t count = squares->count;
  double *factor = arena_copy(arena, squares->curvature, count * count * sizeof(double));
  double *step = NEW_ARRAY(arena, double, count);
  for (size_t i = 0; i < count; i++) {
    double *row = factor + i * count;
    row[i] += damping;
    for (size_t j = 0; j <= i; j++) {
      const double *above = factor + j * count;
      for (size_t k = 0; k < j; k++) row[j] -= row[k] * above[k];
      row[j] = j < i ? row[j] / above[j] : sqrt(row[j]);
    }
    step[i] = -squares->gradient[i];
    for (size_t j = 0; j < i; j++) step[i] -= row[j] * step[j];
    step[i] /= row[i];
  }
  for (size_t i = count; i-- > 0;) {
    for (size_t j = i + 1; j < count; j++) step[i] -= factor[j * count + i] * step[j];
    step[i] /= factor[i * count + i];
  }
  return step;
}

// Takes ever shorter steps until one lowers the cost, and returns the share by which it does.
static double descend(Residuals residuals, void *context, double *x, size_t count,
                      double *damping) {
  SCRATCH(arena);
  Squares here = {count, 0, NEW_ARRAY(arena, double, count),
                  NEW_ARRAY(arena, double, count *count)};
  residuals(context, x, &here);
  for (int tries = 0; tries < MOST_TRIES; tries++) {
    double *moved = damped_step(arena, &here, *damping);
    for (size_t i = 0; i < count; i++) moved[i] += x[i];
    Squares there = {.count = count};
    residuals(context, moved, &there);
    if (there.cost < here.cost) {
      memcpy(x, moved, count * sizeof *x);
      *damping /= DAMPING_FACTOR;
      return 1 - there.cost / here.cost;
    }
    *damping *= DAMPING_FACTOR;
  }
  return 0;
}

bool least_squares_solve(Residuals residuals, void *context, double *x, size_t count,
                         const Watch *watch, Error *error) {
  double damping = FIRST_DAMPING;
  for (size_t step = 0; step < MOST_STEPS && !watch_cancelled(watch); step++) {
    watch_progress(watch, "Fitting", step, MOST_STEPS);
    if (descend(residuals, context, x, count, &damping) < LEAST_GAIN) break;
  }
  return watch_continue(watch, error);
}
