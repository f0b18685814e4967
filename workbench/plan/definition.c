// Reading the JSON files of ops and plans.
#include "plan/definition.h"

#include <string.h>

#include "plan/extends.h"
#include "plan/link.h"
#include "plan/sources.h"

enum { MAX_BASES = 8 };

static const Key OP_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"name", IS_STRING | IS_REQUIRED},
    {"summary", IS_STRING},
    {"params", IS_OBJECT},
    {"let", IS_OBJECT},
    {"require", IS_ARRAY},
    {"tensors", IS_OBJECT | IS_REQUIRED},
    {"flops", IS_EXPRESSION},
    {"bytes", IS_EXPRESSION},
    {"link_bytes", IS_EXPRESSION},
    {"network_bytes", IS_EXPRESSION},
    {"compute", IS_STRING},
    {"setup", IS_OBJECT},
    {"reference", IS_OBJECT},
    {"verify", IS_OBJECT},
    {"check", IS_STRING | IS_OBJECT},
    {"exact_on_integers", IS_EXPRESSION},
    {"baseline", IS_STRING},
    {"benchmark", IS_OBJECT},
    {"cases", IS_ARRAY},
    {0},
};

static const Key PLAN_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"name", IS_STRING | IS_REQUIRED},
    {"op", IS_STRING | IS_REQUIRED},
    {"extends", IS_STRING},
    {"summary", IS_STRING},
    {"parent", IS_STRING | IS_NULL},
    {"techniques", IS_ARRAY},
    {"language", IS_STRING},
    {"source", IS_STRING},
    {"libraries", IS_ARRAY},
    {"arch", IS_ARRAY},
    {"ranks", IS_EXPRESSION},
    {"nodes", IS_EXPRESSION},
    {"dynamic", IS_ARRAY},
    {"supports", IS_ARRAY},
    {"any_alignment", IS_ARRAY},
    {"tiling", IS_OBJECT},
    {"let", IS_OBJECT},
    {"constants", IS_OBJECT},
    {"require", IS_ARRAY},
    {"scratch", IS_OBJECT},
    {"prepare", IS_OBJECT},
    {"maps", IS_OBJECT},
    {"defines", IS_OBJECT},
    {"options", IS_OBJECT},
    {"stages", IS_ARRAY | IS_REQUIRED},
    {"model", IS_OBJECT},
    {"cases", IS_ARRAY},
    {0},
};

static bool expect_text(const Json *json, const char *key, const char *expected, Error *error) {
  if (str_equal(json_get_text(json, key), expected)) return true;
  schema_error(error, json_get(json, key), "the file's place says `%s`, not `%s`", expected,
               json_get_text(json, key));
  return HINT(error, "an op is plans/<op>/op.json, and a plan is plans/<op>/<name>.json");
}

static bool parse_file(Arena *arena, const Workspace *workspace, DefinitionFile *file,
                       Error *error) {
  file->text = workspace_read(arena, workspace, file->entry.path, error);
  if (!file->text) return false;
  file->json = json_parse(arena, file->text, strlen(file->text), file->entry.path, error);
  return file->json && schema_format(file->json, PLAN_FORMAT, error);
}

bool op_read(Arena *arena, const Workspace *workspace, const char *name, Op *op, Draft *file,
             Error *error) {
  DefinitionFile read;
  if (!names_find(arena, workspace, name, &read.entry, error)) return false;
  if (!read.entry.is_op) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is a plan, not an op", name);
    return HINT(error, "its op is `%s`", read.entry.op);
  }
  if (!parse_file(arena, workspace, &read, error)) return false;
  *file = (Draft){read.entry.path, read.text};
  *op = (Op){.name = read.entry.name, .path = read.entry.path, .json = read.json, .pool_param = -1};
  return schema_check(op->json, OP_KEYS, error) && expect_text(op->json, "name", name, error) &&
         params_declare(arena, json_get(op->json, "params"), &op->params, error);
}

// A plan that extends another may leave out `stages`, and may remove an optional key with null.
static bool check_plan_keys(const Json *json, Error *error) {
  if (!json_get(json, "extends")) return schema_check(json, PLAN_KEYS, error);
  Key keys[COUNT_OF(PLAN_KEYS)];
  memcpy(keys, PLAN_KEYS, sizeof keys);
  for (Key *key = keys; key->name; key++) {
    if (!(key->kinds & IS_REQUIRED) && !str_equal(key->name, "extends")) key->kinds |= IS_NULL;
    if (str_equal(key->name, "stages")) key->kinds = IS_ARRAY;
  }
  return schema_check(json, keys, error);
}

static bool read_plan_file(Arena *arena, const Workspace *workspace, DefinitionFile *file,
                           Error *error) {
  return parse_file(arena, workspace, file, error) && check_plan_keys(file->json, error) &&
         expect_text(file->json, "name", file->entry.name, error) &&
         expect_text(file->json, "op", file->entry.op, error);
}

static bool read_bases(Arena *arena, const Workspace *workspace, PlanDefinition *definition,
                       Error *error) {
  Strings chain = {0};
  LIST_PUSH(arena, chain, definition->own.entry.name);
  for (const Json *extends = json_get(definition->own.json, "extends"); extends;) {
    const bool is_ring = strings_contain(chain, json_text(extends));
    LIST_PUSH(arena, chain, json_text(extends));
    if (is_ring) {
      schema_error(error, extends, "plans extend each other in a ring: %s",
                   str_join(arena, chain, ", "));
      return HINT(error, "take `extends` out of one of them");
    }
    if (definition->bases.count == MAX_BASES) {
      schema_error(error, extends, "plans extend each other more than %d deep: %s", MAX_BASES,
                   str_join(arena, chain, ", "));
      return HINT(error, "extend a plan that comes later in this list");
    }
    DefinitionFile *base = LIST_ADD(arena, definition->bases);
    if (!names_find_plan(arena, workspace, json_text(extends), &base->entry, error))
      return FAIL_AT(error, "%s", json_place(extends));
    if (!read_plan_file(arena, workspace, base, error)) return false;
    extends = json_get(base->json, "extends");
  }
  return true;
}

// A plan that names no source, and has no file of its own name, takes its base's.
static void inherit_source(Arena *arena, const Workspace *workspace, const Json *base,
                           Json *merged) {
  const char *own = definition_source(arena, merged);
  const char *inherited = definition_source(arena, base);
  if (!own || workspace_lists(workspace, own) || language_of(base) != language_of(merged)) return;
  if (inherited && workspace_has(workspace, inherited))
    json_set_format(merged, "source", "../%s", inherited + strlen("kernels/"));
}

bool definition_read(Arena *arena, const Workspace *workspace, const char *plan,
                     PlanDefinition *definition, Error *error) {
  *definition = (PlanDefinition){0};
  if (!names_find_plan(arena, workspace, plan, &definition->own.entry, error) ||
      !read_plan_file(arena, workspace, &definition->own, error) ||
      !read_bases(arena, workspace, definition, error)) {
    return false;
  }
  const DefinitionFiles bases = definition->bases;
  definition->json = bases.count ? bases.items[bases.count - 1].json : definition->own.json;
  for (size_t i = bases.count; i-- > 0;) {
    const Json *written = i ? bases.items[i - 1].json : definition->own.json;
    Json *merged = extends_merge(arena, definition->json, written, error);
    if (!merged) return false;
    if (!json_get(written, "source")) inherit_source(arena, workspace, definition->json, merged);
    definition->json = merged;
  }
  return true;
}

const char *definition_source(Arena *arena, const Json *json) {
  const char *file = json_get_text(json, "source");
  const char *ending = LANGUAGES[language_of(json)].ending;
  if (!file) file = str_format(arena, "%s%s", json_get_text(json, "name"), ending);
  return sources_path(arena, json_get_text(json, "op"), file);
}

bool plan_is_extended(const Workspace *workspace, const char *plan) {
  SCRATCH(arena);
  const Entries entries = names_list(arena, workspace);
  EACH (entry, entries) {
    SCRATCH(scratch);
    Error reported_later;
    const Json *json = workspace_read_json(scratch, workspace, entry->path, &reported_later);
    if (str_equal(json_get_text(json, "extends"), plan)) return true;
  }
  return false;
}
