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

// A target that `extends` another has that one's figures, but not its names.
static const Json *with_base(Arena *arena, Targets targets, const Json *entry, Error *error) {
  const Json *extends = json_get(entry, "extends");
  if (!extends) return entry;
  if (!schema_expect(extends, IS_STRING, error)) return NULL;
  const Target *base = targets_find(arena, targets, json_text(extends), error);
  if (!base) {
    error_place(error, "%s", json_place(extends));
    return NULL;
  }
  Json *whole = json_clone(arena, entry);
  json_remove(whole, "extends");
  JSON_EACH (member, base->json) {
    const char *key = json_key(member);
    const bool is_name = str_equal(key, "title") || str_equal(key, "device_names");
    if (!is_name && !json_get(whole, key)) json_set(whole, key, member);
  }
  return whole;
}

// The newest description comes last, in place of any with the same name.
static void put_last(Arena *arena, Targets *targets, const Target *target) {
  size_t kept = 0;
  EACH (known, *targets) {
    if (!str_equal(known->name, target->name)) targets->items[kept++] = *known;
  }
  targets->count = kept;
  LIST_PUSH(arena, *targets, *target);
}

static bool add_targets(Arena *arena, const Workspace *workspace, Targets *targets, Error *error) {
  const Json *json = workspace_read_json(arena, workspace, "plans/targets.json", error);
  if (!json || !schema_format(json, 1, error) || !schema_check(json, FILE_KEYS, error))
    return false;
  JSON_EACH (entry, json_get(json, "targets")) {
    const Json *whole = with_base(arena, *targets, entry, error);
    Target target;
    if (!whole || !target_read(json_key(entry), whole, &target, error)) return false;
    put_last(arena, targets, &target);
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
  return HINT_NULL(error, "choose from: %s; or describe it in plans/targets.json",
                   str_join(arena, names, ", "));
}

const Target *targets_match(Targets targets, const char *device_name) {
  const Target *last = NULL;
  EACH (target, targets) {
    JSON_EACH (name, json_get(target->json, "device_names")) {
      if (str_equal(json_text(name), device_name)) last = target;
    }
  }
  return last;
}
