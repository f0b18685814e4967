// Summaries of timing samples. They rest on order alone, so a few slow samples move nothing.
#pragma once

#include "base/list.h"

typedef LIST(double) Samples;

// These give NaN if there are no samples.
typedef struct {
  double median;
  double lower_quartile, upper_quartile;
  double noise;  // the standard error of the median, as a share of it
} Summary;

Summary samples_summarize(Samples samples);

typedef struct {
  double median;
  double low, high;  // an interval that holds the true median with 99% confidence
} Ratio;

// Of a[i] / b[i]: each pair was timed side by side, so drift in the clocks cancels.
Ratio samples_ratio(Samples a, Samples b);
