// kwb show: anything by its name.
#include "tools/catalog.h"
#include "versions/starter.h"

static bool not_found(const Context *context, const Kind *only, const char *name, Error *error) {
  Json *items = json_array(context->arena);
  for (const Kind *kind = catalog_kinds(); kind->name; kind++) {
    if (kind->list && (!only || kind == only)) kind->list(context, items, error);
  }
  Strings names = {0};
  JSON_EACH (item, items) LIST_PUSH(context->arena, names, json_get_text(item, "name"));
  error_set(error, ERROR_NOT_FOUND, "%s%s is named `%s`", only ? "no " : "nothing",
            only ? only->name : "", name);
  if (str_nearest(name, names)) return error_suggest(error, name, names);
  return HINT(error, "`kwb list` shows what there is");
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const char *name = json_get_text(args, "name");
  const char *kind_name = json_get_text(args, "kind");
  const Kind *only = kind_name ? catalog_find_kind(kind_name, error) : NULL;
  if (kind_name && !only) return false;
  for (const Kind *kind = catalog_kinds(); kind->name; kind++) {
    Json *found = json_object(context->arena);
    if (only && kind != only) continue;
    if (!kind->show(context, name, found, error)) return false;
    if (!json_count(found)) continue;
    json_set_string(result, "kind", kind->name);
    json_set_string(result, "name", name);
    json_merge(result, found);
    return true;
  }
  return not_found(context, only, name, error);
}

static void print_names(Screen *screen, const char *label, const Json *array) {
  Arena *arena = screen->text.arena;
  const Strings names = json_texts(arena, array);
  if (names.count)
    screen_print(screen, TONE_NOTE, "\n// %s: %s\n", label, str_join(arena, names, ", "));
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  if (json_get_text(result, "path"))
    screen_print(screen, TONE_NOTE, "// %s\n", json_get_text(result, "path"));
  const char *reason = json_get_text(result, "retired_reason");
  if (json_get_bool(result, "retired"))
    screen_print(screen, TONE_WARNING, "// retired%s%s\n", reason ? ": " : "",
                 reason ? reason : "");
  if (json_get(result, "definition"))
    screen_print(screen, TONE_PLAIN, "%s\n", json_pretty(arena, json_get(result, "definition")));
  if (json_get(result, "resolved")) {
    screen_print(screen, TONE_NOTE, "\n// with what it inherits\n");
    screen_print(screen, TONE_PLAIN, "%s\n", json_pretty(arena, json_get(result, "resolved")));
  }
  if (json_get_text(result, "text"))
    screen_print(screen, TONE_PLAIN, "%s", json_get_text(result, "text"));
  JSON_EACH (source, json_get(result, "sources")) {
    screen_print(screen, TONE_NOTE, "\n// %s\n", json_key(source));
    screen_print(screen, TONE_PLAIN, "%s", json_text(source));
  }
  const Json *starter = json_get(result, "starter");
  if (starter) {
    screen_print(screen, TONE_NOTE,
                 "\n// a starter for `kwb propose`: its definition and source\n");
    screen_print(screen, TONE_PLAIN, "%s\n\n%s",
                 json_pretty(arena, json_get(starter, "definition")),
                 json_get_text(starter, "source"));
  }
  print_names(screen, "its plans", json_get(result, "plans"));
  print_names(screen, "of these, retired", json_get(result, "retired_plans"));
}

static const Arg ARGS[] = {
    {"name", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL,
     "Of an op, plan, source file, suite, run, devlog, entry, skill, primitive or doc (`formats`, "
     "`primitives`)",
     NULL},
    {"kind", ARG_STRING, 0, "Which kind is meant, where names coincide", NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(kind, MEMBER_TEXT, 0, "What kind of thing was found"),
    FIELD(name, MEMBER_TEXT, 0, "The name that was asked for"),
    FIELD(path, MEMBER_TEXT, MEMBER_OPTIONAL, "Its file"),
    FIELD(definition, MEMBER_OBJECT, MEMBER_OPTIONAL, "The JSON of an op, plan, suite, target or run"),
    FIELD(resolved, MEMBER_OBJECT, MEMBER_OPTIONAL, "For a plan that extends another, its definition with all that it inherits"),
    FIELD(hash, MEMBER_TEXT, MEMBER_OPTIONAL, "A plan's hash, over its definition and sources"),
    FIELD(plans, MEMBER_ARRAY, MEMBER_OPTIONAL, "The names of an op's plans"),
    FIELD(retired_plans, MEMBER_ARRAY, MEMBER_OPTIONAL, "Those of its plans that are retired"),
    FIELD(retired, MEMBER_BOOL, MEMBER_OPTIONAL, "The plan is used only where it is named"),
    FIELD(retired_reason, MEMBER_TEXT, MEMBER_OPTIONAL | MEMBER_NULLABLE, "Why it was retired"),
    FIELD(gives_way, MEMBER_BOOL, MEMBER_OPTIONAL, "It is shipped, and an op of yours may take its name"),
    FIELD(sources, MEMBER_OBJECT, MEMBER_OPTIONAL, "The text of each source, by its path"),
    FIELD(starter, MEMBER_OBJECT, MEMBER_OPTIONAL, "For an op, a plan to begin with", .shape = STARTER_SHAPE),
    FIELD(title, MEMBER_TEXT, MEMBER_OPTIONAL | MEMBER_NULLABLE, "A knowledge entry's title"),
    FIELD(evidence, MEMBER_ARRAY, MEMBER_OPTIONAL, "The plans that bear the entry out"),
    FIELD(text, MEMBER_TEXT, MEMBER_OPTIONAL, "The text of anything that is no JSON"),
    {0},
};
// clang-format on

const Tool SHOW_TOOL = {
    .name = "show",
    .summary = "Open anything by name, a plan with its source",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
