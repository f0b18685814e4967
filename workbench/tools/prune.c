// kwb prune: free the room of what can be made again.
#include "base/clock.h"
#include "jit/cache.h"
#include "store/run.h"
#include "tools/tool.h"

enum { DEFAULT_DAYS = 30, MOST_DAYS = 36500, SECONDS_A_DAY = 86400 };

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Lab *lab = context->lab;
  const int64_t days = MIN_OF(json_get_int(args, "days", DEFAULT_DAYS), MOST_DAYS);
  const bool dry_run = json_get_bool(args, "dry_run");
  const char *cache = workspace_state(context->arena, &lab->workspace, "cache");
  Pruned images = {0};
  int64_t runs = 0;
  if (!runs_prune(lab->store, clock_stamp_before(context->arena, days * SECONDS_A_DAY), dry_run,
                  &runs, error) ||
      !cache_prune(cache, days * SECONDS_A_DAY, dry_run, &images, error)) {
    return false;
  }
  json_set_bool(result, "dry_run", dry_run);
  json_set_int(result, "days", days);
  json_set_int(result, "runs", runs);
  json_set_int(result, "images", images.files);
  json_set_int(result, "image_bytes", images.bytes);
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, json_get_bool(result, "dry_run") ? "Would prune" : "Pruned",
                result,
                "{runs} screening runs and {images} compiled images ({image_bytes:bytes}), "
                "older than {days} days");
}

static const Arg ARGS[] = {
    {"days", ARG_INT, 0, "Keep what is newer than so many days (30)", NULL},
    {"dry_run", ARG_BOOL, 0, "Only count what would go", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(dry_run, MEMBER_BOOL, 0, "Whether it only counted, and removed nothing"),
    FIELD(days, MEMBER_INT, 0, "The age above which things go"),
    FIELD(runs, MEMBER_INT, 0, "How many screening runs went"),
    FIELD(images, MEMBER_INT, 0, "How many compiled images"),
    FIELD(image_bytes, MEMBER_INT, 0, "Their size"),
    {0},
};
// clang-format on

const Tool PRUNE_TOOL = {
    .name = "prune",
    .summary = "Remove old compiled images and screening times; checks and failures always stay",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run,
    .view = view,
};
