#include "plan/suite.h"

#include <string.h>

#include "base/schema.h"
#include "plan/suite_import.h"

static const Key SUITE_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"name", IS_STRING},
    {"summary", IS_STRING},
    {"rows", IS_ARRAY | IS_REQUIRED},
    {0},
};

static const Key ROW_KEYS[] = {
    {"op", IS_STRING | IS_REQUIRED},
    {"plan", IS_STRING},
    {"params", IS_OBJECT},
    {"summary", IS_STRING},
    {0},
};

Strings suite_names(Arena *arena, const Workspace *workspace) {
  const Strings files = workspace_list(arena, workspace, "plans/suites");
  Strings names = {0};
  EACH (file, files) {
    if (str_ends(*file, ".json"))
      LIST_PUSH(arena, names, arena_copy(arena, *file, strlen(*file) - strlen(".json")));
  }
  return names;
}

static bool is_csv(const char *path) {
  const char *ending = strrchr(path, '.');
  return ending && (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv"));
}

static const Json *read_suite(Arena *arena, const Workspace *workspace, const char *name,
                              bool allow_file, Error *error) {
  const Strings names = suite_names(arena, workspace);
  if (strings_contain(names, name)) {
    const char *path = str_format(arena, "plans/suites/%s.json", name);
    const char *text = workspace_read(arena, workspace, path, error);
    return text ? json_parse(arena, text, strlen(text), path, error) : NULL;
  }
  if (allow_file && (file_exists(name) || strpbrk(name, "./")))
    return json_load(arena, name, error);
  error_set(error, ERROR_NOT_FOUND, "there is no suite `%s`", name);
  error_suggest(error, name, names);
  return NULL;
}

static bool read_row(Arena *arena, const Workspace *workspace, const Json *json, Suite *suite,
                     Error *error) {
  if (!schema_check(json, ROW_KEYS, error)) return false;
  SuiteRow row = {.plan = json_get_text(json, "plan")};
  EACH (earlier, suite->rows) {
    if (str_equal(earlier->op->name, json_get_text(json, "op"))) row.op = earlier->op;
  }
  if (!row.op) row.op = op_load(arena, workspace, json_get_text(json, "op"), error);
  if (!row.op) {
    error_place(error, "%s", json_place(json));
    return false;
  }
  const Strings plans = row.plan ? op_plans(arena, workspace, row.op->name) : (Strings){0};
  if (row.plan && !strings_contain(plans, row.plan)) {
    schema_error(error, json, "the op `%s` has no plan `%s`", row.op->name, row.plan);
    return error_suggest(error, row.plan, plans);
  }
  row.params = params_default(row.op->params);
  if (!params_read(arena, row.op->params, json_get(json, "params"), &row.params, error))
    return false;
  LIST_PUSH(arena, suite->rows, row);
  return true;
}

static bool read_csv(Arena *arena, const Workspace *workspace, const char *path, Suite *suite,
                     Error *error) {
  Bytes bytes;
  if (!file_read(arena, path, WORKSPACE_MAX_FILE_BYTES, &bytes, error)) return false;
  const Json *rows = suite_rows_from_csv(arena, bytes, error);
  bool ok = rows;
  int number = 0;
  JSON_EACH (row, rows) {
    number++;
    if (json_kind(row) == JSON_NULL) continue;
    ok = read_row(arena, workspace, json_clone(arena, row), suite, error);
    if (!ok) error_place(error, "row %d", number);
    if (!ok) break;
  }
  if (!ok) error_place(error, "%s", path);
  return ok;
}

static bool read_cutlass(Arena *arena, const Workspace *workspace, Suite *suite, Error *error) {
  JSON_EACH (problem, suite->json) {
    const Json *row = suite_row_from_cutlass(arena, problem, error);
    if (!row) return false;
    if (read_row(arena, workspace, row, suite, error)) continue;
    error_place(error, "%s", json_place(problem));
    return false;
  }
  return true;
}

static bool read_json(Arena *arena, const Workspace *workspace, Suite *suite, Error *error) {
  const Json *json = suite->json;
  if (json_kind(json) == JSON_ARRAY) return read_cutlass(arena, workspace, suite, error);
  if (!schema_format(json, 1, error) || !schema_check(json, SUITE_KEYS, error)) return false;
  if (json_get_text(json, "name")) suite->name = json_get_text(json, "name");
  JSON_EACH (row, json_get(json, "rows")) {
    if (!read_row(arena, workspace, row, suite, error)) return false;
  }
  return true;
}

const Suite *suite_load(Arena *arena, const Workspace *workspace, const char *name, bool allow_file,
                        Error *error) {
  Suite *suite = NEW(arena, Suite);
  suite->name = name;
  if (allow_file && is_csv(name)) {
    if (!read_csv(arena, workspace, name, suite, error)) return NULL;
  } else {
    suite->json = read_suite(arena, workspace, name, allow_file, error);
    if (!suite->json || !read_json(arena, workspace, suite, error)) return NULL;
  }
  if (suite->rows.count) return suite;
  error_set(error, ERROR_BAD_INPUT, "the suite `%s` has no problem in it", name);
  error_hint(error, "add a row; a CSV file starts with a heading, such as m,n,k");
  return NULL;
}
