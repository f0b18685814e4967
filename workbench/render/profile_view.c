// A profile on a terminal.
#include <math.h>

#include "render/views.h"

enum { TIMELINE_WIDTH = 24, MNEMONIC_WIDTH = 30, SOURCE_WIDTH = 48, SECTOR_BYTES = 32 };
enum { MOST_PARTS = 7, MOST_PARTS_OF_LINE = 2 };

static void set_apart(Screen *screen, const Grid *grid) {
  screen_print(screen, TONE_PLAIN, "\n");
  screen_grid(screen, grid);
  screen_print(screen, TONE_PLAIN, "\n");
}

static const char *timeline(Arena *arena, const Json *stage, double span_us) {
  const double start = json_get_number(stage, "start_us") / span_us * TIMELINE_WIDTH;
  const double end = start + json_get_number(stage, "time_us") / span_us * TIMELINE_WIDTH;
  if (!isfinite(end)) return NULL;
  Text bar = text_open(arena);
  for (int i = 0; i < TIMELINE_WIDTH; i++) text_append(&bar, i + 1 > start && i < end ? "#" : ".");
  return bar.data;
}

static void view_stages(Screen *screen, const Json *report, const Json *main) {
  Arena *arena = screen->text.arena;
  const Json *stages = json_get(report, "stages");
  const bool has_timeline = json_count(stages) > 1 && json_get_bool(report, "measured");
  const char *const headings[] = {
      "kernel", ">time",   ">grid",      ">waves",     ">regs",
      ">smem",  ">spills", ">occupancy", "limited by", has_timeline ? "timeline" : NULL,
      NULL};
  Grid grid = grid_open(arena, headings);
  JSON_EACH (stage, stages) {
    grid_add_fields(
        &grid, stage,
        "{kernel} | {time_us:time} | {blocks} x {threads} | {waves:.2f} | {registers} | "
        "{smem_bytes:bytes} | {spill_bytes:bytes} | {occupancy:share} | {limiter}");
    if (has_timeline) grid_add(&grid, timeline(arena, stage, json_get_number(report, "time_us")));
  }
  set_apart(screen, &grid);
  if (has_timeline) {
    screen_fields(screen, TONE_NOTE, "Pipeline", report,
                  "{overlap_share:share} of the stages' time overlaps; "
                  "for {gap_share:share} of the whole nothing runs");
  }
  if (json_count(stages) > 1) screen_fields(screen, TONE_NOTE, "Main stage", main, "{kernel}");
}

// "memory 61%, barrier 12%": the largest members, as shares of `whole`.
static const char *largest_parts(Arena *arena, const Json *members, double whole, int most) {
  Json *left = json_clone(arena, members);
  json_remove(left, "total");
  json_remove(left, "other");
  Text text = text_open(arena);
  for (int part = 0; part < most && json_count(left); part++) {
    const Json *largest = json_first(left);
    JSON_EACH (member, left) {
      if (json_as_number(member) > json_as_number(largest)) largest = member;
    }
    if (!(json_as_number(largest) / whole >= 0.01)) break;
    text_separate(&text, ", ");
    text_printf(&text, "%s %s", json_key(largest),
                show_share(arena, json_as_number(largest) / whole));
    json_remove(left, json_key(largest));
  }
  return text.data;
}

static void view_code(Screen *screen, const Json *stage) {
  Arena *arena = screen->text.arena;
  const Json *instructions = json_get(stage, "instructions");
  if (!json_count(instructions)) return;
  Text text = text_open(arena);
  text_append(&text, show_fields(arena, instructions, "{total} PTX instructions"));
  if (json_get_int(stage, "load_bytes", 0))
    text_append(&text, show_fields(arena, stage, ", {load_bytes}-byte loads"));
  if (json_get_int(stage, "store_bytes", 0))
    text_append(&text, show_fields(arena, stage, ", {store_bytes}-byte stores"));
  screen_status(
      screen, TONE_NOTE, "Code", "%s\n%s", text.data,
      largest_parts(arena, instructions, json_get_number(instructions, "total"), MOST_PARTS));
}

// A ratio may come from a handful of accesses, so a bad one is given with its size.
static void append_size(Text *text, const Json *figures, const char *key) {
  const double traffic = json_get_number(figures, key);
  if (traffic >= 0.005) text_printf(text, " (wasting %.2fx the op's bytes)", traffic);
  if (traffic < 0.005) text_append(text, " (wasting next to nothing)");
}

// What both the counters and the simulator can tell.
static const char *access_quality(Arena *arena, const Json *figures) {
  const double sector_efficiency = json_get_number(figures, "sector_efficiency");
  const double bank_conflicts = json_get_number(figures, "bank_conflicts");
  Text text = text_open(arena);
  if (!isnan(json_get_number(figures, "active_lanes")))
    text_printf(&text, "%.1f of 32 lanes active", json_get_number(figures, "active_lanes"));
  if (!isnan(sector_efficiency)) {
    text_separate(&text, ", ");
    text_printf(&text, "%s of each sector used", show_share(arena, sector_efficiency));
    if (sector_efficiency < 0.9) append_size(&text, figures, "unused_traffic");
  }
  if (!isnan(bank_conflicts)) {
    text_separate(&text, ", ");
    text_printf(&text, "%.2fx the ideal shared-memory passes", bank_conflicts);
    if (bank_conflicts > 1.1) append_size(&text, figures, "conflict_traffic");
  }
  return text.data;
}

static void view_stalled_lines(Screen *screen, const Json *lines) {
  Arena *arena = screen->text.arena;
  const char *const headings[] = {"line", ">time", "stalls", "at", "source", NULL};
  Grid grid = grid_open(arena, headings);
  JSON_EACH (line, lines) {
    const char *text = json_get_text(line, "text");
    grid_add_fields(&grid, line, json_get_text(line, "file") ? "{file}:{line}" : "-");
    grid_add_fields(&grid, line, "{share:share}");
    grid_add(&grid, largest_parts(arena, json_get(line, "stalls"), 1, MOST_PARTS_OF_LINE));
    grid_add(&grid, str_clip(arena, json_get_text(line, "instruction"), MNEMONIC_WIDTH));
    grid_add(&grid, text ? str_clip(arena, text, SOURCE_WIDTH) : NULL);
  }
  set_apart(screen, &grid);
}

static void view_counters(Screen *screen, const Json *report, const Json *counters) {
  Arena *arena = screen->text.arena;
  if (!json_count(counters)) {
    screen_texts(screen, TONE_WARNING, "No counters", json_get(report, "no_counters"));
    return;
  }
  screen_fields(screen, TONE_NOTE, "Busy", counters,
                "device memory {dram_share:share}, L2 {l2_share:share}, L1 {l1_share:share}, "
                "issue slots {issue_share:share}, tensor cores {tensor_share:share}; "
                "occupancy {achieved_occupancy:share}");
  screen_status(screen, TONE_NOTE, "Traffic",
                "%.2fx the op's bytes in device memory, %.2fx read from L2, which hits %s",
                json_get_number(report, "dram_traffic"), json_get_number(report, "l2_traffic"),
                show_share(arena, json_get_number(counters, "l2_hit_rate")));
  screen_status(screen, TONE_NOTE, "Accesses", "%s", access_quality(arena, counters));
  screen_status(screen, TONE_NOTE, "Stalls", "%s",
                largest_parts(arena, json_get(counters, "stalls"), 1, MOST_PARTS));
  if (json_count(json_get(counters, "lines")))
    view_stalled_lines(screen, json_get(counters, "lines"));
  screen_texts(screen, TONE_WARNING, "No lines", json_get(counters, "no_lines"));
}

static void view_lines(Screen *screen, const Json *lines) {
  Arena *arena = screen->text.arena;
  const char *const headings[] = {"line",    "instruction", ">global", ">in sectors",
                                  ">shared", ">passes",     NULL};
  Grid grid = grid_open(arena, headings);
  JSON_EACH (line, lines) {
    const double bytes =
        json_get_number(line, "read_bytes") + json_get_number(line, "written_bytes");
    const double passes =
        json_get_number(line, "wavefronts") / json_get_number(line, "ideal_wavefronts");
    grid_add_fields(&grid, line, "{file}:{line}");
    grid_add(&grid, str_clip(arena, json_get_text(line, "instruction"), MNEMONIC_WIDTH));
    grid_add(&grid, show_quantity(arena, bytes, "B"));
    grid_add(&grid, show_quantity(arena, SECTOR_BYTES * json_get_number(line, "sectors"), "B"));
    grid_add_fields(&grid, line, "{shared_bytes:bytes}");
    grid_add(&grid, isnan(passes) ? NULL : str_format(arena, "%.2fx", passes));
  }
  set_apart(screen, &grid);
}

static void view_counts(Screen *screen, const Json *counted, const Json *counts) {
  Arena *arena = screen->text.arena;
  if (!json_count(counts)) return;
  const char *traffic =
      show_fields(arena, counted,
                  "{params}\n{bytes:bytes} of global traffic, in {sector_bytes:bytes} of sectors; "
                  "the plan models {model_bytes:bytes}, the op needs {op_bytes:bytes}");
  screen_status(screen, TONE_NOTE, "Simulated", "%s\n%s", traffic, access_quality(arena, counts));
  if (json_count(json_get(counts, "lines"))) view_lines(screen, json_get(counts, "lines"));
}

static void view_diagnosis(Screen *screen, const Json *report) {
  const char *name = json_get_text(report, "bottleneck");
  const bool predicted = str_equal(json_get_text(report, "basis"), "predicted");
  screen_status(screen, TONE_WARNING, "Bottleneck", "%s%s: %s", name ? name : "unknown",
                predicted ? " (predicted)" : "", json_get_text(report, "bottleneck_reason"));
  JSON_EACH (suggestion, json_get(report, "suggestions")) {
    screen_status(screen, TONE_GOOD, "Try", "%s: %s\nsince %s", json_get_text(suggestion, "id"),
                  json_get_text(suggestion, "title"),
                  show_pairs(screen->text.arena, json_get(suggestion, "because"), ", "));
  }
}

void view_profile(Screen *screen, const Json *report) {
  view_attempt(screen, report);
  if (!json_get(report, "main_stage")) return;
  const Json *main =
      json_at(json_get(report, "stages"), (size_t)json_get_int(report, "main_stage", 0));
  view_stages(screen, report, main);
  view_code(screen, main);
  view_counters(screen, report, json_get(main, "counters"));
  view_counts(screen, json_get(report, "counted"), json_get(main, "counts"));
  view_diagnosis(screen, report);
}
