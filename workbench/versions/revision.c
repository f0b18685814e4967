// Opening a revision and changing it.
#include "versions/revision.h"

#include <string.h>

#include "plan/sources.h"
#include "workspace/edit.h"
#include "workspace/names.h"

const Key EDIT_KEYS[] = {
    {"file", IS_STRING | IS_NULL},
    {"old", IS_STRING | IS_REQUIRED},
    {"new", IS_STRING | IS_REQUIRED},
    {0},
};

static const char *definition_path(const Revision *revision) {
  return str_format(revision->arena, "plans/%s/%s.json", revision->op,
                    revision->base ? revision->base : "plan");
}

static bool locate_source(Revision *revision, const char *file, Error *error) {
  revision->source = sources_path(revision->arena, revision->op, file);
  revision->inherits_source = false;
  if (revision->source) return true;
  error_set(error, ERROR_BAD_INPUT, "the source `%s` lies outside kernels/", file);
  return HINT(error, "leave `source` out of the definition");
}

// The merged definition of the plan that it extends, if that can be read. Else NULL.
static const Json *extended(const Revision *revision) {
  const char *extends = json_get_text(revision->definition, "extends");
  PlanDefinition base;
  Error reported_later;
  const bool found = extends && definition_read(revision->arena, &revision->workspace, extends,
                                                &base, &reported_later);
  return found ? base.json : NULL;
}

const char *revision_ending(const Revision *revision) {
  const Json *base = json_get(revision->definition, "language") ? NULL : extended(revision);
  return LANGUAGES[language_of(base ? base : revision->definition)].ending;
}

// As in loading, a plan with no source of its own takes that of the plan that it extends.
static void inherit_source(Revision *revision) {
  if (workspace_has(&revision->workspace, revision->source)) return;
  const Json *base = extended(revision);
  const char *source = base ? definition_source(revision->arena, base) : NULL;
  if (!source || !str_ends(source, revision_ending(revision))) return;
  revision->source = source;
  revision->inherits_source = true;
}

static bool locate_own_source(Revision *revision, Error *error) {
  const char *name = revision->base ? revision->base : json_get_text(revision->definition, "name");
  const char *file =
      str_format(revision->arena, "%s%s", name ? name : "", revision_ending(revision));
  return locate_source(revision, file, error);
}

// A definition that names no source keeps the one that the revision has.
static bool adopt_definition(Revision *revision, Json *definition, Error *error) {
  if (!schema_expect(definition, IS_OBJECT, error)) return false;
  const char *op = json_get_text(definition, "op");
  if (op && !str_equal(op, revision->op)) {
    error_set(error, ERROR_BAD_INPUT, "`%s` answers the op `%s`, not `%s`", revision->base,
              revision->op, op);
    return HINT(error, "give a plan for another op a name of its own, and no `parent` argument");
  }
  revision->definition = definition;
  const char *file = json_get_text(definition, "source");
  if (file) return locate_source(revision, file, error);
  if (!json_get_text(definition, "extends")) revision->inherits_source = false;
  if (revision->source && !revision->inherits_source) return true;
  if (!locate_own_source(revision, error)) return false;
  if (!json_get(definition, "source")) inherit_source(revision);  // null forbids it
  return true;
}

static bool parse_definition(Revision *revision, const char *text, Error *error) {
  Json *json = json_parse(revision->arena, text, strlen(text), definition_path(revision), error);
  revision->definition_text = text;
  return json && adopt_definition(revision, json, error);
}

// The copy has a list of drafts of its own.
static Revision start(Arena *arena, const Workspace *workspace, const char *op) {
  Revision revision = {arena, *workspace, op, .definition = json_object(arena)};
  revision.workspace.drafts.capacity = revision.workspace.drafts.count;
  return revision;
}

bool revision_open(Arena *arena, const Workspace *workspace, const char *plan, Revision *revision,
                   Error *error) {
  Entry entry;
  if (!names_find_plan(arena, workspace, plan, &entry, error)) return false;
  *revision = start(arena, workspace, entry.op);
  revision->base = entry.name;
  const char *text = workspace_read(arena, workspace, entry.path, error);
  return text && parse_definition(revision, text, error);
}

bool revision_open_empty(Arena *arena, const Workspace *workspace, const char *op,
                         Revision *revision, Error *error) {
  *revision = start(arena, workspace, op);
  return op_load(arena, workspace, op, error);
}

bool revision_define(Revision *revision, const Json *definition, Error *error) {
  Json *merged = json_get(definition, "op") ? json_object(revision->arena) : revision->definition;
  json_merge(merged, definition);
  // Under `extends`, a null must stay in the file: it removes what would be inherited.
  const bool keeps_nulls = json_get_text(merged, "extends");
  for (Json *member = json_first(merged), *next; member; member = next) {
    next = json_next(member);
    if (json_kind(member) == JSON_NULL && !keeps_nulls) json_remove(merged, json_key(member));
  }
  revision->definition_text = NULL;
  return adopt_definition(revision, merged, error);
}

bool revision_set_source(Revision *revision, const char *text, Error *error) {
  if (revision->inherits_source && !locate_own_source(revision, error)) return false;
  revision_set_file(revision, revision->source, text);
  return true;
}

void revision_set_file(Revision *revision, const char *path, const char *text) {
  LIST_PUSH(revision->arena, revision->workspace.drafts, (Draft){path, text});
  revision->inherits_source = false;
}

// The author may be quoting the file, or the definition as a tool printed it.
static bool edit_definition(Revision *revision, const char *old, const char *replacement,
                            Error *error) {
  Arena *arena = revision->arena;
  const char *pretty = json_pretty(arena, revision->definition);
  const char *const forms[] = {revision->definition_text ? revision->definition_text : pretty,
                               pretty, json_print(arena, revision->definition)};
  const char *text = forms[0];
  for (size_t i = 1; i < COUNT_OF(forms); i++) {
    if (!strstr(text, old) && strstr(forms[i], old)) text = forms[i];
  }
  text = edit_apply(arena, definition_path(revision), text, old, replacement, error);
  return text && parse_definition(revision, text, error);
}

const Json *revision_prepare(const Revision *revision, const char **source) {
  const Json *base = json_get(revision->definition, "prepare") ? NULL : extended(revision);
  const char *op = base ? json_get_text(base, "op") : revision->op;
  const Json *prepare = json_get(base ? base : revision->definition, "prepare");
  const char *file = json_get_text(prepare, "source");
  *source = file ? sources_path(revision->arena, op, file) : NULL;
  return *source && workspace_has(&revision->workspace, *source) ? prepare : NULL;
}

bool revision_sources(const Revision *revision, Sources *sources, Error *error) {
  Arena *arena = revision->arena;
  const char *path;
  Sources of_prepare = {0};
  if (!sources_gather(arena, &revision->workspace, revision->source, sources, error) ||
      (revision_prepare(revision, &path) &&
       !sources_gather(arena, &revision->workspace, path, &of_prepare, error))) {
    return false;
  }
  Strings paths = {0};
  EACH (file, *sources) LIST_PUSH(arena, paths, file->path);
  EACH (file, of_prepare) {
    if (!strings_contain(paths, file->path)) LIST_PUSH(arena, *sources, *file);
  }
  return true;
}

// The path that `file` is, or ends in. With no `file`, the main source.
static const char *find_file(const Revision *revision, const char *file, Error *error) {
  Arena *arena = revision->arena;
  if (!file) return revision->source;
  Sources sources = {0};
  if (workspace_has(&revision->workspace, revision->source) &&
      !revision_sources(revision, &sources, error)) {
    return NULL;
  }
  Strings paths = {0};
  LIST_PUSH(arena, paths, definition_path(revision));
  EACH (source, sources) LIST_PUSH(arena, paths, source->path);
  EACH (path, paths) {
    if (str_equal(*path, file) || str_ends(*path, str_format(arena, "/%s", file))) return *path;
  }
  error_set(error, ERROR_BAD_INPUT, "`%s` is none of the plan's own files", file);
  return HINT_NULL(error, "choose from: %s", str_join(arena, paths, ", "));
}

static bool apply_edit(Revision *revision, const Json *edit, Error *error) {
  // Some clients send each item as the text of an object.
  const char *spelled = json_text(edit);
  if (spelled && spelled[0] == '{')
    edit = json_parse(revision->arena, spelled, strlen(spelled), NULL, error);
  if (!edit || !schema_check(edit, EDIT_KEYS, error)) return false;
  const char *path = find_file(revision, json_get_text(edit, "file"), error);
  const char *old = json_get_text(edit, "old");
  const char *replacement = json_get_text(edit, "new");
  if (!path) return false;
  if (str_starts(path, "plans/")) return edit_definition(revision, old, replacement, error);

  const char *text = workspace_read(revision->arena, &revision->workspace, path, error);
  if (text) text = edit_apply(revision->arena, path, text, old, replacement, error);
  if (text) revision_set_file(revision, path, text);
  return text;
}

bool revision_edit(Revision *revision, const Json *edits, Error *error) {
  size_t index = 0;
  JSON_EACH (edit, edits) {
    if (!apply_edit(revision, edit, error)) {
      if (!str_starts(error->message, "edits")) error_place(error, "edits[%zu]", index);
      return false;
    }
    index++;
  }
  return true;
}
