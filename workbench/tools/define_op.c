// kwb define op: pose a new question, after trying that its reference runs and can tell right from
// wrong.
#include <string.h>

#include "base/file.h"
#include "interop/benchmarks.h"
#include "lab/evaluate.h"
#include "tools/common.h"
#include "versions/saving.h"
#include "versions/starter.h"
#include "workspace/names.h"

static bool check_name(const char *name, Error *error) {
  if (!name) {
    error_set(error, ERROR_BAD_INPUT, "the op's definition has no `name`");
    return HINT(error, "`kwb show formats` describes ops, and `kwb show rmsnorm` is an example");
  }
  if (!str_equal(name, "suites") && !str_equal(name, "include")) return name_check(name, error);
  error_set(error, ERROR_BAD_INPUT, "`%s` is the name of one of kwb's own folders", name);
  return HINT(error, "choose another");
}

// The source is always saved as reference.cu, whatever the op's pipelines call it.
static Drafts op_files(Arena *arena, const char *name, const Json *args) {
  static const char *const PIPELINES[] = {"setup", "reference", "verify"};
  const char *source = json_get_text(args, "source");
  Json *definition = json_object(arena);
  json_set_int(definition, "format", PLAN_FORMAT);
  json_merge(definition, json_get(args, "definition"));
  Drafts files = {0};
  for (size_t i = 0; source && i < COUNT_OF(PIPELINES); i++) {
    Json *pipeline = json_get(definition, PIPELINES[i]);
    if (json_get(pipeline, "source")) json_remove(pipeline, "source");
  }
  if (source)
    LIST_PUSH(arena, files, (Draft){str_format(arena, "kernels/%s/reference.cu", name), source});
  LIST_PUSH(arena, files,
            (Draft){str_format(arena, "plans/%s/op.json", name),
                    str_format(arena, "%s\n", json_pretty(arena, definition))});
  return files;
}

// Python writes the definition, and tries the function on a small case.
static bool python_files(const Context *context, const char *name, const Json *args, Drafts *files,
                         Error *error) {
  Arena *arena = context->arena;
  if (context->lab->workspace.refuses_python) {
    error_set(error, ERROR_DENIED, "a reference in Python runs with the user's rights");
    return HINT(error, "write it in CUDA, or ask the user to start this server or agent with "
                       "--allow-python");
  }
  const Json *given = json_get(args, "definition");
  Json *job = pytorch_job(arena, "define");
  json_set(job, "source", json_get(args, "python"));
  json_set_number(job, "size_limit", json_get_number_or(args, "size_limit", 1));
  Json *definition = pytorch_ask(&context->lab->pytorch, job, context->watch, error);
  if (!definition) return false;
  json_merge(definition, given);
  Json *sources = json_object(arena);
  json_set(sources, "reference.py", json_get(args, "python"));
  *files = live_op_files(arena, name, definition, sources);
  return true;
}

static bool check_replaceable(const Context *context, const Json *args, const char *name,
                              Drafts files, Error *error) {
  const Lab *lab = context->lab;
  if (json_get_bool(args, "replace") ||
      versions_check_op_free(&lab->workspace, lab->store, context->arena, name, files, error))
    return true;
  if (error->code != ERROR_BAD_INPUT) return false;
  return HINT(error,
              "a plan has passed this op, or a person wrote it; set `replace` to amend it and "
              "start a fresh leaderboard, or give the changed op another name");
}

static const char *unused_folder(Arena *arena, const Workspace *workspace, const char *op) {
  for (int number = 1;; number++) {
    const char *folder = str_format(arena, "plans/%s/replaced/%d", op, number);
    if (!workspace_lists(workspace, folder)) return folder;
  }
}

// Copies the op's files byte for byte. The copies lie under plans/, so that they can be committed,
// and come back from a remote call.
static bool keep_old_files(const Context *context, const char *op, Drafts *kept, Error *error) {
  Arena *arena = context->arena;
  const Workspace *workspace = &context->lab->workspace;
  const char *folder = unused_folder(arena, workspace, op);
  const char *const paths[] = {str_format(arena, "plans/%s/op.json", op),
                               str_format(arena, "kernels/%s/reference.cu", op),
                               str_format(arena, "kernels/%s/reference.py", op)};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    Bytes old;
    if (!workspace_read_bytes(arena, workspace, paths[i], &old, error)) return false;
    if (!old.data) continue;
    if (strlen(old.data) != old.size) {
      error_set(error, ERROR_BAD_INPUT, "%s holds a zero byte, so it cannot be kept", paths[i]);
      return HINT(error, "save it as UTF-8, or move it away");
    }
    LIST_PUSH(arena, *kept, (Draft){path_join(arena, folder, path_name(paths[i])), old.data});
  }
  return versions_save(&context->lab->workspace, *kept, error);
}

// Judges the starter, which answers with zeros. That runs the op's own kernels, and the judge
// refuses an op that zeros pass.
static bool try_op(Study *study, const Json *args, const Op *op, const Starter *starter,
                   Json *result, Error *error) {
  starter_add_drafts(study->arena, op, starter, &study->workspace);
  Request request;
  Attempt attempt;
  if (!tool_choose(study, starter->name, args, &request, error) ||
      !attempt_open(study, &request, &attempt, error) ||
      !build_question(study, attempt.posed, error))
    return false;
  const bool is_tried = json_get(args, "python");
  if (!is_tried && !attempt_check(study, &attempt, error)) return false;
  const bool ran =
      attempt.report.finding.verdict == VERDICT_WRONG || finding_passed(&attempt.report.finding);
  json_set(result, "params", attempt.report.params);
  json_set_number(result, "flops", attempt.posed->roofline.flops);
  json_set_number(result, "bytes", attempt.posed->roofline.bytes);
  json_set_string(result, "bound", attempt.posed->roofline.bound);
  json_set_figure(result, "floor_us", attempt.posed->roofline.floor_us);
  json_set_string(result, "target", study->target->name);
  json_set_bool(result, "reference_ran", ran);
  if (!ran) {
    json_set_format(result, "warning", "the reference compiles, but has not run: %s",
                    attempt.report.finding.reason);
  }
  return true;
}

static bool save(const Context *context, const Json *args, const char *name, Drafts files,
                 Drafts *kept, Error *error) {
  AUTO_CLOSE const int lock = workspace_lock(&context->lab->workspace, context->watch, error);
  if (lock < 0) return false;
  const bool is_unchanged =
      workspace_has(&context->lab->workspace, files.items[files.count - 1].path) &&
      versions_check_free(&context->lab->workspace, context->arena, files, (Strings){0}, error);
  return is_unchanged ||
         (check_replaceable(context, args, name, files, error) &&
          (!json_get_bool(args, "replace") || keep_old_files(context, name, kept, error)) &&
          versions_save(&context->lab->workspace, files, error) &&
          versions_mark_provisional(&context->lab->workspace, context->lab->store, name, files,
                                    error));
}

static void describe_replacement(Drafts kept, Json *result) {
  json_set(result, "kept", versions_paths(json_arena(result), kept));
  json_set_string(result, "note",
                  "the op starts a fresh leaderboard wherever its tensors, reference, tolerance or "
                  "cost changed; earlier runs stay in the store");
  json_set_string(result, "next", "`check` the op's plans again");
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  const char *name = json_get_text(json_get(args, "definition"), "name");
  if (!check_name(name, error)) return false;
  Drafts files = op_files(arena, name, args);
  if (json_get(args, "python") && !python_files(context, name, args, &files, error)) return false;
  const Workspace preview = versions_preview(&context->lab->workspace, files);
  if (!check_replaceable(context, args, name, files, error)) return false;
  const Op *op = op_load(arena, &preview, name, error);
  if (!op && error->code == ERROR_NOT_FOUND && !json_get(args, "source"))
    return HINT(error, "give the reference kernel's text as `source`");
  Study study;
  if (!op || !tool_open_study(context, args, true, &study, error)) return false;

  const Starter starter = starter_make(arena, &preview, op);
  study.workspace = preview;
  json_set_string(result, "op", name);
  Drafts kept = {0};
  if (!try_op(&study, args, op, &starter, result, error) ||
      !save(context, args, name, files, &kept, error))
    return false;
  json_set(result, "files", versions_paths(arena, files));
  shape_write(STARTER_SHAPE, &starter, json_set_object(result, "starter"));
  json_set_string(result, "next", "write the maths into the starter, and `propose` it");
  if (kept.count) describe_replacement(kept, result);
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Defined", result, "{op} {params}");
  screen_texts(screen, TONE_NOTE, "Wrote", json_get(result, "files"));
  screen_texts(screen, TONE_NOTE, "Kept", json_get(result, "kept"));
  screen_fields(screen, TONE_NOTE, "Predicted", result,
                "no less than {floor_us:time} on the {target}, for {flops:flop} and {bytes:bytes}");
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
  screen_texts(screen, TONE_NOTE, "Note", json_get(result, "note"));
  screen_fields(screen, TONE_NOTE, "Next", result,
                json_get(result, "kept") ? "{next}" : "`kwb show {op}` gives a starter plan");
}

static const Arg ARGS[] = {
    {"definition", ARG_OBJECT, ARG_REQUIRED | ARG_POSITIONAL, "The op; see `show formats`", NULL},
    {"source", ARG_TEXT, 0, "Its reference kernel, in plain CUDA and f64", NULL},
    {"python", ARG_TEXT, 0, "Or PyTorch code, for which `definition` needs only a name", NULL},
    {"replace", ARG_BOOL, 0, "Amend an op that is in use; its leaderboard starts afresh", NULL},
    {"params", ARG_PAIRS, ARG_EXPERT, "The params to try it at", NULL},
    {"target", ARG_STRING, ARG_EXPERT, "A GPU's description", NULL},
    {"device", ARG_STRING, ARG_EXPERT, "auto, cuda:N or sim", NULL},
    TIMEOUT_ARG,
    SIZE_LIMIT_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(op, MEMBER_TEXT, 0, "The op's name"),
    FIELD(params, MEMBER_OBJECT, 0, "The params that it was tried at"),
    FIELD(flops, MEMBER_NUMBER, MEMBER_NULLABLE, "Its arithmetic there"),
    FIELD(bytes, MEMBER_NUMBER, MEMBER_NULLABLE, "The bytes that it must move"),
    FIELD(bound, MEMBER_TEXT, MEMBER_NULLABLE, "What limits it: `memory` or `compute`"),
    FIELD(floor_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that the roofline allows"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that those are for"),
    FIELD(reference_ran, MEMBER_BOOL, 0, "Whether the reference ran, and did not only compile"),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Why it did not run"),
    FIELD(files, MEMBER_ARRAY, 0, "The paths that were written"),
    FIELD(kept, MEMBER_ARRAY, MEMBER_OPTIONAL, "With `replace`, where the op's earlier files were kept"),
    FIELD(note, MEMBER_TEXT, MEMBER_OPTIONAL, "What the replacement means for stored results"),
    FIELD(starter, MEMBER_OBJECT, 0, "A plan to begin with", .shape = STARTER_SHAPE),
    FIELD(next, MEMBER_TEXT, 0, "What to do next"),
    {0},
};
// clang-format on

const Tool DEFINE_OP_TOOL = {
    .name = "define_op",
    .summary = "Add an op: its tensors, reference and tolerance; gives a starter plan",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
};
