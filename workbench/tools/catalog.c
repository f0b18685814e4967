#include "tools/catalog.h"

#include <string.h>

#include "interop/suite_file.h"
#include "knowledge/front_matter.h"
#include "knowledge/index.h"
#include "knowledge/primitives.h"
#include "knowledge/survey.h"
#include "store/run.h"
#include "versions/starter.h"
#include "workspace/names.h"

static Json *add_item(Json *items, const char *name, const char *summary) {
  Json *item = json_push_object(items);
  json_set_string(item, "name", name);
  json_set_string(item, "summary", summary);
  return item;
}

// A broken file is listed with what is wrong with it, and hides nothing else.
static const char *summary_of(const Context *context, const char *path) {
  Error error;
  const Json *json = workspace_read_json(context->arena, &context->lab->workspace, path, &error);
  return json ? json_get_text(json, "summary") : str_copy(context->arena, error.message);
}

static void list_entries(const Context *context, bool ops, Json *items) {
  const Entries entries = names_list(context->arena, &context->lab->workspace);
  EACH (entry, entries) {
    if (entry->is_op != ops) continue;
    Json *item = add_item(items, entry->name, summary_of(context, entry->path));
    if (ops) continue;
    json_set_string(item, "op", entry->op);
    if (plan_is_retired(&context->lab->workspace, entry->op, entry->name))
      json_set_bool(item, "retired", true);
  }
}

static bool list_ops(const Context *context, Json *items, Error *error) {
  (void)error;
  list_entries(context, true, items);
  return true;
}

static bool list_plans(const Context *context, Json *items, Error *error) {
  (void)error;
  list_entries(context, false, items);
  return true;
}

static bool has_entry(const Context *context, const char *name, bool is_op) {
  const Entries entries = names_list(context->arena, &context->lab->workspace);
  EACH (entry, entries) {
    if (entry->is_op == is_op && str_equal(entry->name, name)) return true;
  }
  return false;
}

static void add_main_sources(const Plan *plan, Json *sources) {
  for (size_t i = 0; plan && i < plan->units.count; i++) {
    EACH (file, plan->units.items[i].sources) {
      if (!str_starts(file->path, "kernels/include/"))
        json_set_string(sources, file->path, file->written);
    }
  }
}

static void add_gives_way(const Context *context, const char *name, Json *result) {
  if (name_gives_way(&context->lab->workspace, name, NULL))
    json_set_bool(result, "gives_way", true);
}

static bool show_op(const Context *context, const char *name, Json *result, Error *error) {
  if (!has_entry(context, name, true)) return true;
  const Op *op = op_load(context->arena, &context->lab->workspace, name, error);
  if (!op) return false;
  json_set_string(result, "path", op->path);
  add_gives_way(context, name, result);
  json_set(result, "definition", op->json);
  const Strings plans = op_plans(context->arena, &context->lab->workspace, name);
  json_set(result, "plans", json_strings(context->arena, plans));
  Json *retired = json_set_array(result, "retired_plans");
  EACH (plan, plans) {
    if (plan_is_retired(&context->lab->workspace, name, *plan))
      json_push(retired, json_string(context->arena, *plan));
  }
  Json *sources = json_set_object(result, "sources");
  add_main_sources(op->setup, sources);
  add_main_sources(op->reference, sources);
  add_main_sources(op->verify, sources);
  JSON_EACH (file, op->python_files)
    json_set(sources, str_format(context->arena, "kernels/%s/%s", name, json_key(file)), file);
  const Starter starter = starter_make(context->arena, &context->lab->workspace, op);
  shape_write(STARTER_SHAPE, &starter, json_set_object(result, "starter"));
  return true;
}

static void add_retirement(const Context *context, const Plan *plan, Json *result) {
  Arena *arena = context->arena;
  const Workspace *workspace = &context->lab->workspace;
  if (!plan_is_retired(workspace, plan->op->name, plan->name)) return;
  Error unreadable;
  const char *path = plan_retirement_path(arena, plan->op->name, plan->name);
  const char *text = workspace_read(arena, workspace, path, &unreadable);
  const char *reason = str_trim(arena, text ? text : unreadable.message);
  json_set_bool(result, "retired", true);
  json_set_string(result, "retired_reason", *reason ? reason : NULL);
}

// The definition with all that it inherits, except the lets that nothing uses.
static void add_resolved(const Plan *plan, Json *result) {
  Json *lets =
      json_get(json_set(result, "resolved", json_clone(json_arena(result), plan->json)), "let");
  JSON_EACH (let, json_get(plan->json, "let")) {
    if (cells_find(plan->lets, json_key(let)) == NO_CELL) json_remove(lets, json_key(let));
  }
}

static bool show_plan(const Context *context, const char *name, Json *result, Error *error) {
  if (!has_entry(context, name, false)) return true;
  const Plan *plan = plan_load(context->arena, &context->lab->workspace, name, error);
  if (!plan) return false;
  json_set_string(result, "path", plan->path);
  json_set_string(result, "hash", plan->digest.hex);
  add_gives_way(context, name, result);
  add_retirement(context, plan, result);
  json_set(result, "definition", plan->written);
  if (json_get(plan->json, "extends")) add_resolved(plan, result);
  add_main_sources(plan, json_set_object(result, "sources"));
  return true;
}

static bool list_suites(const Context *context, Json *items, Error *error) {
  (void)error;
  const Strings names = suite_names(context->arena, &context->lab->workspace);
  EACH (name, names) add_item(items, *name, summary_of(context, suite_path(context->arena, *name)));
  return true;
}

static bool show_suite(const Context *context, const char *name, Json *result, Error *error) {
  if (!strings_contain(suite_names(context->arena, &context->lab->workspace), name)) return true;
  const Suite *suite = suite_load(context->arena, &context->lab->workspace, name, false, error);
  if (!suite) return false;
  json_set_string(result, "path", suite_path(context->arena, name));
  json_set(result, "definition", suite->json);
  return true;
}

static bool list_targets(const Context *context, Json *items, Error *error) {
  Targets targets;
  if (!targets_load(context->arena, &context->lab->workspace, &targets, error)) return false;
  EACH (target, targets) add_item(items, target->name, json_get_text(target->json, "title"));
  return true;
}

static bool show_target(const Context *context, const char *name, Json *result, Error *error) {
  Targets targets;
  if (!targets_load(context->arena, &context->lab->workspace, &targets, error)) return false;
  EACH (target, targets) {
    if (str_equal(target->name, name)) json_set(result, "definition", target->json);
  }
  return true;
}

// The first line that is prose, without the marks of a heading or a comment.
static const char *first_words(Arena *arena, const char *text) {
  const Strings lines = str_split(arena, text, '\n');
  EACH (line, lines) {
    const char *words = *line + strspn(*line, "/ ");
    if (*words && !strchr("#<|-", *words)) return str_clip(arena, words, 100);
  }
  return NULL;
}

static void add_text_item(const Context *context, Json *items, const char *name, const char *path,
                          Error *error) {
  SCRATCH(scratch);
  const char *text = workspace_read(scratch, &context->lab->workspace, path, error);
  add_item(items, name, text ? first_words(scratch, text) : error->message);
}

static bool list_texts(const Context *context, const char *folder, const char *ending, Json *items,
                       Error *error) {
  Arena *arena = context->arena;
  const Strings files = workspace_list(arena, &context->lab->workspace, folder);
  const Strings names = strings_stems(arena, files, ending);
  EACH (name, names)
    add_text_item(context, items, *name, str_format(arena, "%s/%s%s", folder, *name, ending),
                  error);
  return true;
}

static bool show_file(const Context *context, const char *path, Json *result, Error *error) {
  const char *text = workspace_read(context->arena, &context->lab->workspace, path, error);
  json_set_string(result, "path", path);
  json_set_string(result, "text", text);
  return text;
}

static bool show_text(const Context *context, const char *folder, const char *name,
                      const char *ending, Json *result, Error *error) {
  const char *path =
      str_format(context->arena, "%s/%s%s", folder, name, str_ends(name, ending) ? "" : ending);
  if (strchr(name, '/') || !workspace_has(&context->lab->workspace, path)) return true;
  return show_file(context, path, result, error);
}

static bool list_devlogs(const Context *context, Json *items, Error *error) {
  return list_texts(context, "devlogs", ".md", items, error);
}

static bool show_devlog(const Context *context, const char *name, Json *result, Error *error) {
  return show_text(context, "devlogs", name_design(context->arena, name), ".md", result, error);
}

static bool list_primitives(const Context *context, Json *items, Error *error) {
  return list_texts(context, PRIMITIVES_FOLDER, ".cuh", items, error);
}

// "primitives" is all of the reference; a function or a type is its part.
static bool show_reference(const Context *context, const char *name, Json *result, Error *error) {
  const char *text = primitives_reference(context->arena, &context->lab->workspace,
                                          str_equal(name, "primitives") ? NULL : name, error);
  if (text && *text) json_set_string(result, "text", text);
  return text;
}

static bool show_primitive(const Context *context, const char *name, Json *result, Error *error) {
  return show_text(context, PRIMITIVES_FOLDER, name, ".cuh", result, error) &&
         (json_count(result) || show_reference(context, name, result, error));
}

static Strings source_paths(const Context *context) {
  const Workspace *workspace = &context->lab->workspace;
  Strings paths = {0};
  layer_files(context->arena, workspace->root, "kernels", &paths);
  layer_files(context->arena, workspace->corpus, "kernels", &paths);
  return strings_distinct(context->arena, paths);
}

static bool list_sources(const Context *context, Json *items, Error *error) {
  const Strings paths = source_paths(context);
  EACH (path, paths) add_text_item(context, items, *path, *path, error);
  return true;
}

// `name` is a path under kernels/, or any end of it, such as an #include has.
static bool show_source(const Context *context, const char *name, Json *result, Error *error) {
  Arena *arena = context->arena;
  while (str_starts(name, "../") || str_starts(name, "./")) name = strchr(name, '/') + 1;
  const Strings paths = source_paths(context);
  if (strings_contain(paths, name)) return show_file(context, name, result, error);
  const char *ending = str_format(arena, "/%s", name);
  Strings found = {0};
  EACH (path, paths) {
    if (str_ends(*path, ending)) LIST_PUSH(arena, found, *path);
  }
  if (found.count <= 1) return !found.count || show_file(context, found.items[0], result, error);
  error_set(error, ERROR_BAD_INPUT, "%zu sources are named `%s`", found.count, name);
  return HINT(error, "give the path of one: %s", str_join(arena, found, ", "));
}

static bool list_docs(const Context *context, Json *items, Error *error) {
  return list_texts(context, "docs", ".md", items, error);
}

static bool show_doc(const Context *context, const char *name, Json *result, Error *error) {
  return show_text(context, "docs", name, ".md", result, error);
}

static bool list_knowledge(const Context *context, Json *items, Error *error) {
  const Json *entries = index_list(context->arena, &context->lab->workspace, error);
  JSON_EACH (entry, entries)
    add_item(items, json_get_text(entry, "id"), json_get_text(entry, "title"));
  return entries;
}

static bool show_knowledge(const Context *context, const char *name, Json *result, Error *error) {
  const Json *entries = index_find(context->arena, &context->lab->workspace, name, error);
  const Json *entry = json_first(entries);
  if (!entry) return entries;
  json_set(result, "title", json_get(entry, "title"));
  json_set(result, "evidence", json_get(entry, "evidence"));
  return show_file(context, json_get_text(entry, "path"), result, error);
}

static const char *skill_path(const Context *context, const char *name) {
  const char *path = str_format(context->arena, "skills/%s/SKILL.md", name);
  return !strchr(name, '/') && workspace_has(&context->lab->workspace, path) ? path : NULL;
}

static bool list_skills(const Context *context, Json *items, Error *error) {
  const Strings names = workspace_list(context->arena, &context->lab->workspace, "skills");
  EACH (name, names) {
    const char *path = skill_path(context, *name);
    if (!path) continue;
    const char *text = workspace_read(context->arena, &context->lab->workspace, path, error);
    Document skill;
    const bool readable = text && document_parse(context->arena, text, &skill, error);
    add_item(items, *name, readable ? json_get_text(skill.fields, "description") : error->message);
  }
  return true;
}

static bool show_skill(const Context *context, const char *name, Json *result, Error *error) {
  const char *path = skill_path(context, name);
  return !path || show_file(context, path, result, error);
}

static bool show_run(const Context *context, const char *name, Json *result, Error *error) {
  const Run *run = NULL;
  if (!runs_get_by_prefix(context->lab->store, context->arena, name, &run, error)) return false;
  if (run) json_set(result, "definition", run_to_json(context->arena, run));
  return true;
}

const Kind *catalog_kinds(void) {
  static const Kind KINDS[] = {
      {"op", list_ops, show_op},
      {"plan", list_plans, show_plan},
      {"suite", list_suites, show_suite},
      {"target", list_targets, show_target},
      {"doc", list_docs, show_doc},
      {"primitive", list_primitives, show_primitive},
      {"devlog", list_devlogs, show_devlog},
      {"skill", list_skills, show_skill},
      {"knowledge", list_knowledge, show_knowledge},
      {"run", NULL, show_run},
      {"source", list_sources, show_source},
      {0},
  };
  return KINDS;
}

const Kind *catalog_find_kind(const char *name, Error *error) {
  SCRATCH(arena);
  Strings names = {0};
  for (const Kind *kind = catalog_kinds(); kind->name; kind++) {
    if (str_equal(kind->name, name) || str_equal(str_format(arena, "%ss", kind->name), name))
      return kind;
    LIST_PUSH(arena, names, kind->name);
  }
  error_set(error, ERROR_BAD_INPUT, "there is no kind `%s`", name);
  error_suggest(error, name, names);
  return NULL;
}
