#include "render/devlog.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "render/screen.h"
#include "workspace/names.h"

static const char TABLE_END[] = "<!-- /kwb:table -->\n";
static const char HEADINGS[] = "| Params | Device | Time | Roofline | Baseline | Tiling |\n"
                               "|---|---|--:|--:|---|---|\n";

const char *devlog_path(Arena *arena, const char *plan) {
  return str_format(arena, "devlogs/%s.md", name_design(arena, plan));
}

// A cell stays one cell of plain text, whatever a device or a target is called.
static void append_cell(Text *row, const char *text) {
  text_append(row, " ");
  for (const char *c = text; *c; c++) {
    if (strchr("|<>\\`*", *c)) text_append(row, "\\");
    text_append_bytes(row, (unsigned char)*c < ' ' ? " " : c, 1);
  }
  text_append(row, " |");
}

// The start of a row, by which it is known.
static Text row_key(Arena *arena, const Json *report, const char *device) {
  Text row = text_open(arena);
  text_append(&row, "|");
  append_cell(&row, show_pairs(arena, json_get(report, "params"), " "));
  append_cell(&row, str_equal(json_get_text(report, "cache"), "warm")
                        ? str_format(arena, "%s, warm L2", device)
                        : device);
  return row;
}

static const char *whole_row(Arena *arena, const Json *report, const char *device) {
  Text row = row_key(arena, report, device);
  const double time_us = json_get_number(report, "time_us");
  const double speedup = json_get_number(report, "speedup");
  append_cell(&row, isnan(time_us) ? "checked, not timed" : show_time(arena, time_us));
  append_cell(&row, show_share(arena, json_get_number(report, "roofline_share")));
  append_cell(&row, isnan(speedup) ? "-"
                                   : str_format(arena, "%s %s", show_ratio(arena, speedup),
                                                json_get_text(report, "baseline")));
  append_cell(&row, show_pairs(arena, json_get(report, "tiling"), " "));
  return row.data;
}

static void append_table(Text *log, const char *marker, const char *old_table, const char *key,
                         const char *row) {
  Strings rows = {0};
  const Strings lines = str_split(log->arena, str_starts(old_table, marker) ? old_table : "", '\n');
  EACH (line, lines) {
    const bool is_data = str_starts(*line, "| ") && !str_starts(*line, "| Params |");
    if (is_data && !str_starts(*line, key)) LIST_PUSH(log->arena, rows, *line);
  }
  LIST_PUSH(log->arena, rows, row);
  strings_sort(rows);
  text_printf(log, "%s\n%s%s\n\n%s", marker, HEADINGS, str_join(log->arena, rows, "\n"), TABLE_END);
}

// Where a missing table goes: at the end of the version's section, which is made if need be.
static size_t place_for_table(Text *log, const Plan *plan) {
  const char *heading = strstr(log->data, str_format(log->arena, "\n## %s\n", plan->name));
  const char *next = heading ? strstr(heading + 1, "\n## ") : NULL;
  if (next) return (size_t)(next - log->data);
  const char *summary = json_get_text(plan->json, "summary");
  if (!heading) text_printf(log, "\n## %s\n", plan->name);
  if (!heading && summary && !strpbrk(summary, "<\n"))
    text_printf(log, "\n%s\n", summary + strspn(summary, "# "));
  return log->length;
}

static const char *with_row(Arena *arena, const char *old, const Plan *plan, const Json *report,
                            const char *device) {
  Text log = text_open(arena);
  text_printf(&log, "%s%s", old, str_ends(old, "\n") ? "" : "\n");
  const char *start = strstr(log.data, str_format(arena, "<!-- kwb:table %s ", plan->name));
  const char *end = start ? strstr(start, TABLE_END) : NULL;
  const char *next_marker = start ? strstr(start + 1, "<!-- kwb:") : NULL;
  if (next_marker && end > next_marker) end = NULL;  // someone removed this table's end

  const size_t from = end ? (size_t)(start - log.data) : place_for_table(&log, plan);
  const size_t to = end ? from + (size_t)(end - start) + strlen(TABLE_END) : from;
  Text updated = text_open(arena);
  text_append_bytes(&updated, log.data, from);
  if (!end) text_append(&updated, "\n");
  append_table(&updated,
               str_format(arena, "<!-- kwb:table %s %.12s -->\n", plan->name, plan->digest.hex),
               arena_copy(arena, log.data + from, to - from), row_key(arena, report, device).data,
               whole_row(arena, report, device));
  text_append(&updated, log.data + to);
  return updated.data;
}

bool devlog_record(const Workspace *workspace, const Plan *plan, const Json *report,
                   const char *device, Error *error) {
  const int lock = workspace_lock(workspace, error);
  if (lock < 0) return false;
  Arena *arena = arena_open();
  const char *path = devlog_path(arena, plan->name);
  const char *old = workspace_has(workspace, path)
                        ? workspace_read(arena, workspace, path, error)
                        : str_format(arena, "# %s\n", name_design(arena, plan->name));
  const bool ok =
      old && workspace_write(workspace, path, with_row(arena, old, plan, report, device), error);
  arena_close(arena);
  close(lock);
  return ok;
}
