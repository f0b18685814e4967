#include "runtime/choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "judge/judge.h"
#include "lab/evaluate.h"
#include "tune/best.h"
#include "tune/shipped.h"

static const double NEAR_RATIO = 2;

// False if the op has changed so that it no longer takes them.
static bool read_stored_params(Arena *arena, const Op *op, const Json *json, Params *params) {
  Error outdated;
  *params = params_default(op->params);
  return params_read(arena, op->params, json, params, &outdated);
}

static bool differ_only_dynamically(const Plan *plan, const Params *a, const Params *b,
                                    bool floats_count) {
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    const bool ignored = !floats_count && plan->op->params.items[i].type == PARAM_FLOAT;
    if (!ignored && !plan_is_dynamic(plan, i) && !value_equal(a->values[i], b->values[i]))
      return false;
  }
  return true;
}

// Whether the run answered the question that the op asks today, on this study's device.
static bool is_current(const Study *study, const Op *op, const Params *params, const Json *run) {
  Error outdated;
  const Posed *posed = op_pose(study->arena, op, params, study->target, &outdated);
  if (!posed) return false;
  JSON_EACH (field, study_run_filter(study, posed)) {
    if (!json_equal(field, json_get(run, json_key(field)))) return false;
  }
  return true;
}

static bool find_standing(Study *study, const Request *request, Standing *standing, Error *error) {
  Arena *arena = study->arena;
  const Plan *plan = request->plan;
  Json *where = json_object(arena);
  json_set_string(where, "plan_hash", plan->digest.hex);
  json_set(where, "tiling", tiling_to_json(arena, plan, &request->tiling));
  json_set_string(where, "target", study->target->name);
  json_set_int(where, "judge", JUDGE_VERSION);
  const Json *runs =
      records_find(study->lab->store, arena, TABLE_RUNS, where, ORDER_NEWEST, 0, error);
  *standing = (Standing){0};
  JSON_EACH (run, runs) {
    Params params;
    if (!read_stored_params(arena, plan->op, json_get(run, "params"), &params) ||
        !differ_only_dynamically(plan, &params, &request->params, true)) {
      continue;
    }
    const Verdict verdict = verdict_from_name(json_get_text(run, "verdict"));
    if (verdict == VERDICT_PASS && json_get_bool(run, "checked") && !standing->passed &&
        is_current(study, plan->op, &params, run)) {
      standing->passed = run;
    }
    if (verdict != VERDICT_WRONG && verdict != VERDICT_FAULT) continue;
    Error outdated;
    const Posed *posed = op_pose(arena, plan->op, &params, study->target, &outdated);
    if (posed && str_equal(posed->problem.digest.hex, json_get_text(run, "op_hash")))
      standing->failed = run;
  }
  return runs;
}

static bool refuse(Arena *arena, const Request *request, const Finding *finding, Error *error) {
  const Plan *plan = request->plan;
  error_set(error, ERROR_BAD_INPUT, "the plan `%s` cannot serve %s (%s): %s", plan->name,
            json_print(arena, params_to_json(arena, plan->op->params, &request->params)),
            verdict_name(finding->verdict), finding->reason);
  return HINT(error, "`kwb check %s` with these params says more", plan->name);
}

static bool build_choice(Study *study, const Request *request, Choice *choice, Error *error) {
  *choice = (Choice){0};
  if (request->plan->blueprint.has_ranks) {
    error_set(error, ERROR_BAD_INPUT, "the plan `%s` has ranks, and only kwb itself launches those",
              request->plan->name);
    return HINT(error,
                "`kwb compile --emit cubin` gives its kernels, and `kwb plan` their launches");
  }
  if (!build_request(study, request, &choice->build, error)) return false;
  if (!finding_passed(&choice->build.finding))
    return refuse(study->arena, request, &choice->build.finding, error);
  if (!find_standing(study, &choice->build.form.request, &choice->standing, error)) return false;
  const Json *failed = choice->standing.failed;
  if (!failed) return true;
  error_set(error, ERROR_BAD_INPUT, "the plan `%s` has failed a check with this tiling (%s at %s)",
            request->plan->name, json_get_text(failed, "verdict"),
            json_print(study->arena, json_get(failed, "params")));
  return HINT(error, "`kwb show %.12s` says how; mend the kernel, or choose another",
              json_get_text(failed, "id"));
}

bool choice_untuned(Study *study, const Op *op, const char *plan, const Params *params,
                    const Json *tiling, Choice *choice, Error *error) {
  Request request = {0};
  if (plan && !json_count(tiling) && !shipped_find(study, op, plan, params, &request, error))
    return false;
  const Json *given = params_to_json(study->arena, op->params, params);
  return (request.plan ||
          best_resolve(study, plan ? plan : op->name, given, tiling, &request, error)) &&
         build_choice(study, &request, choice, error);
}

typedef struct {
  Params params;
  double distance;
} Shape;

typedef LIST(Shape) Shapes;

// Every set of params at which something has been timed, oldest first.
static bool find_timed_shapes(Study *study, const Op *op, Shapes *shapes, Error *error) {
  Arena *arena = study->arena;
  Json *values = json_array(arena);
  json_push(values, json_string(arena, op->name));
  json_push(values, json_string(arena, study->device_name));
  const Json *rows = store_read(study->lab->store, arena,
                                "SELECT params FROM runs WHERE op = ? AND device = ? AND checked "
                                "AND time_us IS NOT NULL GROUP BY params ORDER BY min(at)",
                                values, error);
  JSON_EACH (row, rows) {
    const char *text = json_get_text(row, "params");
    const Json *json = json_parse(arena, text, strlen(text), NULL, error);
    Shape shape = {0};
    if (!json) return false;
    if (read_stored_params(arena, op, json, &shape.params)) LIST_PUSH(arena, *shapes, shape);
  }
  return rows;
}

// `found` stays false if the plan and tiling do not take the request's params, or have failed.
static bool build_stored(Study *study, const Request *request, Choice *choice, bool *found,
                         Error *error) {
  Standing standing;
  *found = false;
  if (!request_admitted(request)) return true;
  if (!find_standing(study, request, &standing, error)) return false;
  *found = !standing.failed;
  return !*found || build_choice(study, request, choice, error);
}

bool choices_tuned(Study *study, const Op *op, const char *plan, const Json *wanted,
                   Choices *choices, Error *error) {
  Shapes shapes = {0};
  if (!find_timed_shapes(study, op, &shapes, error)) return false;
  EACH (shape, shapes) {
    Params narrowed = shape->params;
    if (!params_read(study->arena, op->params, wanted, &narrowed, error)) return false;
    bool agrees = true;
    for (size_t i = 0; i < op->params.count; i++)
      agrees &= value_equal(narrowed.values[i], shape->params.values[i]);
    Error outdated;
    if (!agrees || !op_pose(study->arena, op, &shape->params, study->target, &outdated)) continue;

    Best best;
    Choice choice;
    bool found = false;
    if (!best_find(study, op, plan, &shape->params, &best, error) ||
        (best.run && !build_stored(study, &best.request, &choice, &found, error))) {
      return false;
    }
    choice.tuned = best.run;
    if (found) LIST_PUSH(study->arena, *choices, choice);
  }
  return true;
}

// The product of the ratios between sizes; infinite if one is not near, or a kind differs.
// Floats, such as an epsilon, do not decide which tiling is fast, so they only break ties.
static double distance_between(const Op *op, const Params *a, const Params *b) {
  double distance = 1;
  for (size_t i = 0; i < op->params.count; i++) {
    if (value_equal(a->values[i], b->values[i])) continue;
    const ParamType type = op->params.items[i].type;
    const double one = value_number(a->values[i]);
    const double other = value_number(b->values[i]);
    const double ratio = type == PARAM_FLOAT ? 1 + 1e-9 : fmax(one / other, other / one);
    if ((type != PARAM_INT && type != PARAM_FLOAT) || ratio < 1 || ratio > NEAR_RATIO)
      return INFINITY;
    distance *= ratio;
  }
  return distance;
}

static int compare_distances(const void *a, const void *b) {
  const double one = ((const Shape *)a)->distance;
  const double other = ((const Shape *)b)->distance;
  return (one > other) - (one < other);
}

static bool build_nearest(Study *study, const Op *op, const char *plan, const Params *params,
                          Choice *choice, bool *found, Error *error) {
  Shapes shapes = {0};
  if (!find_timed_shapes(study, op, &shapes, error)) return false;
  EACH (shape, shapes) shape->distance = distance_between(op, &shape->params, params);
  if (shapes.count) qsort(shapes.items, shapes.count, sizeof(Shape), compare_distances);
  EACH (shape, shapes) {
    Best best;
    Error outdated;
    if (*found || isinf(shape->distance)) break;
    if (!op_pose(study->arena, op, &shape->params, study->target, &outdated)) continue;
    if (!best_find(study, op, plan, &shape->params, &best, error)) return false;
    if (!best.run || !differ_only_dynamically(best.request.plan, &shape->params, params, false))
      continue;
    best.request.params = *params;
    if (!build_stored(study, &best.request, choice, found, error)) return false;
    if (*found && shape->distance == 1) choice->tuned = best.run;
  }
  return true;
}

bool choice_for_call(Study *study, const Op *op, const char *plan, const Params *params,
                     const Json *tiling, Choice *choice, Error *error) {
  Arena *arena = study->arena;
  bool found = false;
  if (!json_count(tiling) && !build_nearest(study, op, plan, params, choice, &found, error))
    return false;
  if (!found && !choice_untuned(study, op, plan, params, tiling, choice, error)) return false;
  if (choice->standing.passed) return true;

  Attempt attempt;
  const Request *chosen = &choice->build.form.request;
  if (!study_evaluate(study, chosen, false, &attempt, error)) return false;
  if (!attempt.checked) return refuse(arena, chosen, &attempt.finding, error);
  return find_standing(study, chosen, &choice->standing, error);
}
