// kwb devlog add: the author's note on a version, above kwb's own table of its runs.
#include "render/devlog.h"
#include "tools/tool.h"

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  Lab *lab = context->lab;
  const Plan *plan = plan_load(arena, &lab->workspace, json_get_text(args, "plan"), error);
  if (!plan) return false;
  const char *text = json_get_text(args, "text");
  if (!*str_trim(arena, text)) {
    error_set(error, ERROR_BAD_INPUT, "`text` is empty");
    return HINT(error, "say what changed and why, or what was tried and why it failed");
  }
  json_set_string(result, "plan", plan->name);
  Study study;
  return study_open_for_reading(lab, arena, context->watch, &study, error) &&
         devlog_add(&study, plan, text, json_get_bool(args, "refuted"), result, error);
}

static void view(Screen *screen, const Json *result) {
  screen_status(screen, TONE_GOOD, "Wrote", "%s", json_get_text(result, "devlog"));
  screen_print(screen, TONE_PLAIN, "\n%s\n", json_get_text(result, "section"));
  screen_texts(screen, TONE_NOTE, "Next", json_get(result, "next"));
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The version that the note is about", NULL},
    {"text", ARG_TEXT, ARG_REQUIRED | ARG_POSITIONAL, "What changed and why; kwb adds the figures",
     NULL},
    {"refuted", ARG_BOOL, 0, "The idea did not work", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The version that the note is about"),
    FIELD(devlog, MEMBER_TEXT, 0, "The devlog's path"),
    FIELD(section, MEMBER_TEXT, 0, "The version's section as it now stands"),
    FIELD(next, MEMBER_TEXT, MEMBER_OPTIONAL, "What to run so that its table is complete"),
    {0},
};
// clang-format on

const Tool DEVLOG_ADD_TOOL = {
    .name = "devlog_add",
    .summary = "Add a note to a version's devlog, beside its stored results",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_WRITES,
    .run = run,
    .view = view,
};
