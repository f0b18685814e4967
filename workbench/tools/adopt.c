// kwb adopt: write the plan for a kernel that exists already, save it and judge it.
#include <string.h>

#include "adopt/adoption.h"
#include "adopt/recorded_op.h"
#include "base/file.h"
#include "base/schema.h"
#include "render/views.h"
#include "store/plans.h"
#include "tools/common.h"
#include "versions/saving.h"
#include "workspace/names.h"

static bool read_request(const Context *context, const Json *args, AdoptionRequest *request,
                         Error *error) {
  OriginRequest origin = {json_get_text(args, "file"), .kernel = json_get_text(args, "kernel")};
  *request = (AdoptionRequest){
      .op = json_get_text(args, "op"),
      .params = json_get(args, "params"),
      .answers = json_get(args, "with"),
      .grid = json_get_text(args, "grid"),
      .block = json_get_text(args, "block"),
      .smem = json_get_text(args, "smem"),
      .wishes = {.tiling = json_get(args, "tiling"), .definition = json_get(args, "definition")},
  };
  Strings libraries;
  if (!schema_strings(json_get(args, "include"), &origin.includes, error) ||
      !schema_strings(json_get(args, "define"), &origin.defines, error) ||
      !schema_strings(json_get(args, "require"), &request->wishes.rules, error) ||
      !schema_strings(json_get(request->wishes.definition, "libraries"), &libraries, error) ||
      !origin_open(context->arena, origin, context->watch, &request->origin, error))
    return false;
  if (request->op || request->origin.seen) return true;
  error_set(error, ERROR_BAD_INPUT, "which op does `%s` compute?", request->origin.outline.kernel);
  return HINT(error,
              "name one of `kwb list ops` after the file; or, to judge the kernel by its own "
              "results, `kwb run --save FOLDER` its program and adopt that folder");
}

// Whether it is an op, or a plan that answers another, and keeps its name.
static bool is_foreign(const Context *context, const Entry *entry, const AdoptionRequest *request) {
  const char *op = request->op ? request->op : recorded_op_name(context->arena, entry->name);
  return (entry->is_op || !str_equal(entry->op, op)) &&
         !name_gives_way(&context->lab->workspace, entry->name, op);
}

// The kernel's own name, if that is free.
static const char *choose_design(const Context *context, const AdoptionRequest *request,
                                 Entries entries) {
  const char *kernel = request->origin.outline.kernel;
  const char *name = strrchr(kernel, ':') ? strrchr(kernel, ':') + 1 : kernel;
  name += strspn(name, "_");

  EACH (entry, entries) {
    if (str_equal(entry->name, name) && is_foreign(context, entry, request))
      return str_format(context->arena, "%s_adopted", name);
  }
  return name;
}

// The newest of the design's versions that come before `limit`, or NULL.
static const char *newest_version(Arena *arena, Entries entries, const char *design, int limit) {
  const char *newest = NULL;
  EACH (entry, entries) {
    const int version = name_version(entry->name);
    if (!entry->is_op && str_equal(name_design(arena, entry->name), design) && version < limit &&
        (!newest || version > name_version(newest)))
      newest = entry->name;
  }
  return newest;
}

static void discard_recording(const Workspace *workspace, const Adoption *adoption) {
  Error ignored;
  if (adoption->recording) workspace_remove(workspace, adoption->recording, &ignored);
}

// As in `propose`, a version that has passed or was edited is kept, and this becomes the next.
static bool prepare(const Context *context, const Json *args, Study *study,
                    const AdoptionRequest *request, Adoption *adoption, Error *error) {
  Arena *arena = context->arena;
  Lab *lab = context->lab;
  const Entries entries = names_list(arena, &lab->workspace);
  const char *design = json_get_text(args, "name");
  if (!design) design = choose_design(context, request, entries);
  if (!name_check(design, error)) return HINT(error, "give the plan another with --name");
  EACH (entry, entries) {
    if (!str_equal(entry->name, design) || !is_foreign(context, entry, request)) continue;
    error_set(error, ERROR_BAD_INPUT, "the name `%s` is taken by %s", design, entry->path);
    return HINT(error, "give the plan another with --name");
  }
  const char *newest = newest_version(arena, entries, design, INT32_MAX);
  const char *name = newest ? newest : design;
  const char *parent =
      request->op ? newest_version(arena, entries, design, name_version(name)) : NULL;
  Strings replaced = {0};
  if ((!plan_is_extended(&lab->workspace, name) &&
       !versions_provisional_paths(&lab->workspace, lab->store, arena, name, &replaced, error)) ||
      !adoption_prepare(study, request, name, parent, adoption, error))
    return false;
  if (versions_check_free(&lab->workspace, arena, adoption->files, replaced, error)) return true;
  discard_recording(&lab->workspace, adoption);
  const char *next = versions_next_name(&lab->workspace, lab->store, arena, name, error);
  return next &&
         adoption_prepare(study, request, next, request->op ? newest : NULL, adoption, error) &&
         versions_check_free(&lab->workspace, arena, adoption->files, (Strings){0}, error);
}

static bool save(const Context *context, const Json *args, Study *study,
                 const AdoptionRequest *request, Adoption *adoption, Error *error) {
  Lab *lab = context->lab;
  AUTO_CLOSE const int lock = workspace_lock(&lab->workspace, context->watch, error);
  if (lock >= 0 && prepare(context, args, study, request, adoption, error) &&
      plans_add(lab->store, adoption->request.plan, error) &&
      versions_save(&lab->workspace, adoption->files, error))
    return true;
  discard_recording(&lab->workspace, adoption);
  return false;
}

static const char *advise(Arena *arena, const Adoption *adoption, const Json *result, bool passed) {
  const Request *request = &adoption->request;
  Text command = text_open(arena);
  text_printf(&command, "kwb tune %s", request->plan->name);
  EACH (param, request->plan->op->params) {
    const Value value = request->params.values[param - request->plan->op->params.items];
    if (!value_equal(value, param->fallback) && value.kind < VALUE_LIST)
      text_printf(&command, " %s=%s", param->name, value_text(arena, value));
  }
  if (passed) return str_format(arena, "`%s`", command.data);
  if (str_equal(json_get_text(result, "verdict"), "compile_error"))
    return "mend the source, or add -I or -D, and adopt it again";
  return "mend the kernel and adopt it again; --with corrects a match, and --require leaves out "
         "sizes that the kernel is not meant for";
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  AdoptionRequest request;
  Adoption adoption = {0};
  bool passed = false;
  if (!read_request(context, args, &request, error) ||
      !tool_open_study(context, args, true, &study, error) ||
      !save(context, args, &study, &request, &adoption, error) ||
      !tool_judge_version(&study, &adoption.request, adoption.files, result, &passed, error))
    return false;

  Json *files = json_set(result, "files", versions_paths(context->arena, adoption.files));
  if (adoption.recording) json_push(files, json_string(context->arena, adoption.recording));
  json_set(result, "matches", adoption.matches);
  json_set_string(result, "next", advise(context->arena, &adoption, result, passed));
  return true;
}

static void view_matches(Screen *screen, const Json *result, bool guesses) {
  Text text = text_open(screen->text.arena);
  JSON_EACH (match, json_get(result, "matches")) {
    if (str_equal(json_get_text(match, "by"), "order") != guesses) continue;
    text_separate(&text, ", ");
    text_printf(&text, "%s = %s", json_get_text(match, "name"), json_get_text(match, "value"));
  }
  if (text.length)
    screen_status(screen, TONE_NOTE, guesses ? "By order" : "Matched", "%s", text.data);
}

static void view(Screen *screen, const Json *result) {
  screen_texts(screen, TONE_NOTE, "Wrote", json_get(result, "files"));
  view_matches(screen, result, false);
  view_matches(screen, result, true);
  view_attempt(screen, result);
  screen_status(screen, TONE_NOTE, "Next", "%s", json_get_text(result, "next"));
}

static const Arg ARGS[] = {
    {"file", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL,
     "A CUDA or Triton file, or a folder that `kwb run --save` wrote", NULL},
    {"op", ARG_STRING, ARG_POSITIONAL, "What the kernel computes; a saved launch needs none", NULL},
    PARAMS_ARG,
    {"kernel", ARG_STRING, 0, "Which kernel, if there are several", NULL},
    {"name", ARG_STRING, 0, "The plan's name; default: the kernel's", NULL},
    {"with", ARG_PAIRS, 0, "Values for the source's parameters, macros and variables", NULL},
    {"grid", ARG_STRING, 0, "The number of blocks, as one to three expressions", NULL},
    {"block", ARG_STRING, 0, "The number of threads, likewise", NULL},
    {"smem", ARG_STRING, 0, "The bytes of dynamic shared memory, as an expression", NULL},
    {"tiling", ARG_PAIRS, 0, "Fields to tune, with their defaults, beside those that are found",
     NULL},
    {"require", ARG_ARRAY, ARG_REPEATED, "A condition that the kernel needs, such as n % 4 == 0",
     NULL},
    {"definition", ARG_OBJECT, 0, "Further keys for the plan, such as `scratch` or `maps`", NULL},
    {"include", ARG_ARRAY, ARG_REPEATED | ARG_LETTER, "A folder in which to look for headers",
     NULL},
    {"define", ARG_ARRAY, ARG_REPEATED | ARG_LETTER, "A macro, as NAME or NAME=VALUE", NULL},
    TARGET_ARG,
    DEVICE_ARG,
    TIMEOUT_ARG,
    TOLERANCE_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(report, MEMBER_GROUP, 0, .shape = REPORT_SHAPE),
    FIELD(files, MEMBER_ARRAY, 0, "The paths that were written"),
    FIELD(matches, MEMBER_ARRAY, 0, "What the kernel is given", .shape = MATCH_SHAPE),
    FIELD(next, MEMBER_TEXT, 0, "What to do next"),
    {0},
};
// clang-format on

const Tool ADOPT_TOOL = {
    .name = "adopt",
    .summary =
        "Write the plan for a kernel in your own file, or in a saved launch, and evaluate it",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_ALL,
    .audience = FOR_PEOPLE,
    .run = run,
    .view = view,
};
