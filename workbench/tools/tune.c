// kwb tune: search a plan's tilings, or those of all an op's plans.
#include <math.h>

#include "render/views.h"
#include "store/report.h"
#include "tools/common.h"

static bool merge(const Context *context, const Json *args, const Json *shards, Json *result,
                  Error *error) {
  TuneOptions options = {
      .name = json_get_text(args, "plan"),
      .params = json_get(args, "params"),
      .tiling = json_get(args, "tiling"),
      .top = json_get_int(args, "top", 0),
      .exhaustive = json_get_bool(args, "exhaustive"),
      .budget_s = json_get_number_or(args, "budget", 0),
      .fresh = json_get_bool(args, "fresh"),
      .all_languages = json_get_bool(args, "all_languages"),
      .no_shipped = json_get_bool(args, "no_shipped"),
      .shards = shards,
  };
  Study study;
  return shard_read(json_get_text(args, "shard"), &options.shard, error) &&
         tool_open_study(context, args, true, &study, error) &&
         tool_tune_and_log(&study, options, result, error);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  return merge(context, args, NULL, result, error);
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Json *best = json_get(result, "best");
  const char *subject =
      str_format(arena, "%s on %s", view_subject(arena, result), json_get_text(result, "device"));
  const char *shard = json_get_text(result, "shard");
  if (shard) screen_status(screen, TONE_GOOD, "Screened", "shard %s of %s", shard, subject);
  if (!shard && !json_count(best)) view_verdict(screen, result, subject);
  if (json_count(best))
    screen_status(screen, TONE_GOOD, json_get_bool(result, "measured") ? "Tuned" : "Ranked", "%s",
                  subject);
  screen_texts(screen, TONE_WARNING, "No GPU", json_get(best, "gpu_error"));
  screen_fields(
      screen, TONE_NOTE, "Searched", result,
      json_get_bool(result, "from_store")
          ? "{tried} of {valid_tilings} valid tilings earlier; --fresh searches again ({counts})"
          : "{tried} of {valid_tilings} valid tilings in {seconds:.1f} s ({counts})");
  if (!json_get_bool(result, "complete"))
    screen_status(screen, TONE_WARNING, "Unfinished", "time ran out; run this again to go on");
  JSON_EACH (plan, json_get(result, "left_out"))
    screen_status(screen, TONE_WARNING, "Left out", "%s: %s", json_key(plan), json_text(plan));
  if (!json_count(best)) return;

  JSON_EACH (failure, json_get(result, "failures")) {
    screen_fields(screen, TONE_WARNING, "Rejected", failure,
                  "{plan} {tiling:tiling}\n{verdict}: {reason}");
  }
  screen_fields(screen, TONE_GOOD, "Best", best, "{plan} {tiling:tiling}");
  view_timing(screen, report_read(best).timing);
  if (!json_get_bool(result, "measured")) {
    const double predicted_us = json_get_number(best, "predicted_us");
    screen_status(screen, TONE_WARNING, "Predicted",
                  "%s%sno less than %s by the roofline; timing needs a GPU",
                  isnan(predicted_us) ? "" : show_time(arena, predicted_us),
                  isnan(predicted_us) ? "" : " by the plan's model, and ",
                  show_time(arena, json_get_number(result, "floor_us")));
    if (isnan(predicted_us) && json_count(json_get(result, "runners_up")))
      screen_status(screen, TONE_WARNING, "Unranked", "with no model, any below may be as fast");
  }
  JSON_EACH (other, json_get(result, "runners_up")) {
    const bool is_timed = !isnan(json_get_number(other, "time_us"));
    screen_fields(screen, TONE_FAINT, "Then", other,
                  is_timed ? "{time_us:time}  {plan} {tiling:tiling}" : "{plan} {tiling:tiling}");
  }
  screen_texts(screen, TONE_GOOD, "Logged", json_get(result, "devlog"));
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "A plan, or an op for all its plans", NULL},
    PARAMS_ARG,
    {"tiling", ARG_PAIRS, 0, "Tiling fields to hold", NULL},
    {"top", ARG_INT, 0, "Try this many tilings of each plan (16 with a model, else 64)", NULL},
    {"exhaustive", ARG_BOOL, 0, "Try every valid tiling", NULL},
    {"budget", ARG_NUMBER, 0, "Seconds to search for", NULL},
    {"fresh", ARG_BOOL, ARG_EXPERT, "Measure again what the store already has", NULL},
    {"all_languages", ARG_BOOL, ARG_EXPERT,
     "For an op, also its plans in other languages or with libraries", NULL},
    NO_SHIPPED_ARG,
    TARGET_ARG,
    DEVICES_ARG,
    SHARD_ARG,
    WARM_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member FINALIST[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The median time of a launch"),
    FIELD(predicted_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The time by the plan's model"),
    FIELD(run, MEMBER_TEXT, MEMBER_NULLABLE, "The id of the stored run"),
    {0},
};

static const Member BEST[] = {
    FIELD(timing, MEMBER_GROUP, MEMBER_OPTIONAL, .shape = TIMING_SHAPE),
    FIELD(finalist, MEMBER_GROUP, 0, .shape = FINALIST),
    FIELD(chosen_by, MEMBER_CHOICE, 0, "Where the tiling came from", .choices = CHOSEN_BY_NAMES),
    FIELD(cases_run, MEMBER_INT, MEMBER_OPTIONAL, "How many cases the check ran"),
    FIELD(cases_skipped, MEMBER_INT, MEMBER_OPTIONAL, "How many it could not run"),
    FIELD(exact_binary, MEMBER_BOOL, MEMBER_OPTIONAL, "Whether a case ran this very binary"),
    FIELD(gpu_error, MEMBER_TEXT, MEMBER_OPTIONAL, "Why the simulator was used although the machine has a GPU"),
    {0},
};

static const Member FAILURE[] = {
    FIELD(verdict, MEMBER_CHOICE, 0, "How it failed", .choices = VERDICT_NAMES),
    FIELD(reason, MEMBER_TEXT, MEMBER_NULLABLE, "Why"),
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(run, MEMBER_TEXT, MEMBER_NULLABLE, "The id of the stored run"),
    {0},
};

static const Member CANDIDATE[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(verdict, MEMBER_CHOICE, 0, "What came of screening it", .choices = VERDICT_NAMES),
    FIELD(time_us, MEMBER_FIGURE, MEMBER_NULLABLE, "Its time there"),
    FIELD(predicted_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The time by the plan's model"),
    {0},
};

static const Member RESULT[] = {
    FIELD(verdict, MEMBER_CHOICE, MEMBER_OPTIONAL, "`pass` if any tiling passed; a shard has none", .choices = VERDICT_NAMES),
    FIELD(reason, MEMBER_TEXT, MEMBER_OPTIONAL, "Why none did"),
    FIELD(measured, MEMBER_BOOL, 0, "Whether times were taken; if not, the order is predicted"),
    FIELD(best, MEMBER_OBJECT, MEMBER_NULLABLE, "The winner, with the main figures of its report", .shape = BEST),
    FIELD(runners_up, MEMBER_ARRAY, MEMBER_OPTIONAL, "The other finalists, in order", .shape = FINALIST),
    FIELD(op, MEMBER_TEXT, 0, "The op's name"),
    FIELD(params, MEMBER_OBJECT, 0, "The op's params"),
    FIELD(fixed_inputs, MEMBER_BOOL, MEMBER_OPTIONAL, "The verdicts rest on the op's recorded inputs alone"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that it was built for"),
    FIELD(device, MEMBER_TEXT, 0, "What it ran on, as it was named"),
    FIELD(floor_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that the roofline allows; predicted"),
    FIELD(counts, MEMBER_OBJECT, 0, "How many tilings came to each verdict"),
    FIELD(failures, MEMBER_ARRAY, 0, "Some of those that failed", .shape = FAILURE),
    FIELD(left_out, MEMBER_OBJECT, MEMBER_OPTIONAL, "For each plan that was left out, why"),
    FIELD(valid_tilings, MEMBER_INT, 0, "How many there were to choose from"),
    FIELD(tried, MEMBER_INT, 0, "How many were tried"),
    FIELD(reused, MEMBER_INT, 0, "How many of those the store already had"),
    FIELD(complete, MEMBER_BOOL, 0, "False if time ran out; the same call goes on from there"),
    FIELD(from_store, MEMBER_BOOL, 0, "Whether the whole answer was recalled"),
    FIELD(seconds, MEMBER_FIGURE, 0, "How long the call took"),
    FIELD(devlog, MEMBER_TEXT, MEMBER_OPTIONAL, "The devlog that was updated"),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Why it was not"),
    FIELD(shard, MEMBER_TEXT, MEMBER_OPTIONAL, "Which share of the work this is"),
    FIELD(device_name, MEMBER_TEXT, MEMBER_OPTIONAL, "A shard's card"),
    FIELD(candidates, MEMBER_ARRAY, MEMBER_OPTIONAL, "What a shard tried", .shape = CANDIDATE),
    {0},
};
// clang-format on

const Tool TUNE_TOOL = {
    .name = "tune",
    .summary = "Find the fastest right tiling, store it and log it",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
    .merge = merge,
};
