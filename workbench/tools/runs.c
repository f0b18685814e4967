// kwb export runs and kwb import runs: moving results between stores.
// The file is JSON Lines: a heading, then one record to a line, as {"runs": {...}} and the like.
#include <stdio.h>
#include <string.h>

#include "base/schema.h"
#include "tools/tool.h"
#include "workspace/output.h"

// Notes belong to one workspace, and do not go along.
enum { RUNS_FORMAT = 1, MOVED_TABLES = TABLE_NOTES };

static bool write_line(Output *output, const char *line, Error *error) {
  return output_write(output, line, strlen(line), error);
}

static bool write_record(void *output, Table table, const Json *record, Error *error) {
  return write_line(output, record_line(table, record), error);
}

static bool write_store(Store *store, Output *output, Json *heading, Error *error) {
  for (int table = MOVED_TABLES - 1; table >= 0; table--) {
    int64_t count = 0;
    if (!records_count(store, (Table)table, &count, error)) return false;
    json_set_int(heading, table_name((Table)table), count);
  }
  Arena *arena = json_arena(heading);
  bool ok = write_line(output, str_format(arena, "%s\n", json_print(arena, heading)), error);
  for (int table = MOVED_TABLES - 1; table >= 0; table--)
    ok = ok && records_each(store, (Table)table, write_record, output, error);
  return ok;
}

static bool run_export(const Context *context, const Json *args, Json *result, Error *error) {
  Store *store = context->lab->store;
  Json *heading = json_object(context->arena);
  json_set_int(heading, "format", RUNS_FORMAT);
  Output *output =
      output_open(&context->lab->workspace, json_get_text(args, "file"), context->watch, error);
  const bool ok = output && store_begin_reading(store, error) &&
                  store_end(store, write_store(store, output, heading, error), error);
  json_set(result, "file", json_get(args, "file"));
  json_merge(result, heading);
  return output_close(output, ok, error);
}

// A file is read a line at a time, so it may be of any size.
typedef struct {
  const Context *context;
  const char *path;
  FILE *file;
  char *line;  // room for JSON_MAX_BYTES and the line's end
  size_t number;
  int64_t seen[TABLE_COUNT], added[TABLE_COUNT];
} Import;

// The length of the next line, or -1 at the file's end. One that is too long is cut, and the parser
// then refuses it.
static long read_line(Import *import) {
  long length = 0;
  int c = 0;
  while (length <= JSON_MAX_BYTES && (c = getc_unlocked(import->file)) != EOF && c != '\n')
    import->line[length++] = (char)c;
  import->line[length] = '\0';
  import->number++;
  return length || c != EOF ? length : -1;
}

static bool import_record(Import *import, size_t length, Error *error) {
  SCRATCH(scratch);
  const Json *line = json_parse(scratch, import->line, length, NULL, error);
  const Json *record = json_count(line) == 1 && !json_get(line, "notes") ? json_first(line) : NULL;
  Table table;
  const bool ok =
      line && table_of_member(record, &table, error) &&
      records_add(import->context->lab->store, table, record, &import->added[table], error);
  if (ok) import->seen[table]++;
  if (!ok && error->code == ERROR_BAD_INPUT)
    error_place(error, "%s:%zu", import->path, import->number);
  return ok;
}

static bool import_records(Import *import, const Json *heading, Json *result, Error *error) {
  for (long length; (length = read_line(import)) >= 0;) {
    const bool is_empty = strspn(import->line, " \t\r") == (size_t)length;
    if (!watch_continue(import->context->watch, error) ||
        (!is_empty && !import_record(import, (size_t)length, error)))
      return false;
  }
  if (ferror(import->file)) return FAIL_ERRNO(error, "read", import->path);
  for (int table = 0; table < MOVED_TABLES; table++) {
    const char *name = table_name((Table)table);
    json_set_int(result, name, import->added[table]);
    if (import->seen[table] >= json_get_int(heading, name, 0)) continue;
    error_set(error, ERROR_BAD_INPUT, "%s is cut short: it has %lld of its %lld %s", import->path,
              (long long)import->seen[table], (long long)json_get_int(heading, name, 0), name);
    return HINT(error, "copy the file again");
  }
  json_set_int(result, "already_there", import->seen[TABLE_RUNS] - import->added[TABLE_RUNS]);
  return true;
}

static bool import_file(Import *import, Json *result, Error *error) {
  Store *store = import->context->lab->store;
  const long length = read_line(import);
  if (ferror(import->file)) return FAIL_ERRNO(error, "read", import->path);
  const Json *heading = json_parse(import->context->arena, import->line, (size_t)MAX_OF(length, 0),
                                   import->path, error);
  if (!heading || !schema_format(heading, RUNS_FORMAT, error)) return false;
  if (!json_is_int(json_get(heading, "runs"))) {
    error_set(error, ERROR_BAD_INPUT, "%s does not start as a file of runs does", import->path);
    return HINT(error, "import a file that `kwb export runs` wrote");
  }
  json_set_string(result, "file", import->path);
  return store_begin(store, error) &&
         store_end(store, import_records(import, heading, result, error), error);
}

static bool run_import(const Context *context, const Json *args, Json *result, Error *error) {
  const char *path = json_get_text(args, "file");
  Import import = {context, path, fopen(path, "re"),
                   .line = NEW_ARRAY(context->arena, char, JSON_MAX_BYTES + 2)};
  if (!import.file) return FAIL_ERRNO(error, "read", path);
  const bool ok = import_file(&import, result, error);
  fclose(import.file);
  return ok;
}

static void view_export(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Exported", result, "{runs} runs of {plans} plans to {file}");
}

static void view_import(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Imported", result,
                "{runs} runs from {file}; {already_there} were there already");
}

static const Arg ARGS[] = {
    {"file", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL, "A file of runs", NULL}, {0}};

static const Arg EXPORT_ARGS[] = {{"file", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL | ARG_OUTPUT,
                                   "The file to write, or - for standard output", NULL},
                                  {0}};

// clang-format off
static const Member EXPORT_RESULT[] = {
    FIELD(file, MEMBER_TEXT, 0, "The file"),
    FIELD(format, MEMBER_INT, 0, "The number of its format"),
    FIELD(runs, MEMBER_INT, 0, "How many runs it holds"),
    FIELD(plans, MEMBER_INT, 0, "How many versions of plans"),
    FIELD(sources, MEMBER_INT, 0, "How many source files"),
    {0},
};

static const Member IMPORT_RESULT[] = {
    FIELD(file, MEMBER_TEXT, 0, "The file"),
    FIELD(runs, MEMBER_INT, 0, "How many runs were added"),
    FIELD(plans, MEMBER_INT, 0, "How many versions of plans"),
    FIELD(sources, MEMBER_INT, 0, "How many source files"),
    FIELD(already_there, MEMBER_INT, 0, "How many of its runs the store had already"),
    {0},
};
// clang-format on

const Tool EXPORT_RUNS_TOOL = {
    .name = "export_runs",
    .summary = "Write all runs, with their plans and sources, to a file",
    .args = EXPORT_ARGS,
    .result = EXPORT_RESULT,
    .effects = EFFECT_FILES,
    .audience = FOR_PEOPLE,
    .run = run_export,
    .view = view_export,
};

const Tool IMPORT_RUNS_TOOL = {
    .name = "import_runs",
    .summary = "Add the runs in a file to the store",
    .args = ARGS,
    .result = IMPORT_RESULT,
    .effects = EFFECT_FILES | EFFECT_WRITES,
    .audience = FOR_PEOPLE,
    .run = run_import,
    .view = view_import,
};
