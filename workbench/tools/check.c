// kwb check and kwb evaluate: a verdict, and for the latter a time as well.
#include "lab/evaluate.h"
#include "lab/meet.h"
#include "render/views.h"
#include "tools/common.h"
#include "versions/starter.h"

// The cases come from a plan. For an op that has none yet, its starter serves.
static const char *name_a_plan(Study *study, const char *name) {
  Error reported_later;
  const Op *op = op_load(study->arena, &study->workspace, name, &reported_later);
  if (!op || op_plans(study->arena, &study->workspace, name).count) return name;
  const Starter starter = starter_make(study->arena, &study->workspace, op);
  starter_add_drafts(study->arena, op, &starter, &study->workspace);
  return starter.name;
}

static bool meet_other_nodes(Study *study, const Request *request, const Json *args, Error *error) {
  enum { TIMEOUT_S = 120 };  // a peer may still be compiling
  const char *folder = json_get_text(args, "meet");
  if (!folder && json_get(args, "node")) {
    error_set(error, ERROR_BAD_INPUT, "a node needs a folder in which to meet the others");
    return HINT(error, "give --meet too");
  }
  if (!folder) return true;
  if (!json_get(args, "timeout")) study->timeout_s = TIMEOUT_S;
  return study_meet(study, request, folder, json_get_int(args, "node", -1), error);
}

static bool judge(const Context *context, const Json *args, bool timed, Json *result,
                  Error *error) {
  Study study;
  Request request;
  Attempt attempt = {0};
  if (!tool_open_study(context, args, true, &study, error)) return false;
  const bool of_baseline = json_get_bool(args, "baseline");
  const char *name = json_get_text(args, "plan");
  if (!tool_choose(&study, of_baseline ? name_a_plan(&study, name) : name, args, &request, error) ||
      !meet_other_nodes(&study, &request, args, error))
    return false;
  const bool ok = of_baseline ? study_check_baseline(&study, &request, &attempt.report, error)
                              : study_evaluate(&study, &request, timed, &attempt, error);
  if (ok) json_merge(result, attempt_to_json(context->arena, &attempt));
  return ok;
}

static bool run_check(const Context *context, const Json *args, Json *result, Error *error) {
  return judge(context, args, false, result, error);
}

static bool run_evaluate(const Context *context, const Json *args, Json *result, Error *error) {
  return judge(context, args, true, result, error);
}

static const Arg CHECK_ARGS[] = {
    REQUEST_ARGS,
    SEED_ARG,
    SANITIZE_ARG,
    TIMEOUT_ARG,
    TOLERANCE_ARG,
    SIZE_LIMIT_ARG,
    {"baseline", ARG_BOOL, ARG_EXPERT,
     "Judge the op's vendor library, or PyTorch, in the plan's place", NULL},
    {"meet", ARG_PATH, ARG_EXPERT,
     "Run one node of the plan, and find the others' processes through this shared folder", NULL},
    {"node", ARG_INT, ARG_EXPERT, "With `meet`: which node this is; default: the task in Slurm",
     NULL},
    {0},
};

const Tool CHECK_TOOL = {
    .name = "check",
    .summary = "Judge a plan against its op's reference, on awkward shapes and inputs",
    .args = CHECK_ARGS,
    .result = CHECK_SHAPE,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run_check,
    .view = view_attempt,
};

static const Arg EVALUATE_ARGS[] = {REQUEST_ARGS, WARM_ARG,      SEED_ARG,       SANITIZE_ARG,
                                    TIMEOUT_ARG,  TOLERANCE_ARG, SIZE_LIMIT_ARG, {0}};

const Tool EVALUATE_TOOL = {
    .name = "evaluate",
    .summary = "Check a plan, then time it beside its roofline and baseline",
    .args = EVALUATE_ARGS,
    .result = REPORT_SHAPE,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run_evaluate,
    .view = view_attempt,
};
