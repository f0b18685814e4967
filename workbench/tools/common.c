#include "tools/common.h"

#include "lab/evaluate.h"
#include "render/devlog.h"
#include "tune/choose.h"

bool tool_open_study(const Context *context, const Json *args, bool executes, Study *study,
                     Error *error) {
  const StudyOptions options = {
      .target = json_get_text(args, "target"),
      .device = json_get_text(args, "device"),
      .executes = executes,
      .seed = json_get_int(args, "seed", -1),
      .timeout_s = json_get_number_or(args, "timeout", 0),
      .warm = json_get_bool(args, "warm"),
      .sanitize = json_get_bool(args, "sanitize"),
      .size_limit = json_get_number(args, "size_limit"),
      .tolerance = json_get(args, "tolerance"),
  };
  return study_open(context->lab, context->arena, context->watch, options, study, error);
}

bool tool_choose(Study *study, const char *name, const Json *args, Request *request, Error *error) {
  Choice choice = {0};
  const bool ok = choose(study, name, json_get(args, "params"), json_get(args, "tiling"),
                         json_get_bool(args, "defaults"), &choice, error);
  *request = choice.request;
  return ok;
}

bool tool_open_request(const Context *context, const Json *args, bool executes, Study *study,
                       Request *request, Error *error) {
  return tool_open_study(context, args, executes, study, error) &&
         tool_choose(study, json_get_text(args, "plan"), args, request, error);
}

// It becomes provisional only now, so that no other proposal takes its place while it is judged.
bool tool_judge_version(Study *study, const Request *request, Drafts files, Json *result,
                        bool *passed, Error *error) {
  const Lab *lab = study->lab;
  const char *name = request->plan->name;
  Attempt attempt;
  const bool judged = study_evaluate(study, request, true, &attempt, error);
  *passed = judged && finding_passed(&attempt.report.finding);
  if (!*passed && !versions_mark_provisional(&lab->workspace, lab->store, name, files, error))
    return false;
  if (!judged) return FAIL_AT(error, "saved as `%s`, but not judged", name);
  json_merge(result, attempt_to_json(study->arena, &attempt));
  return true;
}

bool tool_tune_and_log(Study *study, TuneOptions options, Json *result, Error *error) {
  Plans winners = {0};
  if (!tune_run(study, options, result, &winners, error) ||
      !devlog_update(study, winners, result, error))
    return false;
  if (winners.count && !json_get(result, "warning"))
    json_set_string(result, "devlog", devlog_path(study->arena, winners.items[0]->name));
  return true;
}
