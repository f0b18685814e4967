// kwb tune: search a plan's tilings, or those of all an op's plans.
#include <math.h>

#include "render/views.h"
#include "tools/common.h"

static bool merge(const Context *context, const Json *args, const Json *shards, Json *result,
                  Error *error) {
  TuneOptions options = {
      .name = json_get_text(args, "plan"),
      .params = json_get(args, "params"),
      .tiling = json_get(args, "tiling"),
      .top = json_get_int(args, "top", 0),
      .exhaustive = json_get_bool(args, "exhaustive"),
      .budget_s = json_get(args, "budget") ? json_get_number(args, "budget") : 0,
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

static void view_runners_up(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  JSON_EACH (other, json_get(result, "runners_up")) {
    const double time_us = json_get_number(other, "time_us");
    screen_status(screen, TONE_FAINT, "Then", "%s%s%s %s",
                  isnan(time_us) ? "" : show_time(arena, time_us), isnan(time_us) ? "" : "  ",
                  json_get_text(other, "plan"), show_pairs(arena, json_get(other, "tiling"), ","));
  }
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
  const char *duration = json_get_bool(result, "from_store")
                             ? "earlier; --fresh searches again"
                             : str_format(arena, "in %.1f s", json_get_number(result, "seconds"));
  screen_status(screen, TONE_NOTE, "Searched", "%lld of %lld valid tilings %s (%s)",
                (long long)json_get_int(result, "tried", 0),
                (long long)json_get_int(result, "valid_tilings", 0), duration,
                show_pairs(arena, json_get(result, "counts"), " "));
  if (!json_get_bool(result, "complete"))
    screen_status(screen, TONE_WARNING, "Unfinished", "time ran out; run this again to go on");
  JSON_EACH (plan, json_get(result, "left_out"))
    screen_status(screen, TONE_WARNING, "Left out", "%s: %s", json_key(plan), json_text(plan));
  if (!json_count(best)) return;

  JSON_EACH (failure, json_get(result, "failures")) {
    screen_status(screen, TONE_WARNING, "Rejected", "%s %s\n%s: %s", json_get_text(failure, "plan"),
                  show_pairs(arena, json_get(failure, "tiling"), ","),
                  json_get_text(failure, "verdict"),
                  json_display(arena, json_get(failure, "reason")));
  }
  screen_status(screen, TONE_GOOD, "Best", "%s %s", json_get_text(best, "plan"),
                show_pairs(arena, json_get(best, "tiling"), ","));
  view_timing(screen, best);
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
  view_runners_up(screen, result);
  if (json_get_text(result, "devlog"))
    screen_status(screen, TONE_GOOD, "Logged", "%s", json_get_text(result, "devlog"));
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "A plan, or an op for all its plans", NULL},
    PARAMS_ARG,
    {"tiling", ARG_PAIRS, 0, "Tiling fields to hold", NULL},
    {"top", ARG_INT, 0, "Try this many tilings of each plan (16 with a model, else 64)", NULL},
    {"exhaustive", ARG_BOOL, 0, "Try every valid tiling", NULL},
    {"budget", ARG_NUMBER, 0, "Seconds to search for", NULL},
    {"fresh", ARG_BOOL, ARG_EXPERT, "Measure again what the store already has", NULL},
    {"all_languages", ARG_BOOL, ARG_EXPERT, "For an op, also its plans that are not in CUDA", NULL},
    NO_SHIPPED_ARG,
    TARGET_ARG,
    DEVICES_ARG,
    SHARD_ARG,
    WARM_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    {0},
};

const Tool TUNE_TOOL = {
    .name = "tune",
    .summary = "Find the fastest right tiling, store it and log it",
    .args = ARGS,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
    .merge = merge,
};
