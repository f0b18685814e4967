// Fitting the constants of plans' models to a target's sweeps.
#pragma once

#include "fit/sweeps.h"

// How well some constants do on the sweeps that are held out. NaN if there are none.
typedef struct {
  double error;  // the median of the predictions' relative errors
  // A sweep's best time over that of the tiling that seems fastest: the mean, and the least.
  double score, worst_score;
} FitQuality;

typedef struct {
  int64_t problems, held_out, timings, constants;
  FitQuality before, after;
} FitOutcome;

// All plans are fitted together, since their predictions are compared with one another. It starts
// from the values in the plans, and writes the target's file.
bool fit_models(const Study *study, const Sweeps *sweeps, FitOutcome *outcome, Error *error);
