// The file has a row for each time, with a column for each param and each tiling field.
#include "fit/sweeps.h"

#include "base/csv_table.h"
#include "base/schema.h"
#include "plan/fitted.h"

const Plan *sweeps_plan(const Study *study, Sweeps *sweeps, const char *name) {
  EACH (plan, sweeps->plans) {
    if (str_equal((*plan)->name, name)) return *plan;
  }
  Error unfit;
  const Plan *plan = plan_load(study->arena, &study->workspace, name, &unfit);
  if (plan) LIST_PUSH(study->arena, sweeps->plans, plan);
  return plan;
}

Sweep *sweeps_find(const Sweeps *sweeps, const Request *request) {
  const Op *op = request->plan->op;
  for (size_t i = sweeps->all.count; i-- > 0;) {
    const Request *own = &sweeps->all.items[i].tilings.items->request;
    if (str_equal(own->plan->op->name, op->name) &&
        params_equal(op->params, &own->params, &request->params))
      return &sweeps->all.items[i];
  }
  return NULL;
}

// A row is its plan, whether it is held out, its time, and then the other cells.
static const char *const FIRST_COLUMNS[] = {"plan", "held_out", "time_us", NULL};
enum { COLUMN_PLAN, COLUMN_HELD_OUT, COLUMN_TIME, OTHER_COLUMNS };

// False if the plan is gone, or no longer takes these params and this tiling.
static bool read_request(const Study *study, Sweeps *sweeps, Strings heading, Strings row,
                         Request *request, Error *why) {
  Arena *arena = study->arena;
  const Plan *plan = sweeps_plan(study, sweeps, row.items[COLUMN_PLAN]);
  if (!plan) return FAIL(why, ERROR_NOT_FOUND, "there is no plan `%s`", row.items[COLUMN_PLAN]);
  Json *params = json_object(arena);
  Json *tiling = json_object(arena);
  for (size_t i = OTHER_COLUMNS; i < row.count; i++) {
    const bool is_param = params_find(plan->op->params, heading.items[i]) >= 0;
    if (*row.items[i]) json_set_string(is_param ? params : tiling, heading.items[i], row.items[i]);
  }
  *request = (Request){plan, study->target, params_default(plan->op->params), {0}};
  return params_read(arena, plan->op->params, params, &request->params, why) &&
         tiling_read(arena, plan, tiling, &request->tiling, why) &&
         (request_admitted(request) || FAIL(why, ERROR_BAD_INPUT, "the plan refuses its tiling"));
}

static void keep_outdated(Sweeps *sweeps, Strings heading, Strings row) {
  Json *kept = json_push_object(sweeps->outdated);
  for (size_t i = 0; i < row.count; i++) {
    if (*row.items[i]) json_set_string(kept, heading.items[i], row.items[i]);
  }
  sweeps->skipped++;
}

// `why_outdated` is filled in by a row that suits no plan of today.
static bool read_row(const Study *study, Sweeps *sweeps, Strings heading, Strings row,
                     Error *why_outdated, Error *error) {
  Arena *arena = study->arena;
  if (row.count < OTHER_COLUMNS || row.count > heading.count) {
    return FAIL(error, ERROR_BAD_INPUT, "there are %zu cells, and the heading has %zu", row.count,
                heading.count);
  }
  TimedTiling timed;
  bool held_out = false;
  if (!schema_bool(json_string(arena, row.items[COLUMN_HELD_OUT]), &held_out, error) ||
      !schema_number(json_string(arena, row.items[COLUMN_TIME]), &timed.time_us, error))
    return false;
  if (!(timed.time_us > 0)) return FAIL(error, ERROR_BAD_INPUT, "a time must be above zero");
  if (!read_request(study, sweeps, heading, row, &timed.request, why_outdated)) {
    keep_outdated(sweeps, heading, row);
    return true;
  }
  Sweep *sweep = sweeps_find(sweeps, &timed.request);
  if (!sweep) sweep = LIST_ADD(arena, sweeps->all);
  sweep->held_out |= held_out;
  LIST_PUSH(arena, sweep->tilings, timed);
  return true;
}

static bool check_heading(const Study *study, CsvRows rows, Error *error) {
  const Strings wanted = strings_of(FIRST_COLUMNS);
  bool ok = rows.count && rows.items->count >= wanted.count;
  for (size_t i = 0; ok && i < wanted.count; i++)
    ok = str_equal(rows.items->items[i], wanted.items[i]);
  return ok || FAIL(error, ERROR_BAD_INPUT, "the heading must start with %s",
                    str_join(study->arena, wanted, ","));
}

bool sweeps_load(const Study *study, Sweeps *sweeps, Error *error) {
  const char *path = fitted_path(study->arena, study->target, ".csv");
  *sweeps = (Sweeps){.outdated = json_array(study->arena)};
  if (!workspace_has(&study->workspace, path)) return true;
  const char *text = workspace_read(study->arena, &study->workspace, path, error);
  if (!text) return false;
  CsvTable table;
  bool ok = csv_table_parse(study->arena, str_bytes(text), &table, error) &&
            check_heading(study, table.rows, error);
  size_t line = 1;
  Error why_outdated = {0};
  while (ok && line < table.rows.count) {
    const Strings row = table.rows.items[line++];
    const bool is_blank = !*str_join(study->arena, row, "");
    ok = is_blank || read_row(study, sweeps, table.rows.items[0], row, &why_outdated, error);
  }
  if (sweeps->skipped) sweeps->why_outdated = str_copy(study->arena, why_outdated.message);
  if (ok) return true;
  error_place(error, "%s:%zu", path, line);
  return HINT(error, "mend it, or delete the file");
}

static void write_row(const Sweep *sweep, const TimedTiling *timed, Json *row) {
  Arena *arena = json_arena(row);
  const Plan *plan = timed->request.plan;
  json_set_string(row, FIRST_COLUMNS[COLUMN_PLAN], plan->name);
  json_set_bool(row, FIRST_COLUMNS[COLUMN_HELD_OUT], sweep->held_out);
  json_set_figure(row, FIRST_COLUMNS[COLUMN_TIME], timed->time_us);
  json_merge(row, params_to_json(arena, plan->op->params, &timed->request.params));
  json_merge(row, tiling_to_json(arena, plan, &timed->request.tiling));
}

bool sweeps_save(const Study *study, const Sweeps *sweeps, Error *error) {
  SCRATCH(arena);
  Json *rows = json_array(arena);
  EACH (sweep, sweeps->all) {
    EACH (timed, sweep->tilings) write_row(sweep, timed, json_push_object(rows));
  }
  JSON_EACH (row, sweeps->outdated) json_push(rows, json_clone(arena, row));
  return workspace_write(&study->workspace, fitted_path(arena, study->target, ".csv"),
                         csv_table_print(arena, rows), error);
}
