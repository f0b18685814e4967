#include "plan/suite.h"

#include "base/schema.h"
#include "workspace/reserved.h"

static const Key SUITE_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"name", IS_STRING},
    {"summary", IS_STRING},
    {"rows", IS_ARRAY | IS_REQUIRED},
    {"ignored_columns", IS_ARRAY},  // of a sheet that was sent to another machine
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
  return strings_stems(arena, workspace_list(arena, workspace, "plans/suites"), ".json");
}

const char *suite_path(Arena *arena, const char *name) {
  return str_format(arena, "plans/suites/%s.json", name);
}

Workspace suite_layers_to_keep(const Workspace *workspace, const char *name) {
  return suite_is_reserved(name) ? *workspace : workspace_own(workspace);
}

const Json *suite_json(Arena *arena, const Workspace *workspace, const char *name, Error *error) {
  const Strings names = suite_names(arena, workspace);
  const char *path = suite_path(arena, name);
  if (strings_contain(names, name)) return workspace_read_json(arena, workspace, path, error);
  error_set(error, ERROR_NOT_FOUND, "there is no suite `%s`", name);
  error_suggest(error, name, names);
  return NULL;
}

const Op *suite_op(Arena *arena, const Workspace *workspace, const Suite *suite, const char *name,
                   Error *error) {
  EACH (earlier, suite->rows) {
    if (str_equal(earlier->op->name, name)) return earlier->op;
  }
  return op_load(arena, workspace, name, error);
}

bool suite_add_row(Arena *arena, const Workspace *workspace, const Json *json, Suite *suite,
                   Error *error) {
  if (!schema_check(json, ROW_KEYS, error)) return false;
  SuiteRow row = {.plan = json_get_text(json, "plan")};
  row.op = suite_op(arena, workspace, suite, json_get_text(json, "op"), error);
  if (!row.op) return FAIL_AT(error, "%s", json_place(json));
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

bool suite_read_rows(Arena *arena, const Workspace *workspace, Suite *suite, Error *error) {
  const Json *json = suite->json;
  if (!schema_format(json, 1, error) || !schema_check(json, SUITE_KEYS, error)) return false;
  if (json_get_text(json, "name")) suite->name = json_get_text(json, "name");
  JSON_EACH (row, json_get(json, "rows")) {
    if (!suite_add_row(arena, workspace, row, suite, error)) return false;
  }
  return schema_strings(json_get(json, "ignored_columns"), &suite->ignored_columns, error);
}

void suite_note_ignored(const Suite *suite, Json *object) {
  if (suite->ignored_columns.count)
    json_set(object, "ignored_columns", json_strings(json_arena(object), suite->ignored_columns));
}
