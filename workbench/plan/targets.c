#include "plan/targets.h"

#include <string.h>
#include <strings.h>

#include "base/schema.h"

static const Key FILE_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"summary", IS_STRING},
    {"targets", IS_OBJECT | IS_REQUIRED},
    {0},
};

static bool add_targets(Arena *arena, const Workspace *workspace, Targets *targets, Error *error) {
  static const char PATH[] = "plans/targets.json";
  const char *text = workspace_read(arena, workspace, PATH, error);
  const Json *json = text ? json_parse(arena, text, strlen(text), PATH, error) : NULL;
  if (!json || !schema_format(json, 1, error) || !schema_check(json, FILE_KEYS, error))
    return false;
  JSON_EACH (entry, json_get(json, "targets")) {
    Target *target = NULL;
    EACH (known, *targets) {
      if (str_equal(known->name, json_key(entry))) target = known;
    }
    if (!target) target = LIST_ADD(arena, *targets);
    if (!target_read(json_key(entry), entry, target, error)) return false;
  }
  return true;
}

bool targets_load(Arena *arena, const Workspace *workspace, Targets *targets, Error *error) {
  const Workspace shipped = {.root = workspace->corpus, .corpus = workspace->corpus};
  *targets = (Targets){0};
  return add_targets(arena, &shipped, targets, error) &&
         add_targets(arena, workspace, targets, error);
}

const Target *targets_find(Arena *arena, Targets targets, const char *name, Error *error) {
  Strings names = {0};
  EACH (target, targets) {
    if (strcasecmp(target->name, name) == 0) return target;
    LIST_PUSH(arena, names, target->name);
  }
  error_set(error, ERROR_NOT_FOUND, "there is no target `%s`", name);
  error_hint(error, "choose from: %s; or describe it in plans/targets.json",
             str_join(arena, names, ", "));
  return NULL;
}

const Target *targets_match(Targets targets, const char *device_name) {
  EACH (target, targets) {
    JSON_EACH (name, json_get(target->json, "device_names")) {
      if (str_equal(json_text(name), device_name)) return target;
    }
  }
  return NULL;
}
