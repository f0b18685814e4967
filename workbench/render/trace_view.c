// A trace in the terminal.
#include <math.h>

#include "render/views.h"

static const char *time_of(const Json *object, const char *key) {
  return show_short_time(json_arena(object), json_get_number(object, key));
}

static bool is_timed(const Json *stage) {
  return !isnan(json_get_number(stage, "time_us"));
}

static void view_blocks(Screen *screen, const Json *stage) {
  Text text = text_open(screen->text.arena);
  const long long blocks = json_get_int(stage, "blocks", 0);
  const long long logged = json_get_int(stage, "blocks_logged", 0);
  text_printf(&text, "%s, %lld block%s", json_get_text(stage, "kernel"), blocks,
              blocks == 1 ? "" : "s");
  if (logged < blocks) text_printf(&text, ", of which %lld were logged", logged);
  if (is_timed(stage)) {
    text_printf(&text, ": starts at %s and takes %s, at %.0f MHz", time_of(stage, "start_us"),
                time_of(stage, "time_us"), json_get_number(stage, "clock_mhz"));
    text_printf(&text, "\na block takes from %s to %s, typically %s",
                time_of(stage, "quickest_block_us"), time_of(stage, "slowest_block_us"),
                time_of(stage, "typical_block_us"));
  }
  if (json_get_int(stage, "sms", 0)) {
    text_printf(&text, "\neach of %lld SMs idles for %s before its blocks, and for %s after them",
                (long long)json_get_int(stage, "sms", 0), time_of(stage, "startup_us"),
                time_of(stage, "tail_us"));
  }
  screen_print(screen, TONE_PLAIN, "\n");
  screen_status(screen, TONE_NOTE, "Stage", "%s", text.data);
}

static void view_regions(Screen *screen, const Json *regions, bool timed) {
  Arena *arena = screen->text.arena;
  const char *const headings[] = {
      "",         "region", ">count", timed ? ">first" : NULL, ">typical",
      ">longest", ">total", ">share", ">between blocks",       NULL};
  Grid grid = grid_open(arena, headings);
  JSON_EACH (region, regions) {
    const bool waits = json_get_bool(region, "waits");
    grid_add_fields(&grid, region, waits ? "{letter} | wait: {name}" : "{letter} | {name}");
    grid_add(&grid, str_format(arena, "%g", round(json_get_number(region, "count") * 100) / 100));
    if (!timed) continue;
    grid_add(&grid, time_of(region, "first_us"));
    grid_add(&grid, time_of(region, "typical_us"));
    grid_add(&grid, time_of(region, "longest_us"));
    grid_add(&grid, time_of(region, "total_us"));
    grid_add(&grid, show_share(arena, json_get_number(region, "share")));
    grid_add(&grid, str_format(arena, "%s to %s", time_of(region, "least_us"),
                               time_of(region, "most_us")));
  }
  screen_grid(screen, &grid);
}

static void view_role(Screen *screen, const Json *role, bool timed) {
  Arena *arena = screen->text.arena;
  const Json *regions = json_get(role, "regions");
  const bool has_marks = json_count(regions) > 1;
  Text text = text_open(arena);
  text_printf(&text, "%s, warps %s", json_get_text(role, "name"), json_get_text(role, "warps"));
  if (timed) text_printf(&text, ": lives for %s", time_of(role, "life_us"));
  if (timed && has_marks)
    text_printf(&text, ", waits %s", show_share(arena, json_get_number(role, "wait_share")));
  if (!isnan(json_get_number(role, "startup_us")))
    text_printf(&text, ", first works after %s", time_of(role, "startup_us"));
  if (timed) text_printf(&text, ", ends %s before its block", time_of(role, "tail_us"));
  if (json_get(role, "regions_left_out")) {
    text_printf(&text, "\nits %lld shortest regions are left out",
                (long long)json_get_int(role, "regions_left_out", 0));
  }
  screen_print(screen, TONE_PLAIN, "\n");
  screen_status(screen, TONE_NOTE, "Role", "%s", text.data);
  if (has_marks) view_regions(screen, regions, timed);
}

static void view_lanes(Screen *screen, const Json *lanes) {
  Arena *arena = screen->text.arena;
  if (!json_count(lanes)) return;
  const char *scale = str_format(arena, "each letter is %s", time_of(json_first(lanes), "cell_us"));
  const char *const headings[] = {"block", "warp", scale, NULL};
  Grid grid = grid_open(arena, headings);
  JSON_EACH (lane, lanes) {
    const bool slowest = json_get_bool(lane, "slowest");
    grid_add_fields(&grid, lane, slowest ? "{block}, slowest" : "{block}, typical");
    grid_add_fields(&grid, lane, "{warp} {role} | {cells}");
  }
  screen_print(screen, TONE_PLAIN, "\n");
  screen_grid(screen, &grid);
}

static void view_stage(Screen *screen, const Json *stage) {
  view_blocks(screen, stage);
  JSON_EACH (role, json_get(stage, "roles")) view_role(screen, role, is_timed(stage));
  if (json_get(stage, "roles_left_out"))
    screen_fields(screen, TONE_WARNING, "Left out", stage, "{roles_left_out} more roles");
  view_lanes(screen, json_get(stage, "lanes"));
}

void view_trace(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  if (!json_get(result, "traced")) {
    view_attempt(screen, result);
    return;
  }
  const Report report = report_read(result);
  screen_status(screen, TONE_GOOD, "Traced", "%s", view_subject(arena, result));
  if (report.gpu_error) screen_status(screen, TONE_WARNING, "No GPU", "%s", report.gpu_error);
  view_tiling(screen, &report);
  if (report.timing.measured) {
    view_timing(screen, report.timing);
    screen_status(screen, TONE_NOTE, "Overhead", "%+.1f%% (%+.1f%% to %+.1f%%): %s when traced",
                  100 * json_get_number(result, "overhead"),
                  100 * json_get_number(result, "overhead_low"),
                  100 * json_get_number(result, "overhead_high"), time_of(result, "traced_us"));
  } else {
    screen_status(screen, TONE_WARNING, "Simulated",
                  "these are the counts at the params above; times need a GPU");
  }
  screen_texts(screen, TONE_WARNING, "Note", json_get(result, "notes"));
  JSON_EACH (stage, json_get(result, "traced")) view_stage(screen, stage);
  screen_print(screen, TONE_PLAIN, "\n");
  screen_texts(screen, TONE_GOOD, "Wrote", json_get(result, "perfetto"));
  if (report.run) screen_status(screen, TONE_FAINT, "Run", "%.12s", report.run);
}
