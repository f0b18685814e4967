// What `kwb history` answers, for a terminal.
#include <math.h>

#include "render/views.h"

static void view_diff(Screen *screen, const Json *result) {
  const Strings lines = str_split(screen->text.arena, json_get_text(result, "diff"), '\n');
  EACH (line, lines) {
    Tone tone = **line == '+' ? TONE_GOOD : **line == '-' ? TONE_BAD : TONE_PLAIN;
    if (**line == '@' || str_starts(*line, "+++ ") || str_starts(*line, "--- ")) tone = TONE_NOTE;
    if (**line) screen_print(screen, tone, "%s\n", *line);
  }
  if (!lines.count) screen_status(screen, TONE_NOTE, "Same", "the two versions do not differ");
}

// Whether a later node hangs from the same branch at this depth.
static bool branch_goes_on(const Json *node, int64_t depth) {
  while ((node = json_next(node)) && json_get_int(node, "depth", 0) > depth) {
  }
  return json_get_int(node, "depth", -1) == depth;
}

static const char *branch_of(Arena *arena, const Json *node) {
  const int64_t depth = json_get_int(node, "depth", 0);
  Text text = text_open(arena);
  for (int64_t level = 1; level < depth; level++)
    text_append(&text, branch_goes_on(node, level) ? "| " : "  ");
  if (depth) text_append(&text, branch_goes_on(node, depth) ? "|-" : "`-");
  text_append(&text, json_get_text(node, "plan"));
  return text.data;
}

// Such as " (source changed since)", or nothing.
static const char *note_changes(Arena *arena, const Json *json) {
  const Strings names = json_texts(arena, json_get(json, "changed"));
  if (names.count == 1 && json_get(json, "current") && str_equal(names.items[0], "source"))
    return " (changed since)";
  return names.count ? str_format(arena, " (%s changed since)", str_join(arena, names, " and "))
                     : "";
}

static void view_more(Screen *screen, const Json *json, const char *key, const char *what) {
  const long long more = json_get_int(json, key, 0);
  if (more) screen_print(screen, TONE_FAINT, "  %lld more %s --limit 0\n\n", more, what);
}

static void view_lineage(Screen *screen, const Json *lineage) {
  static const char *const HEADINGS[] = {"version", "verdict", "summary", NULL};
  Grid grid = grid_open(screen->text.arena, HEADINGS);
  JSON_EACH (node, lineage) {
    const char *earlier = json_get_text(node, "earlier_verdict");
    grid_add(&grid, str_format(grid.arena, "%s%s", branch_of(grid.arena, node),
                               json_get_bool(node, "retired") ? " (retired)" : ""));
    grid_add(&grid,
             earlier ? str_format(grid.arena, "was %s%s", earlier, note_changes(grid.arena, node))
                     : json_get_text(node, "verdict"));
    grid_add(&grid, json_get_bool(node, "has_file") ? json_get_text(node, "summary")
                                                    : "(only in the store)");
  }
  screen_grid(screen, &grid);
  screen_print(screen, TONE_PLAIN, "\n");
}

static void view_leaderboard(Screen *screen, const Json *board) {
  static const char *const HEADINGS[] = {"plan", ">time", ">roofline", "tiling", "run", NULL};
  Arena *arena = screen->text.arena;
  screen_print(screen, TONE_NOTE, "  %s on %s%s%s\n",
               show_pairs(arena, json_get(board, "params"), " "), json_get_text(board, "device"),
               str_equal(json_get_text(board, "cache"), "warm") ? ", warm L2" : "",
               view_tolerance(arena, board));
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (entry, json_get(board, "entries")) {
    const double time_us = json_get_number(entry, "time_us");
    grid_add(&grid,
             str_format(arena, "%s%s", json_get_text(entry, "plan"), note_changes(arena, entry)));
    grid_add(&grid, isnan(time_us) ? "not timed" : show_time(arena, time_us));
    grid_add(&grid, show_share(arena, json_get_number(board, "floor_us") / time_us));
    grid_add_fields(&grid, entry, "{tiling:tiling} | {run:.12s}");
  }
  screen_grid(screen, &grid);
  screen_print(screen, TONE_PLAIN, "\n");
  view_more(screen, board, "more_entries", "entries: give");
}

static void view_runs(Screen *screen, const Json *runs) {
  static const char *const HEADINGS[] = {"run",  "when (UTC)", "verdict", ">time",
                                         "plan", "tiling",     NULL};
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  JSON_EACH (stored, runs) {
    grid_add_fields(&grid, stored, "{id:.12s} | {at:.16s}");
    grid_add(&grid, str_format(arena, "%s%s%s", json_get_text(stored, "verdict"),
                               view_tolerance(arena, stored), note_changes(arena, stored)));
    grid_add(&grid, show_time(arena, json_get_number(stored, "time_us")));
    grid_add(&grid, view_subject(arena, stored));
    grid_add(&grid, show_pairs(arena, json_get(stored, "tiling"), ","));
  }
  if (json_count(runs)) screen_grid(screen, &grid);
  if (!json_count(runs))
    screen_status(screen, TONE_NOTE, "Empty", "no runs yet; `kwb check` and `kwb tune` store them");
}

void view_history(Screen *screen, const Json *result) {
  if (json_get(result, "diff")) {
    view_diff(screen, result);
    return;
  }
  if (json_count(json_get(result, "lineage"))) view_lineage(screen, json_get(result, "lineage"));
  view_more(screen, result, "more_versions", "versions: give");
  JSON_EACH (board, json_get(result, "leaderboards")) view_leaderboard(screen, board);
  JSON_EACH (board, json_get(result, "earlier_leaderboards")) view_leaderboard(screen, board);
  view_more(screen, result, "more_leaderboards", "leaderboards: name params, or give");
  view_runs(screen, json_get(result, "runs"));
}
