#include "plan/live.h"

#include <string.h>

#include "base/schema.h"

static const Key KEYS[] = {
    {"python", IS_STRING | IS_REQUIRED},
    {"form", IS_STRING | IS_REQUIRED},
    {"summary", IS_STRING},
    {"imports", IS_ARRAY},
    {"problem", IS_OBJECT},
    {"drawn", IS_ARRAY},
    {"writes", IS_ARRAY},
    {"follows", IS_OBJECT},
    {0},
};

static const Key BENCHMARK_KEYS[] = {
    {"name", IS_STRING | IS_REQUIRED},
    {"problem", IS_STRING | IS_REQUIRED},
    {"tolerance", IS_OBJECT},
    {"arguments", IS_ARRAY | IS_REQUIRED},
    {"places", IS_OBJECT | IS_REQUIRED},
    {"workloads", IS_ARRAY | IS_REQUIRED},
    {0},
};

const Json *op_benchmark(const Op *op) {
  return json_get(op->json, "benchmark");
}

bool benchmark_check(const Op *op, Error *error) {
  const Json *benchmark = op_benchmark(op);
  return !benchmark || schema_check(benchmark, BENCHMARK_KEYS, error);
}

static bool read_file(Arena *arena, const Workspace *workspace, const Op *op, const Json *name,
                      Json *files, Error *error) {
  if (!schema_expect(name, IS_STRING, error)) return false;
  const char *path = str_format(arena, "kernels/%s/%s", op->name, json_text(name));
  if (strchr(json_text(name), '/') || !workspace_has(workspace, path)) {
    schema_error(error, name, "found no file `%s` in kernels/%s/", json_text(name), op->name);
    return HINT(error, "put it there, or import or define the op again");
  }
  const char *text = workspace_read(arena, workspace, path, error);
  json_set_string(files, json_text(name), text);
  return text;
}

static bool check_company(const Op *op, Error *error) {
  const Json *unfit = json_get(op->json, "setup");
  if (!unfit) unfit = json_get(op->json, "verify");
  if (!unfit) return true;
  schema_error(error, unfit, "an op whose reference is Python cannot have `%s`", json_key(unfit));
  return HINT(error, "remove it; the Python code's own generator can make inputs that agree");
}

bool live_load(Arena *arena, const Workspace *workspace, Op *op, Error *error) {
  const Json *json = json_get(op->json, "reference");
  if (!json_get(json, "python")) return true;
  if (workspace->refuses_python) {
    error_set(error, ERROR_DENIED,
              "the reference of `%s` is Python, which runs with the user's rights", op->name);
    return HINT(error, "ask the user to start this server or agent with --allow-python");
  }
  Json *files = json_object(arena);
  Strings names;
  if (!schema_check(json, KEYS, error) || !check_company(op, error) ||
      !schema_strings(json_get(json, "drawn"), &names, error) ||
      !schema_strings(json_get(json, "writes"), &names, error) ||
      !read_file(arena, workspace, op, json_get(json, "python"), files, error))
    return false;
  JSON_EACH (name, json_get(json, "imports")) {
    if (!read_file(arena, workspace, op, name, files, error)) return false;
  }
  op->python_files = files;
  return true;
}

const Json *live_pose(Arena *arena, const Op *op, const Params *params, Problem *problem) {
  const Json *tolerance = json_get(op_benchmark(op), "tolerance");
  problem->live = (Live){.present = true,
                         .has_tolerance = tolerance,
                         .rtol = json_get_number(tolerance, "rtol"),
                         .atol = json_get_number(tolerance, "atol")};
  Json *python = json_object(arena);
  Json *reference =
      json_set(python, "reference", json_clone(arena, json_get(op->json, "reference")));
  json_remove(reference, "summary");
  json_set(python, "files", op->python_files);
  json_set(python, "params", params_to_json(arena, op->params, params));
  const Strings drawn = json_texts(arena, json_get(reference, "drawn"));
  for (Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++)
    t->generated = !strings_contain(drawn, t->buffer.name);
  return python;
}
