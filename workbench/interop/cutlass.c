#include "interop/cutlass.h"

#include <ctype.h>
#include <string.h>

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

bool cutlass_has_key(const char *name) {
  const Key *key = CUTLASS_KEYS;
  while (key->name && !str_equal(key->name, name)) key++;
  return key->name;
}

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
    return HINT_NULL(error, "give A, B, C and D one dtype; only with 8-bit A and B does D differ");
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
