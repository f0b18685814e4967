// kwb history: the newest stored runs.
#include "render/views.h"
#include "tools/common.h"
#include "workspace/names.h"

enum { DEFAULT_LIMIT = 20 };

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  static const char *const KEYS[] = {"id",     "at",     "kind",    "plan",    "params",
                                     "tiling", "device", "verdict", "checked", "time_us"};
  Arena *arena = context->arena;
  const char *name = json_get_text(args, "plan");
  Json *where = json_object(arena);
  Entry entry = {0};
  Error unknown = {0};
  if (name) names_find(arena, &context->lab->workspace, name, &entry, &unknown);
  if (name) json_set_string(where, entry.is_op ? "op" : "plan", name);
  const Json *found = records_find(context->lab->store, arena, TABLE_RUNS, where, ORDER_NEWEST,
                                   json_get_int(args, "limit", DEFAULT_LIMIT), error);
  if (!found) return false;
  // A plan whose file is gone still has its runs.
  if (!json_count(found) && unknown.code != ERROR_NONE) {
    *error = unknown;
    return false;
  }
  Json *runs = json_set_array(result, "runs");
  JSON_EACH (stored, found) {
    Json *brief = json_push_object(runs);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) json_set(brief, KEYS[i], json_get(stored, KEYS[i]));
  }
  return true;
}

static void view(Screen *screen, const Json *result) {
  static const char *const HEADINGS[] = {"run",  "when (UTC)", "verdict", ">time",
                                         "plan", "tiling",     NULL};
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (stored, json_get(result, "runs")) {
    grid_add(&grid, str_format(arena, "%.12s", json_get_text(stored, "id")));
    grid_add(&grid, str_format(arena, "%.16s", json_get_text(stored, "at")));
    grid_add(&grid, json_get_text(stored, "verdict"));
    grid_add(&grid, show_time(arena, json_get_number(stored, "time_us")));
    grid_add(&grid, view_subject(arena, stored));
    grid_add(&grid, show_pairs(arena, json_get(stored, "tiling"), ","));
  }
  if (json_count(json_get(result, "runs"))) screen_grid(screen, &grid);
  if (!json_count(json_get(result, "runs")))
    screen_status(screen, TONE_NOTE, "Empty", "no runs yet; `kwb check` and `kwb tune` store them");
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_POSITIONAL, "Only this plan or op", NULL},
    {"limit", ARG_INT, 0, "How many runs (20; 0 for all)", NULL},
    {0},
};

const Tool HISTORY_TOOL = {
    .name = "history",
    .summary = "List stored runs, newest first",
    .args = ARGS,
    .run = run,
    .view = view,
};
