// kwb bench: time the best plan for each row of a suite, beside its floor and its baseline.
#include <math.h>

#include "interop/benchmarks.h"
#include "interop/suite_file.h"
#include "lab/evaluate.h"
#include "plan/live.h"
#include "render/views.h"
#include "tools/bench_chain.h"
#include "tools/common.h"
#include "tune/choose.h"
#include "tune/rank.h"

static const char *const ROW_KEYS[] = {
    "plan",     "tiling",      "time_us", "predicted_us", "roofline_share", "copy_share",
    "baseline", "baseline_us", "speedup", "run",          "chosen_by",
};

static const char *const OPTIONAL_KEYS[] = {"disturbed", "compiled_us", "compiled_speedup"};

static void write_outcome(const Json *outcome, const Json *report, Json *json) {
  json_set(json, "verdict", json_get(outcome, "verdict"));
  if (json_get_text(outcome, "reason")) json_set(json, "reason", json_get(outcome, "reason"));
  for (size_t i = 0; i < COUNT_OF(ROW_KEYS); i++)
    json_set(json, ROW_KEYS[i], json_get(report, ROW_KEYS[i]));
  for (size_t i = 0; i < COUNT_OF(OPTIONAL_KEYS); i++) {
    const Json *value = json_get(report, OPTIONAL_KEYS[i]);
    if (value) json_set(json, OPTIONAL_KEYS[i], value);
  }
  if (!str_equal(json_get_text(json, "benchmark"), "sol")) return;
  json_set_figure(
      json, "sol_score",
      benchmark_sol_score(json_get_number(json, "time_us"), json_get_number(json, "baseline_us"),
                          json_get_number(json, "floor_us")));
}

static void write_problem(const SuiteRow *row, const Posed *posed, Json *json) {
  json_set_string(json, "op", row->op->name);
  json_set(json, "params", params_to_json(json_arena(json), row->op->params, &row->params));
  json_set_figure(json, "floor_us", posed->roofline.floor_us);
  const Json *benchmark = op_benchmark(row->op);
  if (benchmark) json_set(json, "benchmark", json_get(benchmark, "name"));
}

// A row that had to be tuned was timed just now, beside its baseline. Any other is timed again.
static bool bench_row(Study *study, const SuiteRow *row, const Json *args, Json *json,
                      Error *error) {
  Arena *arena = study->arena;
  const Posed *posed = op_pose(arena, row->op, &row->params, study->target, error);
  const bool no_shipped = json_get_bool(args, "no_shipped");
  const char *name = row->plan ? row->plan : row->op->name;
  if (!posed) return false;
  write_problem(row, posed, json);

  Json *outcome = json_object(arena);
  if (op_benchmark(row->op) && !op_usual_plans(arena, &study->workspace, row->op->name).count) {
    json_set_string(outcome, "verdict", verdict_name(VERDICT_UNSUPPORTED));
    json_set_string(outcome, "reason", "the op has no plan yet");
    write_outcome(outcome, NULL, json);
    return true;
  }

  Chooser chooser;
  Choice choice;
  if (!chooser_open(study, name, !no_shipped, &chooser, error) ||
      !chooser_choose(&chooser, &row->params, NULL, false, &choice, error))
    return false;
  const Json *report = NULL;
  if (chosen_is_tuned(choice.request.tiling.chosen_by)) {
    Attempt attempt;
    if (!study_evaluate(study, &choice.request, true, &attempt, error)) return false;
    attempt.report.predicted_us = rank_one(arena, &choice.request).predicted_us;
    report = outcome = attempt_to_json(arena, &attempt);
  } else {
    const TuneOptions options = {
        .name = name,
        .params = json_get(json, "params"),
        .no_shipped = no_shipped,
        .top = json_get_int(args, "top", 0),
        .budget_s = json_get_number_or(args, "budget", 0),
    };
    if (!tool_tune_and_log(study, options, outcome, error)) return false;
    report = json_get(outcome, "best");
  }
  write_outcome(outcome, report, json);
  return true;
}

static void write_totals(const Json *rows, Json *result) {
  double log_sum = 0;
  double least = NAN;
  int compared = 0;
  JSON_EACH (row, rows) {
    if (!str_equal(json_get_text(row, "verdict"), "pass"))
      json_set(result, "verdict", json_get(row, "verdict"));
    const double speedup = json_get_number(row, "speedup");
    if (isnan(speedup)) continue;
    log_sum += log(speedup);
    least = fmin(least, speedup);
    compared++;
  }
  json_set_figure(result, "geomean_speedup", compared ? exp(log_sum / compared) : NAN);
  json_set_figure(result, "least_speedup", least);
  benchmark_write_scores(rows, result);
}

static bool bench_rows(Study *study, const Suite *suite, Shard shard, const Json *args,
                       Json *result, Error *error) {
  Json *rows = json_set_array(result, "rows");
  size_t wanted = 0;
  EACH (row, suite->rows) {
    if (!shard_takes(shard, (size_t)(row - suite->rows.items))) continue;
    wanted++;
    if (json_count(rows) && watch_expired(study->watch)) break;
    SCRATCH(scratch);
    Study own = *study;
    own.arena = scratch;
    if (!bench_row(&own, row, args, json_push_object(rows), error)) return false;
  }
  const bool complete = json_count(rows) == wanted;
  json_set_bool(result, "complete", complete);
  write_totals(rows, result);
  const bool all_pass = complete && str_equal(json_get_text(result, "verdict"), "pass");
  return !json_get_bool(args, "chain") || !all_pass || bench_chain_time(study, result, error);
}

static bool tune_chain(Study *study, const Suite *suite, const Json *args, Json *result,
                       Error *error) {
  const ChainOptions options = {json_get_int(args, "top", 0), json_get_number_or(args, "budget", 0),
                                json_get_bool(args, "no_shipped")};
  ChainTuning tuning;
  if (!chain_tune(study, suite, options, &tuning, error)) return false;
  Json *rows = json_set_array(result, "rows");
  for (size_t i = 0; i < suite->rows.count; i++) {
    Attempt *attempt = tuning.chain.links[i];
    attempt->report.predicted_us =
        rank_one(study->arena, &attempt->build.form.request).predicted_us;
    const Json *report = attempt_to_json(study->arena, attempt);
    Json *json = json_push_object(rows);
    write_problem(&suite->rows.items[i], attempt->posed, json);
    write_outcome(report, report, json);
  }
  write_totals(rows, result);
  bench_chain_write(&tuning, result);
  return true;
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const Suite *suite =
      suite_load(context->arena, &context->lab->workspace, json_get_text(args, "suite"),
                 context->permitted & EFFECT_FILES, error);
  Study study;
  Shard shard;
  if (!suite || !shard_read(json_get_text(args, "shard"), &shard, error) ||
      !bench_chain_admit(args, suite, shard, error) ||
      !tool_open_study(context, args, true, &study, error))
    return false;
  json_set_string(result, "verdict", "pass");
  json_set_string(result, "suite", suite->name);
  suite_note_ignored(suite, result);
  json_set_bool(result, "measured", study.can.give_times);
  json_set_string(result, "device", study.device->name);
  json_set_string(result, "target", study.target->name);
  if (shard.count) json_set(result, "shard", json_get(args, "shard"));
  if (shard.count) json_set_string(result, "device_name", study.device_name);
  const bool ok = json_get_bool(args, "tune")
                      ? tune_chain(&study, suite, args, result, error)
                      : bench_rows(&study, suite, shard, args, result, error);
  return ok && watch_continue(study.watch, error);
}

// A row was tuned and timed on one card, beside its baseline, so nothing is timed again.
static bool merge(const Context *context, const Json *args, const Json *shards, Json *result,
                  Error *error) {
  (void)args;
  const Json *rows = shards_interleave(context->arena, shards, "rows", error);
  if (!rows) return false;
  json_merge(result, json_first(shards));
  json_remove(result, "shard");
  json_remove(result, "device_name");
  JSON_EACH (shard, shards) {
    if (!json_get_bool(shard, "complete")) json_set_bool(result, "complete", false);
  }
  write_totals(json_set(result, "rows", rows), result);
  return true;
}

static void view(Screen *screen, const Json *result) {
  static const char *const HEADINGS[] = {"op",       "params",    "plan",     ">time", ">floor",
                                         "baseline", ">its time", ">speedup", NULL};
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (row, json_get(result, "rows")) {
    const bool passed = str_equal(json_get_text(row, "verdict"), "pass");
    grid_add_fields(&grid, row, "{op} | {params} | {plan}");
    grid_add_fields(&grid, row, passed ? "{time_us:time}" : "{verdict}");
    grid_add_fields(&grid, row,
                    "{floor_us:time} | {baseline} | {baseline_us:time} | {speedup:ratio}");
  }
  const char *remark =
      json_get_bool(result, "measured") ? "" : "; floors are predicted, and timing needs a GPU";
  view_verdict(
      screen, result,
      str_format(arena, "%s%s", show_fields(arena, result, "suite {suite} on {device}"), remark));
  screen_grid(screen, &grid);
  screen_texts(screen, TONE_WARNING, "No param", json_get(result, "ignored_columns"));
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
  JSON_EACH (row, json_get(result, "rows")) {
    if (json_get(row, "disturbed"))
      screen_status(screen, TONE_WARNING, "Disturbed", "%s: %s", view_subject(arena, row),
                    json_get_text(row, "disturbed"));
  }
  JSON_EACH (score, json_get(result, "scores")) {
    Json *figures = json_clone(arena, score);
    json_remove(figures, "benchmark");
    screen_status(screen, TONE_NOTE, "Score", "%s: %s", json_get_text(score, "benchmark"),
                  show_pairs(arena, figures, " "));
  }
  if (!isnan(json_get_number(result, "geomean_speedup"))) {
    screen_fields(
        screen, TONE_NOTE, "Speedup", result,
        "{geomean_speedup:ratio} as a geometric mean, and at least {least_speedup:ratio}");
  }
  bench_chain_view(screen, result);
}

static const Arg ARGS[] = {
    {"suite", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "A suite's name or file", NULL},
    {"chain", ARG_BOOL, 0, "Also time the rows back to back, as the links of a chain that repeats",
     NULL},
    {"tune", ARG_BOOL, 0, "With `chain`, search the links' tilings for the time of the whole",
     NULL},
    {"top", ARG_INT, ARG_EXPERT, "As for tune, for rows with no stored best", NULL},
    {"budget", ARG_NUMBER, 0, "Seconds to tune each such row for, or the whole chain", NULL},
    NO_SHIPPED_ARG,
    TARGET_ARG,
    DEVICES_ARG,
    SHARD_ARG,
    WARM_ARG,
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member ROW[] = {
    FIELD(op, MEMBER_TEXT, 0, "The op's name"),
    FIELD(params, MEMBER_OBJECT, 0, "The op's params"),
    FIELD(floor_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that the roofline allows; predicted"),
    FIELD(verdict, MEMBER_CHOICE, 0, "Of the row's best plan", .choices = VERDICT_NAMES),
    FIELD(reason, MEMBER_TEXT, MEMBER_OPTIONAL, "Why it did not pass"),
    FIELD(plan, MEMBER_TEXT, MEMBER_NULLABLE, "The best plan"),
    FIELD(tiling, MEMBER_OBJECT, MEMBER_NULLABLE, "Its whole tiling"),
    FIELD(chosen_by, MEMBER_CHOICE, MEMBER_NULLABLE, "Where that came from", .choices = CHOSEN_BY_NAMES),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The median time of a launch"),
    FIELD(predicted_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The time by the plan's model"),
    FIELD(roofline_share, MEMBER_NUMBER, MEMBER_NULLABLE, "`floor_us` over the time"),
    FIELD(copy_share, MEMBER_NUMBER, MEMBER_NULLABLE, "Its rate over the measured rate of a copy"),
    FIELD(baseline, MEMBER_TEXT, MEMBER_NULLABLE, "The vendor's library that was timed beside it"),
    FIELD(baseline_us, MEMBER_NUMBER, MEMBER_NULLABLE, "That library's time"),
    FIELD(speedup, MEMBER_NUMBER, MEMBER_NULLABLE, "That time over the plan's"),
    FIELD(compiled_us, MEMBER_NUMBER, MEMBER_OPTIONAL, "Where the baseline is eager PyTorch, the time under torch.compile"),
    FIELD(compiled_speedup, MEMBER_NUMBER, MEMBER_OPTIONAL, "That time over the plan's"),
    FIELD(benchmark, MEMBER_TEXT, MEMBER_OPTIONAL, "The benchmark that the op was imported from"),
    FIELD(sol_score, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "SOL-ExecBench's score: 1 at the floor, and 0.5 at the baseline's time"),
    FIELD(disturbed, MEMBER_TEXT, MEMBER_OPTIONAL, "Why the time cannot be trusted; the totals leave the row out"),
    FIELD(share_us, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "In a chain, the time from the end of the links before it to its own end"),
    FIELD(overlap_us, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "How long before their end it started; below zero for a gap"),
    FIELD(run, MEMBER_TEXT, MEMBER_NULLABLE, "The id of the stored run"),
    {0},
};

static const Member RESULT[] = {
    FIELD(verdict, MEMBER_CHOICE, 0, "`pass` if every row passed", .choices = VERDICT_NAMES),
    FIELD(suite, MEMBER_TEXT, 0, "The suite's name"),
    FIELD(measured, MEMBER_BOOL, 0, "Whether times were taken; that needs a GPU"),
    FIELD(device, MEMBER_TEXT, 0, "What it ran on, as it was named"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that it was built for"),
    FIELD(shard, MEMBER_TEXT, MEMBER_OPTIONAL, "Which share of the rows this is"),
    FIELD(device_name, MEMBER_TEXT, MEMBER_OPTIONAL, "A shard's card"),
    FIELD(rows, MEMBER_ARRAY, 0, "The suite's rows, in order", .shape = ROW),
    FIELD(chain, MEMBER_OBJECT, MEMBER_OPTIONAL, "With `chain`, one lap through the rows, if all have passed alone", .shape = CHAIN_SHAPE),
    FIELD(complete, MEMBER_BOOL, 0, "False if time ran out; the same call goes on from there"),
    FIELD(geomean_speedup, MEMBER_FIGURE, MEMBER_NULLABLE, "The geometric mean of the rows' speedups"),
    FIELD(least_speedup, MEMBER_FIGURE, MEMBER_NULLABLE, "The smallest of them"),
    FIELD(ignored_columns, MEMBER_ARRAY, MEMBER_OPTIONAL, "The sheet's columns that name no param"),
    FIELD(scores, MEMBER_ARRAY, MEMBER_OPTIONAL, "Each benchmark's own score of its rows", .shape = SCORE_SHAPE),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Why a devlog was not updated"),
    {0},
};
// clang-format on

const Tool BENCH_TOOL = {
    .name = "bench",
    .summary = "Time a suite against its baselines, tuning the rows that need it",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
    .merge = merge,
};
