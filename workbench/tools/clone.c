// kwb clone: start a new design as a copy of a plan.

#include "base/file.h"
#include "tools/tool.h"
#include "versions/saving.h"
#include "workspace/names.h"

static bool check_unused(const Context *context, const char *name, const char *op, Error *error) {
  if (!name_check(name, error)) return false;
  if (name_gives_way(&context->lab->workspace, name, op)) return true;
  const Entries entries = names_list(context->arena, &context->lab->workspace);
  EACH (entry, entries) {
    if (!str_equal(entry->name, name)) continue;
    error_set(error, ERROR_BAD_INPUT, "the name `%s` is taken by %s", name, entry->path);
    return HINT(error, "choose another, or use `propose` to make the next version of a plan");
  }
  return true;
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  const char *plan = json_get_text(args, "plan");
  const char *name = json_get_text(args, "name");
  AUTO_CLOSE const int lock = workspace_lock(&context->lab->workspace, context->watch, error);
  Revision revision;
  if (lock < 0 || !revision_open(arena, &context->lab->workspace, plan, &revision, error) ||
      !check_unused(context, name, revision.op, error)) {
    return false;
  }
  revision.inherits_source = false;  // a new design gets a source to edit
  const Json *kernels = revision_rename_kernels(&revision, name, error);
  Drafts files;
  if (!kernels || !revision_files(&revision, name, plan, &files, error) ||
      !versions_check_free(&context->lab->workspace, arena, files, (Strings){0}, error)) {
    return false;
  }
  const Workspace preview = versions_preview(&context->lab->workspace, files);
  if (!plan_load(arena, &preview, name, error) ||
      !versions_save(&context->lab->workspace, files, error))
    return false;
  json_set_string(result, "plan", name);
  json_set_string(result, "parent", plan);
  json_set(result, "files", versions_paths(arena, files));
  json_set(result, "kernels", kernels);
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Cloned", result, "{parent} as {plan}");
  screen_texts(screen, TONE_NOTE, "Wrote", json_get(result, "files"));
  JSON_EACH (kernel, json_get(result, "kernels"))
    screen_status(screen, TONE_NOTE, "Renamed", "%s to %s", json_key(kernel), json_text(kernel));
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The plan to copy", NULL},
    {"name", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "The copy's name", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The copy's name"),
    FIELD(parent, MEMBER_TEXT, 0, "The plan that was copied"),
    FIELD(files, MEMBER_ARRAY, 0, "The paths that were written"),
    FIELD(kernels, MEMBER_OBJECT, 0, "The new name of each kernel that was renamed"),
    {0},
};
// clang-format on

const Tool CLONE_TOOL = {
    .name = "clone",
    .summary = "Copy a plan as a new design, renaming its files and kernels",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_WRITES,
    .run = run,
    .view = view,
};
