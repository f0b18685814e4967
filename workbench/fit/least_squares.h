// Nonlinear least squares, by the method of Levenberg and Marquardt.
#pragma once

#include "base/watch.h"

// The sums over all residuals r, with their slopes J by the unknowns.
typedef struct {
  size_t count;       // of unknowns
  double cost;        // r^T r
  double *gradient;   // J^T r; NULL where only the cost is asked for
  double *curvature;  // J^T J, as far as its diagonal
} Squares;

// `slopes` has one for each unknown. It is read only if there is a gradient.
void squares_add(Squares *squares, double residual, const double *slopes);

// Adds every residual at the point `x`.
typedef void (*Residuals)(void *context, const double *x, Squares *squares);

// Moves `x` downhill until the cost hardly falls any more. Fails only if it is cancelled.
bool least_squares_solve(Residuals residuals, void *context, double *x, size_t count,
                         const Watch *watch, Error *error);
