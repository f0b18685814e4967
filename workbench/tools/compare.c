// kwb compare: whether one plan is faster than another, from samples taken side by side.
#include <math.h>

#include "lab/evaluate.h"
#include "render/views.h"
#include "tools/common.h"

// A smaller difference does not outlast a change of card or driver.
static const double LEAST_DIFFERENCE = 0.005;

static bool choose_side(Study *study, const Json *args, const char *side, Request *request,
                        Error *error) {
  Json *own = json_clone(study->arena, args);
  json_set(own, "tiling", json_get(args, str_format(study->arena, "tiling_%s", side)));
  return tool_choose(study, json_get_text(args, side), own, request, error);
}

static void write_outcome(const Report *a, const Report *b, Json *result) {
  const Finding *finding = finding_passed(&a->finding) ? &b->finding : &a->finding;
  const Measurement *figures = &b->timing.measurement;
  json_set_string(result, "verdict", verdict_name(finding->verdict));
  json_set_string(result, "reason", finding->reason);
  json_set(result, "outcome", NULL);
  if (isnan(figures->ratio) || figures->disturbed || a->timing.measurement.disturbed) return;
  const char *outcome = figures->ratio_low > 1 + LEAST_DIFFERENCE ? "faster" : "no difference";
  json_set_string(result, "outcome",
                  figures->ratio_high < 1 - LEAST_DIFFERENCE ? "slower" : outcome);
  json_set_number(result, "speedup", figures->ratio);
  Json *interval = json_set_array(result, "interval");
  json_push(interval, json_number(json_arena(result), figures->ratio_low));
  json_push(interval, json_number(json_arena(result), figures->ratio_high));
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  static const char *const SIDES[] = {"a", "b"};
  Study study;
  Request requests[2];
  if (!tool_open_study(context, args, true, &study, error) ||
      !choose_side(&study, args, "a", &requests[0], error) ||
      !choose_side(&study, args, "b", &requests[1], error)) {
    return false;
  }
  if (!str_equal(requests[0].plan->op->name, requests[1].plan->op->name)) {
    error_set(error, ERROR_BAD_INPUT, "`%s` answers the op `%s`, and `%s` the op `%s`",
              requests[0].plan->name, requests[0].plan->op->name, requests[1].plan->name,
              requests[1].plan->op->name);
    return HINT(error, "compare two plans of one op");
  }
  if (!study.can.give_times) {
    error_set(error, ERROR_MISSING, "comparing speeds needs a GPU");
    return HINT(error, "`kwb plan` gives each plan's prediction without one");
  }
  Attempt attempts[2];
  Attempt *const both[] = {&attempts[0], &attempts[1]};
  for (int i = 0; i < 2; i++) attempt_prefetch_cases(&study, &requests[i]);
  for (int i = 0; i < 2; i++) {
    if (!attempt_open(&study, &requests[i], &attempts[i], error) ||
        !attempt_check(&study, &attempts[i], error))
      return false;
  }
  if (!attempts_time(&study, both, 2, false, error)) return false;
  write_outcome(&attempts[0].report, &attempts[1].report, result);
  for (int i = 0; i < 2; i++) {
    if (!attempt_record(&study, &attempts[i], "compare", error)) return false;
    json_remove(json_set(result, SIDES[i], attempt_to_json(study.arena, &attempts[i])), "cases");
  }
  return true;
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Json *a = json_get(result, "a");
  const Json *b = json_get(result, "b");
  const char *outcome = json_get_text(result, "outcome");
  if (!outcome) {
    view_attempt(screen, a);
    view_attempt(screen, b);
    return;
  }
  const Json *interval = json_get(result, "interval");
  const bool same = str_equal(outcome, "no difference");
  screen_status(screen, same ? TONE_NOTE : TONE_GOOD, "Compared",
                "%s%s%s: %s the speed, between %.3f and %.3f with 99%% confidence",
                same ? "" : "A is ", outcome, same ? "" : " than B",
                show_ratio(arena, json_get_number(result, "speedup")),
                json_as_number(json_at(interval, 0)), json_as_number(json_at(interval, 1)));
  screen_fields(screen, TONE_NOTE, "A", a, "{time_us:time}  {plan} {tiling:tiling}");
  screen_fields(screen, TONE_NOTE, "B", b, "{time_us:time}  {plan} {tiling:tiling}");
}

static const Arg ARGS[] = {
    {"a", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The plan in question", NULL},
    {"b", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The plan to hold it against", NULL},
    PARAMS_ARG,
    {"tiling_a", ARG_PAIRS, 0, "Default: its best known tiling", NULL},
    {"tiling_b", ARG_PAIRS, 0, "Likewise", NULL},
    DEFAULTS_ARG,
    DEVICE_ARG,
    WARM_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(verdict, MEMBER_CHOICE, 0, "`pass` if both passed, else that of the first to fail", .choices = VERDICT_NAMES),
    FIELD(reason, MEMBER_TEXT, MEMBER_NULLABLE, "Why it failed"),
    FIELD(outcome, MEMBER_TEXT, MEMBER_NULLABLE, "`faster`, `slower` or `no difference`, said of A; null if a time was disturbed"),
    FIELD(speedup, MEMBER_NUMBER, MEMBER_OPTIONAL, "B's time over A's"),
    FIELD(interval, MEMBER_ARRAY, MEMBER_OPTIONAL, "The ends of that ratio's 99% interval"),
    FIELD(a, MEMBER_OBJECT, 0, "The report on A", .shape = REPORT_SHAPE),
    FIELD(b, MEMBER_OBJECT, 0, "The report on B", .shape = REPORT_SHAPE),
    {0},
};
// clang-format on

const Tool COMPARE_TOOL = {
    .name = "compare",
    .summary = "Time two plans interleaved, and say whether A is faster or slower than B",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
};
