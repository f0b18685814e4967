// kwb trace: what each role of warps does when, inside a plan's kernels.
#include "profile/trace/trace.h"

#include "profile/trace/perfetto.h"
#include "render/views.h"
#include "tools/common.h"
#include "workspace/output.h"

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const char *path = json_get_text(args, "perfetto");
  Study study;
  Request request;
  if (!tool_open_request(context, args, true, &study, &request, error)) return false;
  if (path && !study.can.give_times) {
    error_set(error, ERROR_MISSING, "a Perfetto file holds times, and those need a GPU");
    return HINT(error, "without --perfetto, the simulator gives the roles and their counts");
  }
  Attempt attempt;
  Timeline timeline;
  if (!study_trace(&study, &request, &attempt, &timeline, error)) return false;
  json_merge(result, attempt_to_json(context->arena, &attempt));
  json_remove(result, "cases");  // the stored run has these two
  json_remove(result, "pictures");
  if (!path || !timeline.stages.count) return true;
  json_set_string(result, "perfetto", path);
  return output_save(&study.workspace, path, perfetto_text(context->arena, &timeline),
                     context->watch, error);
}

static const Arg ARGS[] = {
    REQUEST_ARGS,
    {"perfetto", ARG_PATH, ARG_EXPERT | ARG_OUTPUT,
     "Also write the whole timeline to this file, for ui.perfetto.dev", NULL},
    WARM_ARG,
    SEED_ARG,
    TIMEOUT_ARG,
    SIZE_LIMIT_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(report, MEMBER_GROUP, 0, .shape = REPORT_SHAPE),
    FIELD(trace, MEMBER_GROUP, MEMBER_OPTIONAL, .shape = TRACE_SHAPE),
    FIELD(perfetto, MEMBER_TEXT, MEMBER_OPTIONAL, "The file that was written"),
    {0},
};
// clang-format on

const Tool TRACE_TOOL = {
    .name = "trace",
    .summary = "Show when each role of warps works and waits, by the marks of <kwb/trace.cuh>",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view_trace,
};
