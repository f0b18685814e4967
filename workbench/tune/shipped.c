#include "tune/shipped.h"

#include "base/json_edit.h"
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

static Json *parse_rows(Arena *arena, const char *path, Bytes text, Error *error) {
  const Json *file = json_parse(arena, text.data, text.size, path, error);
  if (!file || !schema_format(file, SHIPPED_FORMAT, error) || !schema_check(file, FILE_KEYS, error))
    return NULL;
  JSON_EACH (row, json_get(file, "rows")) {
    if (!schema_check(row, ROW_KEYS, error)) return NULL;
  }
  return json_get(file, "rows");
}

static bool read_params(Arena *arena, const Op *op, const Json *row, Params *params) {
  Error outdated;
  *params = params_default(op->params);
  return params_read(arena, op->params, json_get(row, "params"), params, &outdated);
}

static bool is_for(Arena *arena, const Op *op, const Json *row, const Params *wanted) {
  Params params;
  return read_params(arena, op, row, &params) && params_equal(op->params, &params, wanted);
}

bool shipped_load(Study *study, const Op *op, ShippedRows *rows, Error *error) {
  const char *path = shipped_path(study, op);
  if (!workspace_has(&study->workspace, path)) return true;
  const char *text = workspace_read(study->arena, &study->workspace, path, error);
  const Json *written = text ? parse_rows(study->arena, path, str_bytes(text), error) : NULL;
  JSON_EACH (json, written) {
    ShippedRow row = {.plan = json_get_text(json, "plan"), .tiling = json_get(json, "tiling")};
    if (read_params(study->arena, op, json, &row.params)) LIST_PUSH(study->arena, *rows, row);
  }
  return written;
}

typedef struct {
  const char *path;
  const Op *op;
  Params params;
  const Json *row;
} RowEdit;

static bool put_row(void *context, Arena *arena, Bytes *content, Error *error) {
  const RowEdit *edit = context;
  if (!content->data)
    *content = str_bytes(str_format(arena, "{\"format\": %d, \"rows\": [\n]}\n", SHIPPED_FORMAT));
  const Json *rows = parse_rows(arena, edit->path, *content, error);
  if (!rows) return false;
  const Json *old = json_first(rows);
  while (old && !is_for(arena, edit->op, old, &edit->params)) old = json_next(old);
  const char *line = json_print(arena, edit->row);
  if (!old) *content = json_edit_append(arena, *content, rows, line);
  if (old && !json_equal(old, edit->row)) *content = json_edit_replace(arena, *content, old, line);
  return true;
}

bool shipped_keep(Study *study, const Op *op, const Run *run, Error *error) {
  const Json *whole = run_to_json(study->arena, run);
  Json *row = json_object(study->arena);
  for (const Key *key = ROW_KEYS; key->name; key++)
    json_set(row, key->name, json_get(whole, key->name));
  RowEdit edit = {shipped_path(study, op), op, params_default(op->params), row};
  return params_read(study->arena, op->params, run->params, &edit.params, error) &&
         workspace_rewrite(&study->workspace, edit.path, (Editor){put_row, &edit, study->watch},
                           error);
}
