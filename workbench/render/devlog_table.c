#include "render/devlog_table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "judge/judge.h"
#include "render/screen.h"
#include "store/records.h"

static const char HEADINGS[] =
    "| Params | Device | Time | Against parent | Roofline | Baseline | Bottleneck | Tiling |";
static const char RULE[] = "|---|---|--:|---|--:|---|---|---|";
static const char NO_RUNS[] = "*No stored run of this source.*";

// What one version did on one problem and device.
typedef struct {
  const char *key;   // the row's first two cells
  const Json *best;  // the fastest run that holds; else the newest
} Row;

typedef LIST(Row) Rows;

bool devlog_table_owns(const char *line) {
  return !*line || *line == '|' || str_equal(line, NO_RUNS);
}

bool devlog_table_is_row(const char *line) {
  return str_starts(line, "| ") && !str_starts(line, "| Params |");
}

// A cell stays one cell of plain text, whatever a device or a target is called.
static void append_cell(Text *row, const char *text) {
  text_append(row, " ");
  for (const char *c = text; *c; c++) {
    if (strchr("|<>\\`*[", *c)) text_append(row, "\\");
    text_append_bytes(row, (unsigned char)*c < ' ' ? " " : c, 1);
  }
  text_append(row, " |");
}

static bool is_simulated(const Json *run) {
  return str_equal(json_get_text(run, "device"), "sim");
}

static const char *row_key(Arena *arena, const Json *run) {
  Text device = text_open(arena);
  if (is_simulated(run)) text_append(&device, "simulated ");
  text_append(&device, json_get_text(run, is_simulated(run) ? "target" : "device"));
  if (str_equal(json_get_text(run, "cache"), "warm")) text_append(&device, ", warm L2");
  Text row = text_open(arena);
  text_append(&row, "|");
  append_cell(&row, show_pairs(arena, json_get(run, "params"), " "));
  append_cell(&row, device.data);
  return row.data;
}

static bool agree(const Json *a, const Json *b, const char *field) {
  return json_equal(json_get(a, field), json_get(b, field));
}

static bool has_passed(const Json *run) {
  return str_equal(json_get_text(run, "verdict"), "pass");
}

// A pass stops counting once the same program has been caught out, as it does for the leaderboard.
static bool is_overruled(const Json *runs, const Json *run) {
  JSON_EACH (other, runs) {
    const char *verdict = json_get_text(other, "verdict");
    if ((str_equal(verdict, "wrong") || str_equal(verdict, "fault")) &&
        agree(run, other, "program_hash") && agree(run, other, "op_hash"))
      return true;
  }
  return false;
}

static bool is_better(const Json *run, const Json *best) {
  if (!has_passed(run) || !agree(run, best, "op_hash")) return false;
  const double time_us = json_get_number(run, "time_us");
  return !has_passed(best) || (!isnan(time_us) && !(json_get_number(best, "time_us") <= time_us));
}

static Row *find_row(Rows rows, const char *key) {
  EACH (row, rows) {
    if (str_equal(row->key, key)) return row;
  }
  return NULL;
}

static Rows gather_rows(Arena *arena, const Json *runs) {
  Rows rows = {0};
  JSON_EACH (run, runs) {
    if (has_passed(run) && (!json_get_bool(run, "checked") || is_overruled(runs, run))) continue;
    const char *key = row_key(arena, run);
    Row *row = find_row(rows, key);
    if (!row) LIST_PUSH(arena, rows, (Row){key, run});
    if (row && is_better(run, row->best)) row->best = run;
  }
  return rows;
}

// The newest come first.
static const Json *runs_of(Arena *arena, Store *store, const Plan *plan, Error *error) {
  Json *where = json_object(arena);
  json_set_string(where, "plan", plan->name);
  json_set_string(where, "plan_hash", plan->digest.hex);
  json_set_int(where, "judge", JUDGE_VERSION);
  return records_find(store, arena, TABLE_RUNS, where, ORDER_NEWEST, 0, error);
}

// The newest profile of the very program that the row shows, or NULL.
static const char *find_bottleneck(Arena *arena, const Json *runs, const Row *row) {
  JSON_EACH (run, runs) {
    const Json *detail = json_get(run, "detail");
    const char *name = json_get_text(detail, "bottleneck");
    const char *reason = json_get_text(detail, "bottleneck_reason");
    if (name && reason && agree(run, row->best, "program_hash") &&
        str_equal(row_key(arena, run), row->key))
      return str_format(arena, "%s%s: %s", name, is_simulated(run) ? " (predicted)" : "", reason);
  }
  return NULL;
}

// NULL unless both were timed on the same question.
static const char *against_parent(Arena *arena, const Row *row, const Row *parent) {
  if (!parent || !agree(row->best, parent->best, "op_hash")) return NULL;
  const double parent_us = json_get_number(parent->best, "time_us");
  const double ratio = parent_us / json_get_number(row->best, "time_us");
  if (!isfinite(ratio)) return NULL;
  return str_format(arena, "%s (%s)", show_ratio(arena, ratio), show_time(arena, parent_us));
}

static const char *time_cell(Arena *arena, const Json *run) {
  if (!has_passed(run)) return json_get_text(run, "verdict");
  const double time_us = json_get_number(run, "time_us");
  return isnan(time_us) ? "checked, not timed" : show_time(arena, time_us);
}

static const char *baseline_cell(Arena *arena, const Json *detail) {
  const double speedup = json_get_number(detail, "speedup");
  if (isnan(speedup)) return "-";
  return str_format(arena, "%s %s", show_ratio(arena, speedup),
                    json_display(arena, json_get(detail, "baseline")));
}

static const char *print_row(Arena *arena, const Row *row, const char *comparison,
                             const char *bottleneck) {
  const Json *detail = json_get(row->best, "detail");
  Text line = text_open(arena);
  text_append(&line, row->key);
  append_cell(&line, time_cell(arena, row->best));
  append_cell(&line, comparison ? comparison : "-");
  append_cell(&line, show_share(arena, json_get_number(detail, "roofline_share")));
  append_cell(&line, baseline_cell(arena, detail));
  append_cell(&line, bottleneck ? bottleneck : "-");
  append_cell(&line, show_pairs(arena, json_get(row->best, "tiling"), " "));
  return line.data;
}

static const char *suggest(Arena *arena, const char *tool, const char *plan, const Row *row,
                           const char *purpose) {
  return str_format(arena, "%s %s at %s, %s", tool, plan,
                    show_pairs(arena, json_get(row->best, "params"), " "), purpose);
}

// Takes the earlier line with the row's key out of `earlier`. Returns it if it has a time and the
// row is a mere check, which says less.
static const char *take_earlier(Strings earlier, const Row *row) {
  const char *timed = NULL;
  EACH (line, earlier) {
    if (!str_starts(*line, row->key)) continue;
    const char *rest = *line + strlen(row->key);
    if (isdigit((unsigned char)rest[strspn(rest, " ")])) timed = *line;
    *line = "";
  }
  return has_passed(row->best) && isnan(json_get_number(row->best, "time_us")) ? timed : NULL;
}

bool devlog_table(Arena *arena, const Workspace *workspace, Store *store, const Plan *plan,
                  Strings earlier, DevlogTable *table, Error *error) {
  const char *parent_name = json_get_text(plan->json, "parent");
  Error gone;
  const Plan *parent = parent_name ? plan_load(arena, workspace, parent_name, &gone) : NULL;
  const Json *runs = runs_of(arena, store, plan, error);
  const Json *parent_runs = parent ? runs_of(arena, store, parent, error) : NULL;
  if (!runs || (parent && !parent_runs)) return false;
  const Rows rows = gather_rows(arena, runs);
  const Rows parent_rows = gather_rows(arena, parent_runs);

  Strings lines = {0};
  table->next = rows.count ? NULL : str_format(arena, "evaluate %s, for its table", plan->name);
  EACH (row, rows) {
    const char *comparison = against_parent(arena, row, find_row(parent_rows, row->key));
    const char *bottleneck = has_passed(row->best) ? find_bottleneck(arena, runs, row) : NULL;
    const char *kept = take_earlier(earlier, row);
    LIST_PUSH(arena, lines, kept ? kept : print_row(arena, row, comparison, bottleneck));
    if (!table->next && parent && !comparison && !isnan(json_get_number(row->best, "time_us")))
      table->next = suggest(arena, "evaluate", parent->name, row, "for the comparison");
    if (!table->next && !bottleneck && has_passed(row->best))
      table->next = suggest(arena, "profile", plan->name, row, "for the bottleneck");
  }
  EACH (line, earlier) {
    if (**line) LIST_PUSH(arena, lines, *line);
  }
  strings_sort(lines);
  table->text =
      lines.count ? str_format(arena, "%s\n%s\n%s\n", HEADINGS, RULE, str_join(arena, lines, "\n"))
                  : str_format(arena, "%s\n", NO_RUNS);
  return true;
}
