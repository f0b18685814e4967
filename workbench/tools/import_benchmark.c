// kwb import kernelbench, sol and gpumode: a benchmark's problems as ops, and a suite of them.
#include "tools/import_benchmark.h"

#include <math.h>

#include "plan/suite.h"
#include "workspace/names.h"

enum { MOST_SHOWN = 8 };

bool tool_import(const Context *context, const Json *args, ImportOptions options, Imports *imports,
                 Json *result, Error *error) {
  Arena *arena = context->arena;
  Study study;
  options.size_limit = json_get_number_or(args, "size_limit", 1);
  Json *ops = json_set_array(result, "ops");
  if (!study_open_for_reading(context->lab, arena, context->watch, &study, error) ||
      !benchmark_import(&study, options, imports, error))
    return false;
  Strings names = {0};
  double error_share = NAN;
  Json *untried = json_array(arena);
  EACH (imported, *imports) {
    if (!imported->op || !strings_add(arena, &names, imported->op)) continue;
    json_push(ops, json_string(arena, imported->op));
    error_share = fmax(error_share, imported->error_share);
    if (!imported->why) continue;
    Json *entry = json_push_object(untried);
    json_set_string(entry, "name", imported->op);
    json_set_string(entry, "why", imported->why);
  }
  json_set_figure(result, "error_share", error_share);
  json_set(result, "untried", untried);
  return true;
}

void imported_add_rows(const Imported *imported, Json *rows) {
  JSON_EACH (params, imported->rows) {
    Json *row = json_object(json_arena(rows));
    json_set_string(row, "op", imported->op);
    if (json_count(params)) json_set(row, "params", params);
    bool is_new = true;
    JSON_EACH (earlier, rows) is_new &= !json_equal(earlier, row);
    if (is_new) json_push(rows, row);
  }
}

// Problems may be imported one by one, so an earlier import's rows of other ops stay.
static Json *open_suite(const Context *context, const char *name, const char *summary,
                        Error *error) {
  Arena *arena = context->arena;
  const Workspace kept = suite_layers_to_keep(&context->lab->workspace, name);
  const char *path = suite_path(arena, name);
  Json *suite = json_object(arena);
  json_set_int(suite, "format", 1);
  json_set_string(suite, "summary", summary);
  if (!workspace_has(&kept, path)) return suite;
  suite = workspace_read_json(arena, &kept, path, error);
  if (!suite || str_equal(json_get_text(suite, "summary"), summary)) return suite;
  error_set(error, ERROR_BAD_INPUT, "%s exists, and was not imported", path);
  return HINT_NULL(error, "choose another name with --name");
}

static bool import(const Context *context, const Json *args, const char *benchmark, Json *result,
                   Error *error) {
  Arena *arena = context->arena;
  const char *name = json_get(args, "name") ? json_get_text(args, "name") : benchmark;
  const char *path = suite_path(arena, name);
  const char *summary = str_format(arena, "Problems from `kwb import %s`.", benchmark);
  const ImportOptions options = {benchmark, json_get_text(args, "path"),
                                 .pattern = json_get_text(args, "problems")};
  Imports imports;
  if (!name_check(name, error) || !open_suite(context, name, summary, error) ||
      !tool_import(context, args, options, &imports, result, error))
    return false;

  AUTO_CLOSE const int lock = workspace_lock(&context->lab->workspace, context->watch, error);
  Json *suite = lock < 0 ? NULL : open_suite(context, name, summary, error);
  if (!suite) return false;
  const Strings ops = json_texts(arena, json_get(result, "ops"));
  Json *rows = json_array(arena);
  JSON_EACH (row, json_get(suite, "rows")) {
    if (!strings_contain(ops, json_get_text(row, "op"))) json_push(rows, row);
  }
  Json *skipped = json_set_array(result, "skipped");
  EACH (imported, imports) {
    imported_add_rows(imported, rows);
    if (imported->op) continue;
    Json *entry = json_push_object(skipped);
    json_set_string(entry, "name", imported->problem);
    json_set_string(entry, "why", imported->why);
  }
  json_set_string(result, "suite", ops.count ? name : NULL);
  json_set_int(result, "rows", (int64_t)json_count(rows));
  json_set(suite, "rows", rows);
  return !ops.count || workspace_write(&context->lab->workspace, path,
                                       str_format(arena, "%s\n", json_pretty(arena, suite)), error);
}

static bool run_kernelbench(const Context *context, const Json *args, Json *result, Error *error) {
  return import(context, args, "kernelbench", result, error);
}

static bool run_sol(const Context *context, const Json *args, Json *result, Error *error) {
  return import(context, args, "sol", result, error);
}

static bool run_gpumode(const Context *context, const Json *args, Json *result, Error *error) {
  return import(context, args, "gpumode", result, error);
}

static void view_reasons(Screen *screen, const char *word, const Json *entries) {
  for (size_t i = 0; i < MIN_OF(json_count(entries), MOST_SHOWN); i++)
    screen_fields(screen, TONE_WARNING, word, json_at(entries, i), "{name}: {why}");
  if (json_count(entries) > MOST_SHOWN)
    screen_status(screen, TONE_WARNING, word, "%zu more, which --json lists",
                  json_count(entries) - MOST_SHOWN);
}

void view_imported(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Strings ops = json_texts(arena, json_get(result, "ops"));
  if (ops.count > MOST_SHOWN) {
    screen_status(screen, TONE_GOOD, "Defined", "%zu ops, which `kwb list ops` names", ops.count);
  } else if (ops.count) {
    screen_status(screen, TONE_GOOD, "Defined", "%s", str_join(arena, ops, "\n"));
  }
  if (!isnan(json_get_number(result, "error_share"))) {
    screen_fields(screen, TONE_NOTE, "Tried", result,
                  "PyTorch's own results use at most {error_share:share} of the bound");
  }
  view_reasons(screen, "Untried", json_get(result, "untried"));
}

static void view(Screen *screen, const Json *result) {
  view_imported(screen, result);
  view_reasons(screen, "Skipped", json_get(result, "skipped"));
  if (!json_get_text(result, "suite")) return;
  screen_status(screen, TONE_NOTE, "Next", "`kwb show %s` gives a starter; `kwb bench %s` scores",
                json_text(json_first(json_get(result, "ops"))), json_get_text(result, "suite"));
}

static const Arg ARGS[] = {
    {"path", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL, "A problem, or a folder of them", NULL},
    {"problems", ARG_STRING, 0, "Only those that match this pattern, such as '1?_*'", NULL},
    {"name", ARG_STRING, 0, "The suite's name; default: the benchmark's", NULL},
    IMPORT_LIMIT_ARG,
    {0},
};

// clang-format off
static const Member REASON[] = {
    FIELD(name, MEMBER_TEXT, 0, "The problem"),
    FIELD(why, MEMBER_TEXT, 0, "The reason"),
    {0},
};

const Member IMPORTED_SHAPE[] = {
    FIELD(ops, MEMBER_ARRAY, 0, "The names of the ops that stand for the problems"),
    FIELD(error_share, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The largest error of PyTorch's own results, as a share of the bound"),
    FIELD(untried, MEMBER_ARRAY, MEMBER_OPTIONAL, "The ops that were too large to run on the CPU", .shape = REASON),
    {0},
};

static const Member RESULT[] = {
    FIELD(imported, MEMBER_GROUP, 0, .shape = IMPORTED_SHAPE),
    FIELD(skipped, MEMBER_ARRAY, 0, "The problems that became no op", .shape = REASON),
    FIELD(suite, MEMBER_TEXT, MEMBER_NULLABLE, "The suite that has their workloads"),
    FIELD(rows, MEMBER_INT, 0, "How many rows it now has"),
    {0},
};

#define IMPORTER(benchmark, text) {                                                  \
    .name = "import_" #benchmark, .summary = text, .args = ARGS, .result = RESULT,   \
    .effects = EFFECT_FILES | EFFECT_WRITES, .audience = FOR_PEOPLE,                 \
    .run = run_##benchmark, .view = view}

const Tool IMPORT_KERNELBENCH_TOOL = IMPORTER(kernelbench, "Make ops and a suite of KernelBench's problems");
const Tool IMPORT_SOL_TOOL = IMPORTER(sol, "Make ops and a suite of SOL-ExecBench's problems");
const Tool IMPORT_GPUMODE_TOOL = IMPORTER(gpumode, "Make ops and a suite of GPU MODE's problems");
// clang-format on
