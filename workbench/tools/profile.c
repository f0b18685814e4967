// kwb profile: where a plan's time goes, and what to try next.
#include "profile/profile.h"

#include "render/devlog.h"
#include "render/views.h"
#include "tools/common.h"

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const bool with_counters = !json_get(args, "counters") || json_get_bool(args, "counters");
  Study study;
  Request request;
  Attempt attempt;
  if (!tool_open_request(context, args, true, &study, &request, error) ||
      !study_profile(&study, &request, with_counters, &attempt, error))
    return false;
  json_merge(result, attempt_to_json(context->arena, &attempt));
  json_remove(result, "cases");  // the stored run has them
  const Plans profiled = {.items = &request.plan, .count = 1};
  return !devlog_covers(&study.workspace, request.plan->name) ||
         devlog_update(&study, profiled, result, error);
}

static const Arg ARGS[] = {
    REQUEST_ARGS,
    {"counters", ARG_BOOL, ARG_EXPERT, "With =false, skip Nsight Compute, which takes seconds",
     NULL},
    WARM_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(report, MEMBER_GROUP, 0, .shape = REPORT_SHAPE),
    FIELD(profile, MEMBER_GROUP, MEMBER_OPTIONAL, .shape = PROFILE_SHAPE),
    {0},
};
// clang-format on

const Tool PROFILE_TOOL = {
    .name = "profile",
    .summary = "Evaluate a plan, name its bottleneck, and suggest what to try",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view_profile,
};
