#include "judge/statistics.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b) {
  return ORDER_OF(*(const double *)a, *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share) {
  const double position = share * (double)(count - 1);
  const size_t below = (size_t)position;
  const size_t above = MIN_OF(below + 1, count - 1);
  return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

Summary samples_summarize(Samples samples) {
  if (!samples.count) return (Summary){NAN, NAN, NAN, NAN};
  SCRATCH(arena);
  double *sorted = arena_copy(arena, samples.items, samples.count * sizeof(double));
  qsort(sorted, samples.count, sizeof(double), ascending);
  Summary summary = {quantile(sorted, samples.count, 0.5), quantile(sorted, samples.count, 0.25),
                     quantile(sorted, samples.count, 0.75), 0};
  // For normal noise, sigma is the quartiles' distance over 1.349, and the median's error 1.253
  // sigma / sqrt(n).
  const double sigma = (summary.upper_quartile - summary.lower_quartile) / 1.349;
  if (sigma > 0) summary.noise = 1.253 * sigma / sqrt((double)samples.count) / summary.median;
  return summary;
}

Ratio samples_ratio(Samples a, Samples b) {
  const size_t count = MIN_OF(a.count, b.count);
  if (!count) return (Ratio){NAN, NAN, NAN};
  SCRATCH(arena);
  double *ratios = NEW_ARRAY(arena, double, count);
  for (size_t i = 0; i < count; i++) ratios[i] = a.items[i] / b.items[i];
  qsort(ratios, count, sizeof(double), ascending);
  // How many ratios lie below the true median is binomial; 2.576 of its sigmas cover 99%.
  const size_t rank = (size_t)fmax(0, floor(((double)count - 2.576 * sqrt((double)count)) / 2) - 1);
  return (Ratio){quantile(ratios, count, 0.5), ratios[rank], ratios[count - 1 - rank]};
}
