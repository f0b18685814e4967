// kwb list: what there is, in the workspace and the corpus.
#include "tools/catalog.h"

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const char *name = json_get_text(args, "kind");
  const Kind *only = name ? catalog_find_kind(name, error) : NULL;
  if (name && !only) return false;
  if (only && !only->list) {
    error_set(error, ERROR_BAD_INPUT, "there are too many %ss to list", only->name);
    return HINT(error, "`kwb history` lists runs");
  }
  for (const Kind *kind = catalog_kinds(); kind->name; kind++) {
    const bool usual = str_equal(kind->name, "op") || str_equal(kind->name, "plan") ||
                       str_equal(kind->name, "suite");
    if (only ? kind != only : !usual) continue;
    const char *plural = str_equal(kind->name, "knowledge")
                             ? kind->name
                             : str_format(context->arena, "%ss", kind->name);
    if (!kind->list(context, json_set_array(result, plural), error)) return false;
  }
  if (only) return true;
  Json *kinds = json_set_array(result, "kinds");
  for (const Kind *kind = catalog_kinds(); kind->name; kind++) {
    if (kind->list) json_push(kinds, json_string(context->arena, kind->name));
  }
  return true;
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  JSON_EACH (items, result) {
    if (str_equal(json_key(items), "kinds")) continue;
    const char *const headings[] = {json_key(items), "summary", NULL};
    Grid grid = grid_open(arena, headings);
    JSON_EACH (item, items) {
      const bool retired = json_get_bool(item, "retired");
      grid_add_fields(&grid, item, retired ? "{name} (retired) | {summary}" : "{name} | {summary}");
    }
    screen_grid(screen, &grid);
    if (json_next(items)) screen_print(screen, TONE_PLAIN, "\n");
  }
  const Strings kinds = json_texts(arena, json_get(result, "kinds"));
  if (kinds.count)
    screen_print(screen, TONE_FAINT, "  `kwb list KIND` lists any of: %s\n",
                 str_join(arena, kinds, ", "));
}

static const Arg ARGS[] = {
    {"kind", ARG_STRING, ARG_POSITIONAL, "Only this kind; with none, the answer names the kinds",
     NULL},
    {0},
};

// clang-format off
static const Member ITEM[] = {
    FIELD(name, MEMBER_TEXT, 0, "What `show` takes"),
    FIELD(summary, MEMBER_TEXT, MEMBER_NULLABLE, "What it is, or what is wrong with its file"),
    FIELD(op, MEMBER_TEXT, MEMBER_OPTIONAL, "The op that a plan answers"),
    FIELD(retired, MEMBER_BOOL, MEMBER_OPTIONAL, "The plan is used only where it is named"),
    {0},
};

static const Member RESULT[] = {
    FIELD(ops, MEMBER_ARRAY, MEMBER_OPTIONAL, "The ops", .shape = ITEM),
    FIELD(plans, MEMBER_ARRAY, MEMBER_OPTIONAL, "The plans", .shape = ITEM),
    FIELD(suites, MEMBER_ARRAY, MEMBER_OPTIONAL, "The suites", .shape = ITEM),
    FIELD(targets, MEMBER_ARRAY, MEMBER_OPTIONAL, "The GPUs that are described", .shape = ITEM),
    FIELD(docs, MEMBER_ARRAY, MEMBER_OPTIONAL, "The pages of the manual", .shape = ITEM),
    FIELD(primitives, MEMBER_ARRAY, MEMBER_OPTIONAL, "The headers that kernels may include", .shape = ITEM),
    FIELD(sources, MEMBER_ARRAY, MEMBER_OPTIONAL, "The files under kernels/", .shape = ITEM),
    FIELD(devlogs, MEMBER_ARRAY, MEMBER_OPTIONAL, "The devlogs", .shape = ITEM),
    FIELD(skills, MEMBER_ARRAY, MEMBER_OPTIONAL, "The guides for agents", .shape = ITEM),
    FIELD(knowledge, MEMBER_ARRAY, MEMBER_OPTIONAL, "The entries of the knowledge base", .shape = ITEM),
    FIELD(kinds, MEMBER_ARRAY, MEMBER_OPTIONAL, "Without `kind`, the kinds that can be listed"),
    {0},
};
// clang-format on

const Tool LIST_TOOL = {
    .name = "list",
    .summary = "List ops, plans and suites, or things of another kind",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
