// kwb export tuned, candidates and t4: what tuning found, or would try, as files for others.
#include "base/csv_table.h"
#include "interop/suite_file.h"
#include "interop/t4.h"
#include "tools/common.h"
#include "tune/choose.h"
#include "tune/rank.h"
#include "tune/shipped.h"
#include "workspace/output.h"

enum { DEFAULT_TOP = 8, MOST_TOP = 100000 };

static const Suite *open_suite(const Context *context, const Json *args, bool executes,
                               Study *study, Error *error) {
  const Suite *suite =
      suite_load(context->arena, &context->lab->workspace, json_get_text(args, "suite"),
                 context->permitted & EFFECT_FILES, error);
  return suite && tool_open_study(context, args, executes, study, error) ? suite : NULL;
}

static bool run_tuned(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  const Suite *suite = open_suite(context, args, true, &study, error);
  if (!suite) return false;
  Strings files = {0};
  int64_t kept = 0;
  EACH (row, suite->rows) {
    Chooser chooser;
    Choice best;
    if (!chooser_open(&study, row->plan ? row->plan : row->op->name, false, &chooser, error) ||
        !chooser_choose(&chooser, &row->params, NULL, false, &best, error))
      return false;
    if (!best.run) continue;
    if (!shipped_keep(&study, row->op, best.run, error)) return false;
    const char *path = shipped_path(&study, row->op);
    strings_add(study.arena, &files, path);
    kept++;
  }
  if (!kept) {
    error_set(error, ERROR_NOT_FOUND, "no row of `%s` has been tuned on this device", suite->name);
    return HINT(error, "run `kwb bench` on it first, with a GPU");
  }
  json_set_int(result, "rows", kept);
  suite_note_ignored(suite, result);
  json_set_int(result, "untuned", (int64_t)suite->rows.count - kept);
  json_set_string(result, "file", str_join(study.arena, files, ", "));
  return true;
}

static void list_candidate(const Candidate *candidate, Json *lines) {
  Arena *arena = json_arena(lines);
  const Request *request = &candidate->request;
  const ParamList params = request->plan->op->params;
  Json *line = json_push_object(lines);
  json_set_string(line, "operation_name", request->plan->name);
  for (size_t i = 0; i < params.count; i++)
    json_set(line, params.items[i].name, value_to_json(arena, request->params.values[i]));
  json_set_figure(line, "predicted_us", candidate->predicted_us);
  json_merge(line, tiling_to_json(arena, request->plan, &request->tiling));
}

static bool run_candidates(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  const Suite *suite = open_suite(context, args, false, &study, error);
  if (!suite) return false;
  const int64_t top = json_get_int(args, "top", 0);
  const size_t most = top ? (size_t)MIN_OF(top, MOST_TOP) : DEFAULT_TOP;
  Json *lines = json_array(context->arena);
  EACH (row, suite->rows) {
    SCRATCH(arena);
    const char *const only[] = {row->plan, NULL};
    const Strings names =
        row->plan ? strings_of(only) : op_usual_plans(arena, &study.workspace, row->op->name);
    Plans plans = {0};
    EACH (name, names) {
      Error unfit;
      const Plan *plan = plan_load(arena, &study.workspace, *name, &unfit);
      if (plan) LIST_PUSH(arena, plans, plan);
    }
    const Request problem = {NULL, study.target, row->params, {0}};
    const Candidates ranked = rank_plans(arena, plans, &problem, most);
    EACH (candidate, ranked) list_candidate(candidate, lines);
    if (ranked.count) continue;
    error_set(
        error, ERROR_BAD_INPUT, "no plan of `%s` has a valid tiling for %s", row->op->name,
        show_pairs(study.arena, params_to_json(study.arena, row->op->params, &row->params), " "));
    return HINT(error, "`kwb plan %s` with these params says why", row->op->name);
  }
  const char *text = csv_table_print(context->arena, lines);
  json_set_int(result, "rows", (int64_t)json_count(lines));
  suite_note_ignored(suite, result);
  json_set(result, "file", json_get(args, "file"));
  return output_save(&context->lab->workspace, json_get_text(args, "file"), str_bytes(text),
                     context->watch, error);
}

static bool run_t4(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  Study study;
  Request request;
  if (!tool_open_request(context, args, false, &study, &request, error)) return false;
  const Plan *plan = request.plan;
  const Posed *posed = op_pose(arena, plan->op, &request.params, study.target, error);
  if (!posed) return false;
  const RunFilter filter = {.op_hash = posed->problem.digest.hex,
                            .plan_hash = plan->digest.hex,
                            .target = study.target->name,
                            .without_detail = true};
  Runs runs;
  Ledger ledger = ledger_open(&study, plan->op, error);
  if (!runs_find(context->lab->store, arena, filter, &runs, error)) return false;
  const Json *file = t4_from_runs(&ledger, runs);
  if (!ledger.ok) return false;
  if (!json_count(json_get(file, "results"))) {
    error_set(error, ERROR_NOT_FOUND, "`%s` has not been timed at these params on %s", plan->name,
              study.target->name);
    return HINT(error, "run `kwb tune %s` with them first, on a GPU", plan->name);
  }
  const char *text = str_format(arena, "%s\n", json_pretty(arena, file));
  json_set_int(result, "rows", (int64_t)json_count(json_get(file, "results")));
  json_set(result, "file", json_get(args, "file"));
  return output_save(&context->lab->workspace, json_get_text(args, "file"), str_bytes(text),
                     context->watch, error);
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Exported", result, "{rows} rows to {file}");
  const long long untuned = json_get_int(result, "untuned", 0);
  if (untuned) screen_status(screen, TONE_WARNING, "Left out", "%lld rows with no time", untuned);
  screen_texts(screen, TONE_WARNING, "No param", json_get(result, "ignored_columns"));
}

// clang-format off
#define SUITE_ARG {"suite", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "A suite's name or file", NULL}
#define FILE_ARG {"file", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL | ARG_OUTPUT, "The file to write, or - for standard output", NULL}
// clang-format on

static const Arg TUNED_ARGS[] = {SUITE_ARG, DEVICE_ARG, {0}};

static const Arg CANDIDATES_ARGS[] = {
    SUITE_ARG, FILE_ARG, {"top", ARG_INT, 0, "Candidates for each row (8)", NULL}, TARGET_ARG, {0},
};

static const Arg T4_ARGS[] = {PLAN_ARG, FILE_ARG, PARAMS_ARG, TARGET_ARG, {0}};

// clang-format off
static const Member TUNED_RESULT[] = {
    FIELD(rows, MEMBER_INT, 0, "How many of the suite's rows were kept"),
    FIELD(untuned, MEMBER_INT, 0, "How many have no stored time"),
    FIELD(file, MEMBER_TEXT, 0, "The files that were written, with commas between them"),
    FIELD(ignored_columns, MEMBER_ARRAY, MEMBER_OPTIONAL, "The sheet's columns that name no param"),
    {0},
};

static const Member FILE_RESULT[] = {
    FIELD(rows, MEMBER_INT, 0, "How many tilings were written"),
    FIELD(file, MEMBER_TEXT, 0, "The file"),
    FIELD(ignored_columns, MEMBER_ARRAY, MEMBER_OPTIONAL, "The sheet's columns that name no param"),
    {0},
};
// clang-format on

const Tool EXPORT_TUNED_TOOL = {
    .name = "export_tuned",
    .summary = "Keep a suite's best tilings beside its plans, for others to start from",
    .args = TUNED_ARGS,
    .result = TUNED_RESULT,
    .effects = EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run_tuned,
    .view = view,
};

const Tool EXPORT_CANDIDATES_TOOL = {
    .name = "export_candidates",
    .summary = "Write the best-ranked tilings of a suite's rows as a CSV test list",
    .args = CANDIDATES_ARGS,
    .result = FILE_RESULT,
    .effects = EFFECT_FILES,
    .audience = FOR_PEOPLE,
    .run = run_candidates,
    .view = view,
};

const Tool EXPORT_T4_TOOL = {
    .name = "export_t4",
    .summary = "Write a plan's timed tilings in Kernel Tuner's T4 format",
    .args = T4_ARGS,
    .result = FILE_RESULT,
    .effects = EFFECT_FILES,
    .audience = FOR_PEOPLE,
    .run = run_t4,
    .view = view,
};
