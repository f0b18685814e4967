#include "tune/best.h"

#include "lab/evaluate.h"
#include "tune/rank.h"
#include "tune/shipped.h"
#include "workspace/names.h"

// A timeout or a full card may be the machine's doing, so only these count against a program.
static bool has_failed(Study *study, const Json *run, bool *failed, Error *error) {
  Json *values = json_array(study->arena);
  json_push(values, json_get(run, "program_hash"));
  json_push(values, json_get(run, "op_hash"));
  json_push(values, json_get(run, "judge"));
  const Json *rows =
      store_read(study->lab->store, study->arena,
                 "SELECT id FROM runs WHERE program_hash = ? AND op_hash = ? AND judge = ? "
                 "AND verdict IN ('wrong', 'fault') LIMIT 1",
                 values, error);
  *failed = json_count(rows) > 0;
  return rows;
}

bool best_still_holds(Study *study, const Json *run, const Params *params, Request *request,
                      bool *holds, Error *error) {
  Error gone;
  Specialization form;
  *request =
      (Request){plan_load(study->arena, &study->workspace, json_get_text(run, "plan"), &gone),
                study->target,
                *params,
                {0}};
  *holds =
      request->plan &&
      tiling_read(study->arena, request->plan, json_get(run, "tiling"), &request->tiling, &gone) &&
      specialize(study->arena, request, &form, &gone) && form.program;
  if (!*holds) return true;
  const Digest digest = build_digest(study, &form);
  bool failed = false;
  if (!has_failed(study, run, &failed, error)) return false;
  *holds = !failed && str_equal(digest.hex, json_get_text(run, "program_hash"));
  return true;
}

bool best_find(Study *study, const Op *op, const char *plan, const Params *params, Best *best,
               Error *error) {
  enum { MOST_RUNS = 200 };
  best->run = NULL;
  const Posed *posed = op_pose(study->arena, op, params, study->target, error);
  if (!posed) return false;
  Json *where = study_run_filter(study, posed);
  json_set_string(where, "verdict", "pass");
  json_set_bool(where, "checked", true);
  json_set_string(where, "cache", study->warm ? "warm" : "cold");
  if (plan) json_set_string(where, "plan", plan);
  const Json *runs = records_find(study->lab->store, study->arena, TABLE_RUNS, where, ORDER_FASTEST,
                                  MOST_RUNS, error);
  JSON_EACH (run, runs) {
    bool holds = false;
    if (!best_still_holds(study, run, params, &best->request, &holds, error)) return false;
    if (!holds) continue;
    best->run = run;
    break;
  }
  return runs;
}

static bool newest_admitting(Study *study, const Op *op, const Json *tiling, Request *request,
                             Error *error) {
  const Strings names = op_usual_plans(study->arena, &study->workspace, op->name);
  const Plan *fallback = NULL;
  error_set(error, ERROR_NOT_FOUND, "the op `%s` has no plan", op->name);
  error_hint(error, "write one as plans/%s/<name>.json", op->name);
  for (size_t i = names.count; i-- > 0;) {
    request->tiling.given = 0;
    request->plan = plan_load(study->arena, &study->workspace, names.items[i], error);
    if (!request->plan ||
        !tiling_read(study->arena, request->plan, tiling, &request->tiling, error))
      continue;
    if (request_admitted(request)) return true;
    if (!fallback) fallback = request->plan;
  }
  request->plan = fallback;
  request->tiling.given = 0;
  return fallback && tiling_read(study->arena, fallback, tiling, &request->tiling, error);
}

static bool first_by_model(Study *study, const Op *op, Request *request) {
  const Strings names = op_usual_plans(study->arena, &study->workspace, op->name);
  EACH (name, names) {
    Error unfit;
    const Plan *plan = plan_load(study->arena, &study->workspace, *name, &unfit);
    if (!plan || !plan_has_model(plan)) return false;
  }
  const Candidates ranked = rank_plans(study->arena, &study->workspace, names, request, 1);
  if (ranked.count) *request = ranked.items->request;
  return ranked.count;
}

bool best_resolve(Study *study, const char *name, const Json *params, const Json *tiling,
                  Request *request, Error *error) {
  Arena *arena = study->arena;
  Entry entry;
  if (!names_find(arena, &study->workspace, name, &entry, error)) return false;
  *request = (Request){.target = study->target};
  if (!entry.is_op && !(request->plan = plan_load(arena, &study->workspace, name, error)))
    return false;
  const Op *op = request->plan ? request->plan->op : op_load(arena, &study->workspace, name, error);
  if (!op) return false;
  request->params = params_default(op->params);
  if (!params_read(arena, op->params, params, &request->params, error)) return false;
  if (request->plan) return tiling_read(arena, request->plan, tiling, &request->tiling, error);

  if (json_count(tiling)) return newest_admitting(study, op, tiling, request, error);
  Best best = {0};
  if (!best_find(study, op, NULL, &request->params, &best, error) ||
      (!best.run && !shipped_find(study, op, NULL, &request->params, &best.request, error)))
    return false;
  if (best.request.plan) *request = best.request;
  return best.request.plan || first_by_model(study, op, request) ||
         newest_admitting(study, op, NULL, request, error);
}
