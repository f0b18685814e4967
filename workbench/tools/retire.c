// kwb retire: take a plan out of those that its op's name stands for, or put it back.
#include <string.h>

#include "tools/tool.h"

enum { MAX_REASON_BYTES = 4096 };

// Retiring a plan again keeps its reason, unless a new one is given.
static bool mark(const Context *context, const char *path, const char *reason, Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  reason = str_trim(context->arena, reason ? reason : "");
  if (strlen(reason) > MAX_REASON_BYTES) {
    error_set(error, ERROR_BAD_INPUT, "`reason` is over %d bytes", MAX_REASON_BYTES);
    return HINT(error, "give a sentence here, and the rest to `devlog add`");
  }
  if (!*reason)
    return workspace_lists(workspace, path) || workspace_write(workspace, path, "", error);
  return workspace_write(workspace, path, str_format(context->arena, "%s\n", reason), error);
}

static bool unmark(const Context *context, const char *path, const char *reason, Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  if (reason) {
    error_set(error, ERROR_BAD_INPUT, "`undo` takes no `reason`");
    return HINT(error, "leave one of them out");
  }
  if (!workspace_remove(workspace, path, error)) return false;
  if (!workspace_lists(workspace, path)) return true;
  error_set(error, ERROR_BAD_INPUT, "%s is shipped with kwb, so it cannot be removed", path);
  return HINT(error, "name the plan where you want it, or `clone` it");
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  const Workspace *workspace = &context->lab->workspace;
  Entry entry;
  if (!names_find_plan(arena, workspace, json_get_text(args, "plan"), &entry, error)) return false;
  const char *path = plan_retirement_path(arena, entry.op, entry.name);
  const char *reason = json_get_text(args, "reason");
  const bool undo = json_get_bool(args, "undo");
  if (undo ? !unmark(context, path, reason, error) : !mark(context, path, reason, error))
    return false;
  json_set_string(result, "plan", entry.name);
  json_set_string(result, "op", entry.op);
  json_set_bool(result, "retired", !undo);
  json_set_string(result, "path", path);
  if (!op_usual_plans(arena, workspace, entry.op).count)
    json_set_format(result, "warning", "every plan of `%s` is now retired", entry.op);
  return true;
}

static void view(Screen *screen, const Json *result) {
  if (json_get_bool(result, "retired")) {
    screen_fields(screen, TONE_GOOD, "Retired", result,
                  "{plan}; it is now used only where it is named");
    screen_status(screen, TONE_NOTE, "Wrote", "%s", json_get_text(result, "path"));
  } else {
    screen_fields(screen, TONE_GOOD, "Restored", result, "{plan} among the plans of {op}");
  }
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The plan", NULL},
    {"reason", ARG_TEXT, 0, "Why, in a sentence", NULL},
    {"undo", ARG_BOOL, 0, "Bring it back", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(op, MEMBER_TEXT, 0, "Its op"),
    FIELD(retired, MEMBER_BOOL, 0, "False after `undo`"),
    FIELD(path, MEMBER_TEXT, 0, "The file that marks it as retired"),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Given when the op has no other plan left"),
    {0},
};
// clang-format on

const Tool RETIRE_TOOL = {
    .name = "retire",
    .summary = "Stop choosing and tuning a plan unless it is named",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_WRITES,
    .run = run,
    .view = view,
};
