#include "interop/suite_csv.h"

#include <ctype.h>
#include <string.h>

#include "base/csv_table.h"
#include "interop/cutlass.h"
#include "interop/sheet_number.h"

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Suite *suite;
  bool has_decimal_comma;
  Strings names;  // of the columns; none above the heading
  Error *error;
} SheetReader;

// "Head Size" names head_size.
static bool read_heading(Arena *arena, Strings cells, Strings *names, Error *error) {
  EACH (cell, cells) {
    char *name = str_copy(arena, *cell);
    for (char *c = name; *c; c++) *c = (char)(*c == ' ' ? '_' : tolower((unsigned char)*c));
    const bool is_number = *name && !name[strspn(name, "0123456789.,")];
    if (is_number || (*name && strings_contain(*names, name))) {
      error_set(error, ERROR_BAD_INPUT, "`%s` cannot head %s column", *cell,
                is_number ? "a" : "a second");
      return HINT(error, "start with a row that names each column once, such as m,n,k");
    }
    LIST_PUSH(arena, *names, name);
  }
  return true;
}

static const char *cell_under(const SheetReader *reader, Strings cells, const char *name) {
  const int column = strings_find(reader->names, name);
  return column >= 0 && (size_t)column < cells.count && *cells.items[column] ? cells.items[column]
                                                                             : NULL;
}

static bool is_for_cutlass(const SheetReader *reader, Strings cells) {
  return cell_under(reader, cells, "dtype_a");
}

static Strings param_names(Arena *arena, const Op *op) {
  Strings names = {0};
  EACH (param, op->params) LIST_PUSH(arena, names, param->name);
  return names;
}

// A heading that is nearly the name of a param with no column is taken for a slip, and not ignored.
static bool ignore_column(const SheetReader *reader, const Op *op, const char *name) {
  static const char *const LABELS[] = {"summary", "name", "model", "layer", "note", NULL};
  if (strings_contain(strings_of(LABELS), name)) return true;
  SCRATCH(scratch);
  const char *nearest = str_nearest(name, param_names(scratch, op));
  if (!nearest || strings_contain(reader->names, nearest)) {
    strings_add(reader->arena, &reader->suite->ignored_columns, name);
    return true;
  }
  error_set(reader->error, ERROR_BAD_INPUT, "`%s` has no param `%s`", op->name, name);
  return HINT(reader->error, "did you mean `%s`? If not, head the column `note`", nearest);
}

// pandas writes each row's number in a first column with no heading. A number further right is
// more likely the rest of one that has commas.
static bool check_unheaded(size_t column, const char *cell, Error *error) {
  if (column == 0 || !isdigit((unsigned char)*cell)) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` stands in a column with no heading", cell);
  return HINT(error, "name the column in the first row; quote a number that has commas");
}

// `param` is NULL for one of CUTLASS's keys that is no param of ours.
static const char *read_value(const SheetReader *reader, const Param *param, const char *cell) {
  if (!strcasecmp(cell, "true")) return "true";
  if (!strcasecmp(cell, "false")) return "false";
  if (param && param->type != PARAM_INT && param->type != PARAM_FLOAT) return cell;
  const NumberStyle style = {!param || param->type == PARAM_INT, reader->has_decimal_comma};
  return sheet_number(reader->arena, cell, style, reader->error);
}

static bool read_column(const SheetReader *reader, const Op *op, Strings cells, size_t column,
                        Json *params) {
  const char *name = column < reader->names.count ? reader->names.items[column] : "";
  const char *cell = column < cells.count ? cells.items[column] : "";
  if (!*name) return check_unheaded(column, cell, reader->error);
  if (str_equal(name, "op") || str_equal(name, "plan")) return true;
  const int index = params_find(op->params, name);
  if (index < 0 && !(is_for_cutlass(reader, cells) && cutlass_has_key(name)))
    return !*cell || ignore_column(reader, op, name);
  if (!*cell && strings_contain(reader->names, "op")) return true;
  if (!*cell) {
    error_set(reader->error, ERROR_BAD_INPUT, "`%s` is empty", name);
    return HINT(reader->error, "fill it in; only a sheet with an `op` column may leave params out");
  }
  const char *value = read_value(reader, index < 0 ? NULL : &op->params.items[index], cell);
  json_set_string(params, name, value);
  return value;
}

static bool read_problem(const SheetReader *reader, Strings cells) {
  Arena *arena = reader->arena;
  Error *error = reader->error;
  const char *named = cell_under(reader, cells, "op");
  const Op *op = suite_op(arena, reader->workspace, reader->suite, named ? named : "gemm", error);
  if (!op) return false;
  Json *row = json_object(arena);
  json_set_string(row, "op", op->name);
  const char *plan = cell_under(reader, cells, "plan");
  if (plan) json_set_string(row, "plan", plan);
  Json *params = json_set_object(row, "params");
  for (size_t column = 0; column < MAX_OF(cells.count, reader->names.count); column++) {
    if (!read_column(reader, op, cells, column, params)) return false;
  }
  if (!json_count(params) && !named && !plan) {
    error_set(error, ERROR_BAD_INPUT, "no column is a param of `%s`", op->name);
    return HINT(error, "add a column `op`, or head columns with some of: %s",
                str_join(arena, param_names(arena, op), ", "));
  }
  if (is_for_cutlass(reader, cells)) row = suite_row_from_cutlass(arena, params, error);
  return row && suite_add_row(arena, reader->workspace, row, reader->suite, error);
}

static bool is_total(const char *cell) {
  return !strcasecmp(cell, "total") || !strcasecmp(cell, "sum");
}

// Empty rows and totals; and above the heading, a title or Excel's "sep=;".
static bool is_decoration(Strings cells, bool above_heading) {
  Strings filled = {.items = NULL};
  EACH (cell, cells) {
    if (**cell && !filled.count++) filled.items = cell;
  }
  if (!filled.count) return true;
  return above_heading ? filled.count == 1 && !str_is_identifier(*filled.items)
                       : is_total(*filled.items);
}

bool suite_read_csv(Arena *arena, const Workspace *workspace, Bytes bytes, Suite *suite,
                    Error *error) {
  CsvTable sheet;
  if (!csv_table_parse(arena, bytes, &sheet, error)) return false;
  SheetReader reader = {arena, workspace, suite, sheet.separator == ';', {0}, error};
  EACH (cells, sheet.rows) {
    if (is_decoration(*cells, !reader.names.count)) continue;
    if (reader.names.count ? read_problem(&reader, *cells)
                           : read_heading(arena, *cells, &reader.names, error))
      continue;
    return FAIL_AT(error, "row %zu", (size_t)(cells - sheet.rows.items) + 1);
  }
  return true;
}
