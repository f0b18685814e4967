// kwb import flashinfer and kwb export flashinfer: a data set's workloads as a suite, and the
// results as its traces.
#include "interop/flashinfer.h"

#include <string.h>

#include "lab/leaderboard.h"
#include "plan/suite.h"
#include "tools/import_benchmark.h"
#include "workspace/names.h"
#include "workspace/output.h"

enum { MAX_TRACE_BYTES = 1 << 30, MOST_SKIPPED_SHOWN = 5 };
static const char SUITE_SUMMARY[] = "Workloads of FlashInfer Trace, from `kwb import flashinfer`.";

static bool read_data_set(const Context *context, const Json *args, TraceDefinitions *definitions,
                          Json *result, Error *error) {
  return flashinfer_read(context->arena, &context->lab->workspace, json_get_text(args, "folder"),
                         json_get_text(args, "definitions"), definitions,
                         json_set_object(result, "skipped"), error);
}

static bool refuse_empty(const Json *args, const Json *result, Error *error) {
  return flashinfer_refuse_empty(json_get_text(args, "folder"), json_get_text(args, "definitions"),
                                 json_get(result, "skipped"), error);
}

// Each definition becomes an op of its own. Its workloads go to that op unless a rule has given
// them to a shipped one. Without PyTorch, the rules still apply.
static bool add_live_ops(const Context *context, const Json *args, TraceDefinitions ruled,
                         Json *rows, Json *result, Error *error) {
  const ImportOptions options = {"flashinfer", json_get_text(args, "folder"),
                                 .pattern = json_get_text(args, "definitions")};
  Json *skipped = json_get(result, "skipped");
  Imports imports;
  if (!tool_import(context, args, options, &imports, result, error)) {
    const bool is_empty = !ruled.count && !json_count(skipped) && folder_exists(options.path);
    if (error->code == ERROR_NOT_FOUND || (error->code == ERROR_MISSING && is_empty)) return true;
    if (error->code != ERROR_MISSING || !ruled.count) return false;
    json_set_format(result, "warning", "no definition became an op of its own: %s; %s",
                    error->message, error->hint);
    return true;
  }
  EACH (imported, imports) {
    bool has_rule = false;
    EACH (definition, ruled) has_rule |= str_equal(definition->name, imported->problem);
    if (has_rule) continue;
    if (!imported->op) json_set_string(skipped, imported->problem, imported->why);
    if (imported->op) json_remove(skipped, imported->problem);
    imported_add_rows(imported, rows);
    json_set_int(result, "workloads", json_get_int(result, "workloads", 0) + imported->workloads);
  }
  return true;
}

static bool check_replaceable(const Context *context, const char *name, Error *error) {
  const Workspace kept = suite_layers_to_keep(&context->lab->workspace, name);
  const char *path = suite_path(context->arena, name);
  if (!workspace_has(&kept, path)) return true;
  const char *text = workspace_read(context->arena, &kept, path, error);
  if (!text || strstr(text, SUITE_SUMMARY)) return text;
  error_set(error, ERROR_BAD_INPUT, "%s exists, and was not imported", path);
  return HINT(error, "choose another name with --name");
}

// Workloads that differ only in their data are one row.
static bool run_import(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  const char *name = json_get(args, "name") ? json_get_text(args, "name") : "flashinfer";
  const char *path = suite_path(arena, name);
  TraceDefinitions definitions;
  if (!name_check(name, error) || !check_replaceable(context, name, error) ||
      !read_data_set(context, args, &definitions, result, error))
    return false;
  Json *suite = json_object(arena);
  json_set_int(suite, "format", 1);
  json_set_string(suite, "summary", SUITE_SUMMARY);
  Json *rows = json_set_array(suite, "rows");
  Strings seen = {0};
  int64_t workloads = 0;
  EACH (definition, definitions) {
    workloads += (int64_t)definition->workloads.count;
    EACH (workload, definition->workloads) {
      Json *row = json_object(arena);
      json_set_string(row, "op", definition->op->name);
      json_set(row, "params", workload->params);
      const char *problem = json_print(arena, row);
      if (!strings_add(arena, &seen, problem)) continue;
      json_set_string(json_push(rows, row), "summary", definition->name);
    }
  }
  json_set_string(result, "suite", name);
  json_set_int(result, "workloads", workloads);
  if (!add_live_ops(context, args, definitions, rows, result, error)) return false;
  if (!definitions.count && !json_count(json_get(result, "ops")))
    return refuse_empty(args, result, error);
  json_set_int(result, "rows", (int64_t)json_count(rows));
  return workspace_write(&context->lab->workspace, path,
                         str_format(arena, "%s\n", json_pretty(arena, suite)), error);
}

typedef struct {
  Study study;
  const TraceDefinition *definition;
  Text traces;  // the file's, with those that are added
  Strings hardware;
  Json *counts;
} Export;

static void count(Json *counts, const char *key) {
  json_set_int(counts, key, json_get_int(counts, key, 0) + 1);
}

// A trace for each device, from the first on its leaderboard with a cold L2.
static bool add_traces(Export *export, Ledger *ledger, const Workload *workload, Error *error) {
  Arena *arena = export->study.arena;
  const BoardFilter filter = {
      .op = ledger->op->name, .cache = "cold", .params = workload->params, .ranked = true};
  Boards boards;
  if (!boards_find(export->study.lab->store, arena, filter, &boards, error)) return false;
  bool timed = false;
  EACH (board, boards) {
    Outcomes entries = {0};
    leaderboard_add(ledger, board, NULL, 1, &entries);
    if (!entries.count || entries.items->changes) continue;
    const char *device = board->device;
    const char *line = json_print(
        arena, flashinfer_trace(arena, export->definition, workload, entries.items->run));
    const bool is_new = !strstr(export->traces.data, line);
    if (is_new) text_printf(&export->traces, "%s\n", line);
    count(export->counts, is_new ? "traces" : "already_there");
    strings_add(arena, &export->hardware, device);
    timed = true;
  }
  if (!timed) count(export->counts, "untimed");
  return ledger->ok;
}

// Traces are added to the definition's file, as FlashInfer's own tools add theirs.
static bool export_definition(Export *export, const char *folder, Error *error) {
  Arena *arena = export->study.arena;
  const TraceDefinition *definition = export->definition;
  const char *path =
      str_format(arena, "%s/traces/%s/%s.jsonl", folder, definition->op_type, definition->name);
  Bytes earlier = {"", 0};
  Ledger ledger = ledger_open(&export->study, definition->op, error);
  if (file_exists(path) && !file_read(arena, path, MAX_TRACE_BYTES, &earlier, error)) return false;
  text_append_bytes(&export->traces, earlier.data, earlier.size);
  if (earlier.size && earlier.data[earlier.size - 1] != '\n') text_append(&export->traces, "\n");
  EACH (workload, definition->workloads) {
    if (!add_traces(export, &ledger, workload, error)) return false;
  }
  if (!export->hardware.count) return true;
  const Json *solution =
      flashinfer_solution(arena, definition, json_strings(arena, export->hardware));
  const char *text = str_format(arena, "%s\n", json_pretty(arena, solution));
  const char *solution_path =
      str_format(arena, "%s/solutions/%s/%s/%s.json", folder, definition->op_type, definition->name,
                 json_get_text(solution, "name"));
  const Workspace *workspace = &export->study.workspace;
  const Bytes traces = {export->traces.data, export->traces.length};
  return output_save(workspace, solution_path, str_bytes(text), export->study.watch, error) &&
         output_save(workspace, path, traces, export->study.watch, error);
}

static bool run_export(const Context *context, const Json *args, Json *result, Error *error) {
  TraceDefinitions definitions = {0};
  json_set(result, "folder", json_get(args, "folder"));
  json_set_int(result, "traces", 0);
  json_set_int(result, "already_there", 0);
  json_set_int(result, "untimed", 0);
  bool ok = read_data_set(context, args, &definitions, result, error) &&
            (definitions.count || refuse_empty(args, result, error));
  for (size_t i = 0; ok && i < definitions.count; i++) {
    SCRATCH(arena);
    Export export = {.definition = &definitions.items[i], text_open(arena), .counts = result};
    ok = study_open_for_reading(context->lab, arena, context->watch, &export.study, error) &&
         export_definition(&export, json_get_text(args, "folder"), error);
  }
  return ok;
}

static void view_skipped(Screen *screen, const Json *result) {
  const Json *skipped = json_get(result, "skipped");
  size_t shown = 0;
  for (const Json *one = json_first(skipped); one && shown < MOST_SKIPPED_SHOWN;
       one = json_next(one), shown++)
    screen_status(screen, TONE_WARNING, "Skipped", "%s: %s", json_key(one), json_text(one));
  if (shown < json_count(skipped))
    screen_status(screen, TONE_WARNING, "Skipped", "%zu more, which --json lists",
                  json_count(skipped) - shown);
}

static void view_import(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Imported", result,
                "{workloads} workloads as {rows} rows; `kwb bench {suite}` times them");
  view_imported(screen, result);
  screen_texts(screen, TONE_WARNING, "Warning", json_get(result, "warning"));
  view_skipped(screen, result);
}

static void view_export(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Exported", result,
                "{traces} traces to {folder}; {already_there} were there already");
  if (json_get_int(result, "untimed", 0)) {
    screen_fields(screen, TONE_WARNING, "Untimed", result,
                  "{untimed} workloads; `kwb bench` on a GPU times the imported suite");
  }
  view_skipped(screen, result);
}

// clang-format off
#define FOLDER_ARG {"folder", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL, "A data set, with definitions/ and workloads/", NULL}
#define DEFINITIONS_ARG {"definitions", ARG_STRING, 0, "Only those that match this pattern, such as 'gemm_*'", NULL}
// clang-format on

static const Arg IMPORT_ARGS[] = {FOLDER_ARG,
                                  DEFINITIONS_ARG,
                                  {"name", ARG_STRING, 0, "The suite's name (flashinfer)", NULL},
                                  IMPORT_LIMIT_ARG,
                                  {0}};

// clang-format off
static const Member IMPORT_RESULT[] = {
    FIELD(suite, MEMBER_TEXT, 0, "The name of the suite that was written"),
    FIELD(workloads, MEMBER_INT, 0, "How many workloads were read"),
    FIELD(rows, MEMBER_INT, 0, "How many different rows they gave"),
    FIELD(imported, MEMBER_GROUP, 0, .shape = IMPORTED_SHAPE),
    FIELD(warning, MEMBER_TEXT, MEMBER_OPTIONAL, "Given if PyTorch is missing, so that only the rules applied"),
    FIELD(skipped, MEMBER_OBJECT, 0, "For each definition that was left out, why"),
    {0},
};

static const Member EXPORT_RESULT[] = {
    FIELD(folder, MEMBER_TEXT, 0, "The data set"),
    FIELD(traces, MEMBER_INT, 0, "How many traces were added"),
    FIELD(already_there, MEMBER_INT, 0, "How many it had already"),
    FIELD(untimed, MEMBER_INT, 0, "How many workloads have no stored time"),
    FIELD(skipped, MEMBER_OBJECT, 0, "For each definition that was left out, why"),
    {0},
};
// clang-format on

const Tool IMPORT_FLASHINFER_TOOL = {
    .name = "import_flashinfer",
    .summary = "Make ops and a suite of a FlashInfer Trace data set",
    .args = IMPORT_ARGS,
    .result = IMPORT_RESULT,
    .effects = EFFECT_FILES | EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run_import,
    .view = view_import,
};

static const Arg EXPORT_ARGS[] = {FOLDER_ARG, DEFINITIONS_ARG, {0}};

const Tool EXPORT_FLASHINFER_TOOL = {
    .name = "export_flashinfer",
    .summary = "Add the best stored times to a FlashInfer Trace data set",
    .args = EXPORT_ARGS,
    .result = EXPORT_RESULT,
    .effects = EFFECT_FILES,
    .audience = FOR_PEOPLE,
    .run = run_export,
    .view = view_export,
};
