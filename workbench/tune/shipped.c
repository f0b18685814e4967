#include "tune/shipped.h"

#include <string.h>
#include <unistd.h>

#include "base/schema.h"

enum { SHIPPED_FORMAT = 1 };

static const Key FILE_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED}, {"rows", IS_ARRAY | IS_REQUIRED}, {0}};

static const Key ROW_KEYS[] = {
    {"params", IS_OBJECT | IS_REQUIRED},
    {"plan", IS_STRING | IS_REQUIRED},
    {"tiling", IS_OBJECT | IS_REQUIRED},
    {"time_us", IS_NUMBER},
    {0},
};

const char *shipped_path(const Study *study, const Op *op) {
  return str_format(study->arena, "plans/%s/tuned/%s.json", op->name, study->target->name);
}

static Json *read_rows(Study *study, const Op *op, Error *error) {
  const char *path = shipped_path(study, op);
  if (!workspace_has(&study->workspace, path)) return json_array(study->arena);
  const char *text = workspace_read(study->arena, &study->workspace, path, error);
  const Json *file = text ? json_parse(study->arena, text, strlen(text), path, error) : NULL;
  if (!file || !schema_format(file, SHIPPED_FORMAT, error) || !schema_check(file, FILE_KEYS, error))
    return NULL;
  JSON_EACH (row, json_get(file, "rows")) {
    if (!schema_check(row, ROW_KEYS, error)) return NULL;
  }
  return json_get(file, "rows");
}

static bool is_for(Arena *arena, const Op *op, const Json *row, const Params *wanted) {
  Params params = params_default(op->params);
  Error outdated;
  bool same = params_read(arena, op->params, json_get(row, "params"), &params, &outdated);
  for (size_t i = 0; i < op->params.count; i++)
    same &= value_equal(params.values[i], wanted->values[i]);
  return same;
}

bool shipped_find(Study *study, const Op *op, const char *plan, const Params *params,
                  Request *request, Error *error) {
  Arena *arena = study->arena;
  const Json *rows = read_rows(study, op, error);
  *request = (Request){0};
  JSON_EACH (row, rows) {
    const char *name = json_get_text(row, "plan");
    if ((plan && !str_equal(plan, name)) || !is_for(arena, op, row, params)) continue;
    Error outdated;
    Request found = {
        plan_load(arena, &study->workspace, name, &outdated), study->target, *params, {0}};
    if (!found.plan || !str_equal(found.plan->op->name, op->name) ||
        !tiling_read(arena, found.plan, json_get(row, "tiling"), &found.tiling, &outdated) ||
        !request_admitted(&found))
      continue;
    found.tiling = tiling_of(found.plan, request_evaluate(arena, &found));
    *request = found;
    break;
  }
  return rows;
}

static bool rewrite(Study *study, const Op *op, const Json *run, Error *error) {
  Arena *arena = study->arena;
  const Json *rows = read_rows(study, op, error);
  Params params = params_default(op->params);
  if (!rows || !params_read(arena, op->params, json_get(run, "params"), &params, error))
    return false;
  Json *kept = json_object(arena);
  for (const Key *key = ROW_KEYS; key->name; key++)
    json_set(kept, key->name, json_get(run, key->name));

  Strings lines = {0};
  bool replaced = false;
  JSON_EACH (row, rows) {
    const bool same = is_for(arena, op, row, &params);
    if (!same || !replaced) LIST_PUSH(arena, lines, json_print(arena, same ? kept : row));
    replaced |= same;
  }
  if (!replaced) LIST_PUSH(arena, lines, json_print(arena, kept));
  const char *text = str_format(arena, "{\"format\": %d, \"rows\": [\n  %s\n]}\n", SHIPPED_FORMAT,
                                str_join(arena, lines, ",\n  "));
  return workspace_write(&study->workspace, shipped_path(study, op), text, error);
}

bool shipped_keep(Study *study, const Op *op, const Json *run, Error *error) {
  const int lock = workspace_lock(&study->workspace, error);
  if (lock < 0) return false;
  const bool ok = rewrite(study, op, run, error);
  close(lock);
  return ok;
}
