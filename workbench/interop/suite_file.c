#include "interop/suite_file.h"

#include <string.h>

#include "interop/cutlass.h"
#include "interop/suite_csv.h"

static bool is_csv(const char *path) {
  const char *ending = strrchr(path, '.');
  return ending && (!strcasecmp(ending, ".csv") || !strcasecmp(ending, ".tsv"));
}

static bool read_csv(Arena *arena, const Workspace *workspace, const char *path, Suite *suite,
                     Error *error) {
  Bytes bytes;
  if (!file_read(arena, path, WORKSPACE_MAX_FILE_BYTES, &bytes, error)) return false;
  return suite_read_csv(arena, workspace, bytes, suite, error) || FAIL_AT(error, "%s", path);
}

static bool read_cutlass(Arena *arena, const Workspace *workspace, Suite *suite, Error *error) {
  JSON_EACH (problem, suite->json) {
    const Json *row = suite_row_from_cutlass(arena, problem, error);
    if (!row) return false;
    if (suite_add_row(arena, workspace, row, suite, error)) continue;
    return FAIL_AT(error, "%s", json_place(problem));
  }
  return true;
}

static bool read_json(Arena *arena, const Workspace *workspace, bool allow_file, Suite *suite,
                      Error *error) {
  const char *name = suite->name;
  const bool is_file = allow_file && (file_exists(name) || strpbrk(name, "./")) &&
                       !strings_contain(suite_names(arena, workspace), name);
  suite->json = is_file ? json_load(arena, name, error) : suite_json(arena, workspace, name, error);
  if (json_kind(suite->json) == JSON_ARRAY) return read_cutlass(arena, workspace, suite, error);
  return suite->json && suite_read_rows(arena, workspace, suite, error);
}

const Suite *suite_load(Arena *arena, const Workspace *workspace, const char *name, bool allow_file,
                        Error *error) {
  Suite *suite = NEW(arena, Suite);
  suite->name = name;
  const bool ok = allow_file && is_csv(name)
                      ? read_csv(arena, workspace, name, suite, error)
                      : read_json(arena, workspace, allow_file, suite, error);
  if (!ok) return NULL;
  if (suite->rows.count) return suite;
  error_set(error, ERROR_BAD_INPUT, "the suite `%s` has no problem in it", name);
  return HINT_NULL(error, "add a row; a CSV file starts with a heading, such as m,n,k");
}
