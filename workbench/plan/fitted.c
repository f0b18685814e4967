#include "plan/fitted.h"

#include "base/schema.h"

enum { FITTED_FORMAT = 1 };

static const Key FILE_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"summary", IS_STRING},
    {"plans", IS_OBJECT | IS_REQUIRED},
    {0},
};

static const Key PLAN_KEYS[] = {{"basis", IS_STRING}, {"constants", IS_OBJECT | IS_REQUIRED}, {0}};

// No op can have this folder's name. A card that no target describes is named by its driver.
const char *fitted_path(Arena *arena, const Target *target, const char *ending) {
  return str_format(arena, "plans/fitted-models/%s%s", str_replace(arena, target->name, "/", "_"),
                    ending);
}

static bool check_plan(const Json *plan, Error *error) {
  if (!schema_check(plan, PLAN_KEYS, error)) return false;
  JSON_EACH (value, json_get(plan, "constants")) {
    double number = 0;
    if (schema_number(value, &number, error) && number > 0) continue;
    schema_error(error, value, "a constant is a number above zero");
    return HINT(error, "mend it, or delete the file");
  }
  return true;
}

const Target *fitted_load(Arena *arena, const Workspace *workspace, const Target *target,
                          Error *error) {
  const char *path = fitted_path(arena, target, ".json");
  if (!workspace_has(workspace, path)) return target;
  const Json *file = workspace_read_json(arena, workspace, path, error);
  if (!file || !schema_format(file, FITTED_FORMAT, error) || !schema_check(file, FILE_KEYS, error))
    return NULL;
  JSON_EACH (plan, json_get(file, "plans")) {
    if (!check_plan(plan, error)) return NULL;
  }
  Target *fitted = arena_copy(arena, target, sizeof *target);
  fitted->fitted = json_get(file, "plans");
  return fitted;
}

double fitted_value(const Target *target, const ModelConstant *constant) {
  const Json *plan = json_get(target->fitted, constant->owner);
  const char *basis = json_get_text(plan, "basis");
  const Json *listed = json_get(json_get(plan, "constants"), constant->name);
  const bool is_outdated = basis && !str_equal(basis, constant->basis);
  double value = constant->written;
  Error checked;  // when the file was loaded
  if (listed && !is_outdated) schema_number(listed, &value, &checked);
  return value;
}

bool fitted_save(const Workspace *workspace, const Target *target, const ModelConstant *constants,
                 const double *values, size_t count, Error *error) {
  SCRATCH(arena);
  Json *file = json_object(arena);
  json_set_int(file, "format", FITTED_FORMAT);
  Json *plans = json_set_object(file, "plans");
  for (size_t i = 0; i < count; i++) {
    Json *plan = json_get(plans, constants[i].owner);
    if (!plan) {
      plan = json_set_object(plans, constants[i].owner);
      json_set_string(plan, "basis", constants[i].basis);
      json_set_object(plan, "constants");
    }
    json_set_figure(json_get(plan, "constants"), constants[i].name, values[i]);
  }
  return workspace_write(workspace, fitted_path(arena, target, ".json"),
                         str_format(arena, "%s\n", json_pretty(arena, file)), error);
}
