// kwb export solution: the best plans of an imported op, in the form that its benchmark takes.
#include <string.h>

#include "export/export.h"
#include "plan/live.h"
#include "tools/common.h"
#include "tools/export_c.h"
#include "workspace/output.h"

static const char DEFAULT_FOLDER[] = "export";
static const char MARK[] = "by `kwb export solution`";
static const size_t MAX_SOLUTION_BYTES = (size_t)1 << 30;

// A variant for each workload, since the benchmark will run them all.
static bool gather(Chooser *chooser, const Json *tiling, Variants *variants, Error *error) {
  Arena *arena = chooser->study->arena;
  const Op *op = chooser->ledger.op;
  if (!op_benchmark(op) || !op->python_files) {
    error_set(error, ERROR_BAD_INPUT, "the op `%s` was not imported from a benchmark", op->name);
    return HINT(error, "`kwb export c` and `kwb.load` take any op");
  }
  const Json *workloads = json_get(op_benchmark(op), "workloads");
  for (size_t i = 0; i < MAX_OF(json_count(workloads), 1); i++) {
    Params params;
    if (!chooser_params(chooser, json_at(workloads, i), &params, error) ||
        !variants_for_export(chooser, params_to_json(arena, op->params, &params), tiling, false,
                             variants, error))
      return false;
  }
  return true;
}

static bool save(const Study *study, const char *folder, const Json *file, Json *result,
                 Error *error) {
  Arena *arena = study->arena;
  const char *text = json_get_text(file, "text");
  const char *named =
      path_join(arena, folder ? folder : DEFAULT_FOLDER, json_get_text(file, "name"));
  const char *path = folder ? named : path_join(arena, study->workspace.root, named);
  Bytes old;
  if (!file_read_if_any(arena, path, MAX_SOLUTION_BYTES, &old, error)) return false;
  if (old.data && !strstr(old.data, MARK)) {
    error_set(error, ERROR_BAD_INPUT, "%s exists, and is no earlier export", path);
    return HINT(error, "choose another --out; nothing was written");
  }
  json_set_string(result, "path", path);
  return folder ? output_save(&study->workspace, named, str_bytes(text), study->watch, error)
                : workspace_write(&study->workspace, named, text, error);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  Study study;
  Chooser chooser;
  Variants variants = {0};
  SolutionCode code;
  if (!output_check_folder(&context->lab->workspace, json_get_text(args, "out"), error) ||
      !tool_open_study(context, args, false, &study, error) ||
      !study_find_toolchain(&study, error) ||
      !chooser_open(&study, json_get_text(args, "plan"), true, &chooser, error) ||
      !gather(&chooser, json_get(args, "tiling"), &variants, error) ||
      !export_write_solution(arena, variants, &code, error))
    return false;
  const Op *op = chooser.ledger.op;
  Json *job = pytorch_job(arena, "write_solution");
  json_set(job, "op", op->json);
  json_set(job, "files", op->python_files);
  json_set_string(job, "code", code.text);
  json_set_string(job, "target", study.target->name);
  const Json *file = pytorch_ask(&context->lab->pytorch, job, context->watch, error);
  if (!file || !save(&study, json_get_text(args, "out"), file, result, error)) return false;
  json_set_string(result, "op", op->name);
  json_set(result, "benchmark", json_get(op_benchmark(op), "name"));
  json_set_string(result, "target", study.target->name);
  json_set_bool(result, "is_source", !code.has_binaries);
  variants_write(variants, result);
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Exported", result,
                "{op} for {benchmark} on the {target}\n{path}");
  view_variants(screen, result);
  if (json_get_bool(result, "is_source")) return;
  screen_status(screen, TONE_WARNING, "Warning",
                "a kernel that NVRTC alone cannot compile is in it as a binary");
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL,
     "An imported op for its best plans, or one plan", NULL},
    {"tiling", ARG_PAIRS, ARG_EXPERT, "This tiling, in place of the tuned ones", NULL},
    {"target", ARG_STRING, ARG_EXPERT, "A GPU's description", NULL},
    {"out", ARG_PATH, ARG_EXPERT, "The folder to write to; default: export/ in the workspace",
     NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(path, MEMBER_TEXT, 0, "The file that was written"),
    FIELD(op, MEMBER_TEXT, 0, "The op's name"),
    FIELD(benchmark, MEMBER_TEXT, 0, "The benchmark whose form it has"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that it is for"),
    FIELD(is_source, MEMBER_BOOL, 0, "False if it holds a kernel as a binary"),
    FIELD(variants, MEMBER_ARRAY, 0, "The kernels that it chooses from", .shape = VARIANT_SHAPE),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Given if a variant has not been checked on such a GPU"),
    {0},
};
// clang-format on

const Tool EXPORT_SOLUTION_TOOL = {
    .name = "export_solution",
    .summary = "Write an imported op's best plans in the form that its benchmark takes",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_WRITES,
    .run = run,
    .view = view,
};
