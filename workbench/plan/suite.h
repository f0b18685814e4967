// A suite: a list of problems to benchmark.
#pragma once

#include "plan/plan.h"

typedef struct {
  const Op *op;
  const char *plan;  // NULL for the best of the op's plans
  Params params;
} SuiteRow;

typedef struct {
  const char *name;
  const Json *json;  // NULL for a CSV file
  LIST(SuiteRow) rows;
} Suite;

Strings suite_names(Arena *arena, const Workspace *workspace);

// By its name under plans/suites/, or, if `allow_file`, also by the path of a file. A file
// may also be CUTLASS's heuristics problem list, or a CSV of params.
const Suite *suite_load(Arena *arena, const Workspace *workspace, const char *name, bool allow_file,
                        Error *error);
