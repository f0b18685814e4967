// kwb export c: the tuned kernels of a plan or an op as a C header and source.
#include "tools/export_c.h"

#include <math.h>

#include "export/export.h"
#include "render/views.h"
#include "tools/common.h"
#include "workspace/names.h"
#include "workspace/output.h"

static const char DEFAULT_FOLDER[] = "export";
static const size_t MAX_EXPORT_BYTES = (size_t)1 << 30;

static bool may_replace(Arena *arena, const char *path, Error *error) {
  Bytes old;
  if (!file_exists(path)) return true;
  if (!file_read(arena, path, MAX_EXPORT_BYTES, &old, error)) return false;
  if (str_starts(old.data, EXPORT_MARK)) return true;
  error_set(error, ERROR_BAD_INPUT, "%s exists, and is no earlier export", path);
  return HINT(error, "choose another --name or --out; nothing was written");
}

static bool save(const Study *study, const char *folder, const char *name, Export files,
                 Json *result, Error *error) {
  Arena *arena = study->arena;
  const char *const keys[] = {"header", "source"};
  const char *const texts[] = {files.header, files.source};
  const char *paths[] = {NULL, NULL};
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    paths[i] = str_format(arena, "%s/%s.%c", folder ? folder : DEFAULT_FOLDER, name, "hc"[i]);
    const char *path = folder ? paths[i] : path_join(arena, study->workspace.root, paths[i]);
    if (!may_replace(arena, path, error)) return false;
    json_set_string(result, keys[i], path);
  }
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    const bool ok =
        folder ? output_save(&study->workspace, paths[i], str_bytes(texts[i]), study->watch, error)
               : workspace_write(&study->workspace, paths[i], texts[i], error);
    if (!ok) return false;
  }
  return true;
}

void variants_write(Variants variants, Json *result) {
  Arena *arena = json_arena(result);
  Json *list = json_set_array(result, "variants");
  bool all_checked = true;
  EACH (variant, variants) {
    const Request *request = &variant->build.form.request;
    const Plan *plan = request->plan;
    const Run *run = variant->tuned ? variant->tuned : variant->passed;
    const bool checked = run && !str_equal(run->device, SIMULATOR);
    Json *json = json_push_object(list);
    json_set_string(json, "plan", plan->name);
    json_set(json, "params", params_to_json(arena, plan->op->params, &request->params));
    json_set(json, "tiling", tiling_to_json(arena, plan, &request->tiling));
    json_set_string(json, "chosen_by", CHOSEN_BY_NAMES[variant->chosen_by]);
    json_set_bool(json, "checked", checked);
    json_set(json, "covers", variant->covers);
    json_set_number(json, "time_us", variant->tuned ? run->time_us : NAN);
    json_set_string(json, "run", run ? run->id : NULL);
    all_checked &= checked;
  }
  if (all_checked) return;
  json_set_string(result, "warning",
                  "not every variant has passed a check on this kind of GPU with this compiler; "
                  "run `kwb bench` or `kwb tune` there, and export again");
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const char *name = json_get_text(args, json_get(args, "name") ? "name" : "plan");
  Study study;
  Chooser chooser;
  Variants variants = {0};
  Export files;
  if (!name_check(name, error) ||
      !output_check_folder(&context->lab->workspace, json_get_text(args, "out"), error) ||
      !tool_open_study(context, args, false, &study, error) ||
      !study_find_toolchain(&study, error) ||
      !chooser_open(&study, json_get_text(args, "plan"), true, &chooser, error) ||
      !variants_for_export(&chooser, json_get(args, "params"), json_get(args, "tiling"),
                           json_get_bool(args, "defaults"), &variants, error) ||
      !export_write(context->arena, name, variants, &files, error) ||
      !save(&study, json_get_text(args, "out"), name, files, result, error)) {
    return false;
  }
  json_set_string(result, "name", name);
  json_set_string(result, "target", study.target->name);
  variants_write(variants, result);
  return true;
}

void view_variants(Screen *screen, const Json *result) {
  static const char *const HEADINGS[] = {"variant", ">time", "tiling", NULL};
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (variant, json_get(result, "variants")) {
    grid_add(&grid, view_subject(arena, variant));
    grid_add_fields(&grid, variant, "{time_us:time} | {tiling:tiling}");
  }
  screen_grid(screen, &grid);
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Exported", result, "{name} for {target}\n{header}\n{source}");
  view_variants(screen, result);
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL,
     "A plan, or an op for its best plan at each tuned shape", NULL},
    {"params", ARG_PAIRS, 0, "Only the tuned shapes with these params; with none, this shape",
     NULL},
    {"tiling", ARG_PAIRS, 0, "This tiling, in place of the tuned ones", NULL},
    DEFAULTS_ARG,
    TARGET_ARG,
    {"name", ARG_STRING, 0, "Of the files, and the prefix of their symbols; default: PLAN", NULL},
    {"out", ARG_PATH, 0, "The folder to write to; default: export/ in the workspace", NULL},
    {0},
};

// clang-format off
const Member VARIANT_SHAPE[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(params, MEMBER_OBJECT, 0, "The params that it was chosen for"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(chosen_by, MEMBER_CHOICE, 0, "Where that came from", .choices = CHOSEN_BY_NAMES),
    FIELD(checked, MEMBER_BOOL, 0, "Whether it has passed a check on this kind of GPU"),
    FIELD(covers, MEMBER_ARRAY, 0, "The ranges of dynamic params that it takes; empty, for any, if it has never passed"),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "Its stored time"),
    FIELD(run, MEMBER_TEXT, MEMBER_NULLABLE, "The id of the run that vouches for it"),
    {0},
};

static const Member RESULT[] = {
    FIELD(header, MEMBER_TEXT, 0, "The path of the header"),
    FIELD(source, MEMBER_TEXT, 0, "The path of the source"),
    FIELD(name, MEMBER_TEXT, 0, "The prefix of their symbols"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that they are for"),
    FIELD(variants, MEMBER_ARRAY, 0, "The kernels that they choose from", .shape = VARIANT_SHAPE),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Given if a variant has not been checked on such a GPU"),
    {0},
};
// clang-format on

const Tool EXPORT_C_TOOL = {
    .name = "export_c",
    .summary = "Write tuned kernels as a C header and source that need only the CUDA driver",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run,
    .view = view,
};
