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
  Strings ignored_columns;  // of a sheet, because they name no param
} Suite;

Strings suite_names(Arena *arena, const Workspace *workspace);
const char *suite_path(Arena *arena, const char *name);

// Where a suite of this name must not be overwritten: the corpus counts only for a reserved name.
Workspace suite_layers_to_keep(const Workspace *workspace, const char *name);

// The file of this name under plans/suites/. NULL on failure.
const Json *suite_json(Arena *arena, const Workspace *workspace, const char *name, Error *error);

// Fills a suite from its `json`.
bool suite_read_rows(Arena *arena, const Workspace *workspace, Suite *suite, Error *error);

// Sets `ignored_columns`, if there are any.
void suite_note_ignored(const Suite *suite, Json *object);

// The op of this name, which is loaded only if no row has it yet.
const Op *suite_op(Arena *arena, const Workspace *workspace, const Suite *suite, const char *name,
                   Error *error);

// Appends {"op", "plan", "params"}.
bool suite_add_row(Arena *arena, const Workspace *workspace, const Json *json, Suite *suite,
                   Error *error);
