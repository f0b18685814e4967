// Sweeps: the measured times of many tilings for each of many problems, and a target's file of
// them.
#pragma once

#include "lab/study.h"
#include "plan/suite.h"

typedef struct {
  Request request;
  double time_us;
} TimedTiling;

// All at the same params of one op.
typedef struct {
  LIST(TimedTiling) tilings;  // never empty
  bool held_out;              // no constant is fitted to it
} Sweep;

typedef struct {
  LIST(Sweep) all;
  Plans plans;      // each is loaded once
  int64_t skipped;  // rows of the file that suit no plan of today, and tilings that got no time
  Json *outdated;   // those rows, by their headings; they stay in the file
  const char *why_outdated;  // of the last of them, or NULL
  const char *failure;       // about the first tiling that failed rather than gave a time, or NULL
} Sweeps;

// NULL if it does not load.
const Plan *sweeps_plan(const Study *study, Sweeps *sweeps, const char *name);

// The one at the request's op and params, or NULL.
Sweep *sweeps_find(const Sweeps *sweeps, const Request *request);

// There are none if the target has no file.
bool sweeps_load(const Study *study, Sweeps *sweeps, Error *error);
bool sweeps_save(const Study *study, const Sweeps *sweeps, Error *error);

// Sweeps the suite's rows in order, for about `budget_s`. A new sweep replaces one of its problem.
bool sweeps_measure(Study *study, const Suite *suite, double budget_s, Sweeps *sweeps,
                    Error *error);
