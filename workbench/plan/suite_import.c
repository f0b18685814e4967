#include "plan/suite_import.h"

#include <ctype.h>
#include <string.h>

#include "base/csv_table.h"
#include "base/dtype.h"
#include "base/schema.h"

static const Key CUTLASS_KEYS[] = {
    {"m", IS_EXPRESSION | IS_REQUIRED},
    {"n", IS_EXPRESSION | IS_REQUIRED},
    {"k", IS_EXPRESSION | IS_REQUIRED},
    {"layout", IS_STRING | IS_REQUIRED},
    {"dtype_a", IS_STRING | IS_REQUIRED},
    {"dtype_b", IS_STRING | IS_REQUIRED},
    {"dtype_d", IS_STRING | IS_REQUIRED},
    {"dtype_c", IS_STRING},
    {"dtype_acc", IS_STRING},
    {"operation", IS_STRING},
    {"batch_count", IS_EXPRESSION},
    {"alpha", IS_EXPRESSION},
    {"beta", IS_EXPRESSION},
    {"use_fast_acc", IS_EXPRESSION},
    {"alignment_a", IS_EXPRESSION},
    {"alignment_b", IS_EXPRESSION},
    {0},
};

typedef struct {
  const Json *json;
  bool row_major[3];  // a as m by k, b as k by n, and d
  Dtype a, b, c, d;
  int64_t batch;
  double alpha, beta;
} CutlassProblem;

static bool read_dtype(const Json *problem, const char *key, Dtype *dtype, Error *error) {
  const Json *json = json_get(problem, key);
  if (!json || dtype_parse(json_text(json), dtype)) return true;
  schema_error(error, json, "no op takes the dtype `%s`", json_text(json));
  return HINT(error, "gemm takes bf16 and f16, and gemm_fp8 takes e4m3 and e5m2");
}

static bool read_layout(const Json *json, bool row_major[3], Error *error) {
  const char *letters = json_text(json);
  if (strlen(letters) != 3 || strspn(letters, "tnTN") != 3) {
    schema_error(error, json, "`%s` is no layout", letters);
    return HINT(error, "write t (row-major) or n (column-major) for each of A, B and D, as in tnt");
  }
  for (int i = 0; i < 3; i++) row_major[i] = tolower((unsigned char)letters[i]) == 't';
  return true;
}

static bool read_problem(const Json *json, CutlassProblem *problem, Error *error) {
  static const char *const OPERATIONS[] = {"gemm", NULL};
  static const char *const ACCUMULATORS[] = {"f32", "f16", NULL};  // f32 serves for both
  *problem = (CutlassProblem){json, .batch = 1, .alpha = 1};
  const Json *batch = json_get(json, "batch_count");
  const Json *alpha = json_get(json, "alpha");
  const Json *beta = json_get(json, "beta");
  int choice = 0;
  return schema_check(json, CUTLASS_KEYS, error) &&
         schema_choice(json_get(json, "operation"), OPERATIONS, &choice, error) &&
         read_layout(json_get(json, "layout"), problem->row_major, error) &&
         read_dtype(json, "dtype_a", &problem->a, error) &&
         read_dtype(json, "dtype_b", &problem->b, error) &&
         read_dtype(json, "dtype_d", &problem->d, error) &&
         read_dtype(json, json_get(json, "dtype_c") ? "dtype_c" : "dtype_d", &problem->c, error) &&
         schema_choice(json_get(json, "dtype_acc"), ACCUMULATORS, &choice, error) &&
         (!batch || schema_int(batch, &problem->batch, error)) &&
         (!alpha || schema_number(alpha, &problem->alpha, error)) &&
         (!beta || schema_number(beta, &problem->beta, error));
}

// The tensor scales stand in for alpha. A column-major d is the row-major product of b and a.
static bool describe_fp8(const CutlassProblem *problem, Json *params, Error *error) {
  if (!problem->row_major[0] || problem->row_major[1] || problem->batch != 1 ||
      problem->beta != 0) {
    schema_error(error, problem->json, "gemm_fp8 has no batches and no beta, and k is contiguous");
    return HINT(error, "use the layout tnt or tnn, or remove this problem");
  }
  json_set_string(params, "out_dtype", dtype_name(problem->d));
  if (problem->row_major[2]) return true;
  json_set(params, "m", json_get(problem->json, "n"));
  json_set(params, "n", json_get(problem->json, "m"));
  return true;
}

static void describe_gemm(const CutlassProblem *problem, Json *params) {
  json_set_int(params, "batch", problem->batch);
  json_set_string(params, "a_layout", problem->row_major[0] ? "mk" : "km");
  json_set_string(params, "b_layout", problem->row_major[1] ? "kn" : "nk");
  json_set_string(params, "d_layout", problem->row_major[2] ? "mn" : "nm");
  json_set_number(params, "alpha", problem->alpha);
  json_set_number(params, "beta", problem->beta);
}

Json *suite_row_from_cutlass(Arena *arena, const Json *json, Error *error) {
  CutlassProblem problem;
  if (!read_problem(json, &problem, error)) return NULL;
  const bool fp8 = problem.a == DTYPE_E4M3 || problem.a == DTYPE_E5M2;
  if (problem.b != problem.a || (!fp8 && problem.d != problem.a) ||
      (problem.beta != 0 && problem.c != problem.d)) {
    schema_error(error, json, "no op takes this mixture of dtypes");
    error_hint(error, "give A, B, C and D one dtype; only with 8-bit A and B does D differ");
    return NULL;
  }
  Json *row = json_object(arena);
  json_set_string(row, "op", fp8 ? "gemm_fp8" : "gemm");
  Json *params = json_set_object(row, "params");
  static const char *const SIZES[] = {"m", "n", "k"};
  for (size_t i = 0; i < COUNT_OF(SIZES); i++) json_set(params, SIZES[i], json_get(json, SIZES[i]));
  json_set_string(params, "dtype", dtype_name(problem.a));
  if (!fp8) describe_gemm(&problem, params);
  return !fp8 || describe_fp8(&problem, params, error) ? row : NULL;
}

// "Head Size" names head_size.
static bool read_heading(Arena *arena, Strings cells, Strings *names, Error *error) {
  EACH (cell, cells) {
    char *name = str_copy(arena, *cell);
    for (char *c = name; *c; c++) *c = (char)(*c == ' ' ? '_' : tolower((unsigned char)*c));
    if (isdigit((unsigned char)*name) || (*name && strings_contain(*names, name))) {
      error_set(error, ERROR_BAD_INPUT, "`%s` cannot head %s column", *cell,
                isdigit((unsigned char)*name) ? "a" : "a second");
      return HINT(error, "start with a row that names each column once, such as m,n,k");
    }
    LIST_PUSH(arena, *names, name);
  }
  return true;
}

// A spreadsheet may save 4096 as "4,096", and a boolean as TRUE.
static const char *plain_cell(Arena *arena, const char *cell) {
  if (!strcasecmp(cell, "true")) return "true";
  if (!strcasecmp(cell, "false")) return "false";
  const Strings groups = str_split(arena, cell, ',');
  EACH (group, groups) {
    const size_t digits = strspn(*group, "0123456789");
    const bool leads = group == groups.items;
    if ((*group)[digits] || (leads ? digits < 1 || digits > 3 || **group == '0' : digits != 3))
      return cell;
  }
  return str_join(arena, groups, "");
}

static Json *read_cells(Arena *arena, Strings names, Strings cells, Error *error) {
  static const char *const LABELS[] = {"summary", "name", "model", "layer", "note", NULL};
  Json *row = json_object(arena);
  json_set_string(row, "op", "gemm");
  Json *params = json_set_object(row, "params");
  for (size_t i = 0; i < MAX_OF(cells.count, names.count); i++) {
    const char *name = i < names.count ? names.items[i] : "";
    const char *cell = i < cells.count ? cells.items[i] : "";
    if (!*cell && (!*name || str_equal(name, "plan"))) continue;
    if (strings_contain(strings_of(LABELS), name)) continue;
    if (!*name) {
      error_set(error, ERROR_BAD_INPUT, "`%s` stands in a column with no heading", cell);
      error_hint(error, "name the column in the first row; quote a number that has commas");
      return NULL;
    }
    if (!*cell && !strings_contain(names, "op")) {
      error_set(error, ERROR_BAD_INPUT, "`%s` is empty", name);
      error_hint(error, "fill it in; only a sheet with an `op` column may leave params out");
      return NULL;
    }
    if (strlen(name) == 1 && strlen(cell) <= 7 && str_ends(cell, ".000")) {
      error_set(error, ERROR_BAD_INPUT, "the point in `%s` could mark decimals or thousands", cell);
      error_hint(error, "write the size in plain digits");
      return NULL;
    }
    const bool of_row = str_equal(name, "op") || str_equal(name, "plan");
    if (*cell) json_set_string(of_row ? row : params, name, plain_cell(arena, cell));
  }
  return json_get(params, "dtype_a") ? suite_row_from_cutlass(arena, params, error) : row;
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

Json *suite_rows_from_csv(Arena *arena, Bytes bytes, Error *error) {
  CsvRows sheet;
  if (!csv_table_parse(arena, bytes, &sheet, error)) return NULL;
  Json *rows = json_array(arena);
  Strings names = {0};
  EACH (cells, sheet) {
    const Json *row = NULL;
    bool ok = true;
    if (is_decoration(*cells, !names.count)) {
      row = NULL;
    } else if (!names.count) {
      ok = read_heading(arena, *cells, &names, error);
    } else {
      ok = (row = read_cells(arena, names, *cells, error));
    }
    if (!ok) {
      error_place(error, "row %zu", (size_t)(cells - sheet.items) + 1);
      return NULL;
    }
    json_push(rows, row);
  }
  return rows;
}
