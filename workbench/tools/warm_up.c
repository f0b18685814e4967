// kwb warm_up: build and check ahead of time what a server will need for ranges of sizes.
#include "runtime/warm_up.h"

#include "lab/covers.h"
#include "tools/common.h"

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  Chooser chooser;
  Range range;
  if (!tool_open_study(context, args, true, &study, error) ||
      !chooser_open(&study, json_get_text(args, "plan"), true, &chooser, error) ||
      !chooser_params(&chooser, json_get(args, "params"), &range.low, error))
    return false;
  range.high = range.low;
  WarmUp warm_up;
  if (!range_read(study.arena, chooser.ledger.op->params, json_get(args, "ranges"), &range,
                  error) ||
      !warm_up_run(&chooser, &range, json_get(args, "tiling"), WARM_UP_ALL, &warm_up, error))
    return false;
  warm_up_write(&warm_up, result);
  return true;
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Json *binaries = json_get(result, "binaries");
  screen_status(screen, TONE_GOOD, "Warmed up", "%s with %zu binaries, after %lld checks",
                json_get_text(result, "op"), json_count(binaries),
                (long long)json_get_int(result, "checks", 0));
  JSON_EACH (binary, binaries) {
    screen_status(screen, TONE_PLAIN, "Binary", "%s %s for %s", json_get_text(binary, "plan"),
                  show_pairs(arena, json_get(binary, "tiling"), ","),
                  covers_text(arena, json_get(binary, "best_for")));
  }
  screen_status(screen, TONE_PLAIN, "Predicted",
                "%.1f%% slower than the best binary for each size on average, and at most %.1f%%",
                100 * json_get_number(result, "mean_predicted_loss"),
                100 * json_get_number(result, "worst_predicted_loss"));
}

static const Arg ARGS[] = {
    PLAN_ARG,
    PARAMS_ARG,
    {"ranges", ARG_PAIRS, ARG_REQUIRED, "The sizes that change, each as 1..8192", NULL},
    TILING_ARG,
    TARGET_ARG,
    DEVICE_ARG,
    {0},
};

const Tool WARM_UP_TOOL = {
    .name = "warm_up",
    .summary = "Pick a few binaries for ranges of sizes, and build and check them ahead of serving",
    .args = ARGS,
    .result = WARM_UP_SHAPE,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run,
    .view = view,
};
