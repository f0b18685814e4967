#include "render/devlog_table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/show.h"
#include "judge/judge.h"
#include "lab/leaderboard.h"
#include "render/devlog_text.h"

static const char HEADINGS[] =
    "| Params | Device | Time | Against parent | Roofline | Baseline | Bottleneck | Tiling |";
static const char RULE[] = "|---|---|--:|---|--:|---|---|---|";
static const char NO_RUNS[] = "*No stored run of this source.*";

enum { ALL_CHANGES = CHANGED_SOURCE | CHANGED_OP | CHANGED_JUDGE };

// What one version did on one problem and device. The texts are cells, each with its closing bar.
typedef struct {
  const char *key;   // the first two
  const char *time;  // without its bar, or the mark of what has changed
  const char *rest;
  unsigned changes;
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

// Just past the bar that closes the cell at `cell`, or NULL.
static const char *next_cell(const char *cell) {
  for (const char *c = cell; c && *c; c++) {
    if (*c == '|') return c + 1;
    c += c[0] == '\\' && c[1];
  }
  return NULL;
}

static const char *mark_of(Arena *arena, unsigned changes) {
  return changes ? str_format(arena, " (%s)", changes_text(arena, changes)) : "";
}

// A line that has too few cells is all key.
static Row read_row(Arena *arena, const char *line) {
  const char *time = next_cell(next_cell(line + 1));
  const char *rest = next_cell(time);
  if (!rest) return (Row){line, NULL, "", 0};
  char *figure = str_trim(arena, arena_copy(arena, time, (size_t)(rest - 1 - time)));
  Row row = {arena_copy(arena, line, (size_t)(time - line)), figure, rest, 0};
  for (unsigned changes = 1; changes <= ALL_CHANGES && !row.changes; changes++) {
    if (str_ends(figure, mark_of(arena, changes))) row.changes = changes;
  }
  figure[strlen(figure) - strlen(mark_of(arena, row.changes))] = '\0';
  return row;
}

static const char *print_row(Arena *arena, const Row *row) {
  if (!row->time) return row->key;
  return str_format(arena, "%s %s%s |%s", row->key, row->time, mark_of(arena, row->changes),
                    row->rest);
}

static bool is_timed(const Row *row) {
  return row->time && isdigit((unsigned char)*row->time);
}

static const char *last_cell(const Row *row) {
  const char *cell = row->rest;
  while (next_cell(next_cell(cell))) cell = next_cell(cell);
  return cell;
}

// The op at its default params stands for the op as a whole.
static const char *write_marker(const Study *study, const Plan *plan) {
  const Params params = params_default(plan->op->params);
  Error refused;
  const Posed *posed = op_pose(study->arena, plan->op, &params, study->target, &refused);
  return str_format(study->arena, "%s%s %.12s op=%.12s judge=%d -->", DEVLOG_TABLE_START,
                    plan->name, plan->digest.hex, posed ? posed->problem.digest.hex : "",
                    JUDGE_VERSION);
}

// The first release's markers end after the source's hash. Its judge was the first.
static unsigned changes_between(Arena *arena, const char *before, const char *now) {
  enum { SOURCE_WORD = 3, OP_WORD, JUDGE_WORD };
  const Strings old = str_split(arena, before, ' ');
  const Strings new = str_split(arena, now, ' ');
  const bool is_whole = old.count > JUDGE_WORD;
  unsigned changes = 0;
  if (old.count <= SOURCE_WORD || !str_equal(old.items[SOURCE_WORD], new.items[SOURCE_WORD]))
    changes |= CHANGED_SOURCE;
  if (is_whole && !str_equal(old.items[OP_WORD], new.items[OP_WORD])) changes |= CHANGED_OP;
  if (!str_equal(is_whole ? old.items[JUDGE_WORD] : "judge=1", new.items[JUDGE_WORD]))
    changes |= CHANGED_JUDGE;
  return changes;
}

static const char *key_of(Arena *arena, const Run *run) {
  Text key = text_open(arena);
  text_append(&key, "|");
  append_cell(&key, show_pairs(arena, run->params, " "));
  append_cell(&key, device_label(arena, run->device, run->target, run->cache));
  return key.data;
}

typedef struct {
  const char *key;
  Outcome outcome;
} Result;

typedef LIST(Result) Results;

// The plan's foremost outcome for each row.
static Results gather_results(Ledger *ledger, const char *plan, int64_t most) {
  Placings placings = {0};
  Results results = {0};
  ledger->ok = ledger->ok && placings_of(ledger->study->lab->store, ledger->arena, plan, most,
                                         &placings, ledger->error);
  EACH (placing, placings) {
    const Outcome outcome = ledger_outcome(ledger, placing);
    if (!outcome.run) continue;
    const char *key = key_of(ledger->arena, outcome.run);
    size_t at = 0;
    while (at < results.count && !str_equal(results.items[at].key, key)) at++;
    if (at == results.count) LIST_PUSH(ledger->arena, results, (Result){key, outcome});
    if (outcome_precedes(ledger, &outcome, &results.items[at].outcome))
      results.items[at].outcome = outcome;
  }
  return results;
}

// From the newest profile of the very program that ran; NULL if there is none.
static const char *find_bottleneck(Ledger *ledger, const Run *run) {
  RunFilter filter = runs_like(run);
  filter.program_hash = run->program_hash;
  filter.cache = run->cache;
  filter.only = RUNS_PROFILED;
  filter.limit = 1;
  const Runs runs = ledger_runs(ledger, ledger->arena, filter);
  const Json *profile = runs.count ? runs.items->detail : NULL;
  const char *name = json_get_text(profile, "bottleneck");
  const char *reason = json_get_text(profile, "bottleneck_reason");
  const char *basis = str_equal(run->device, SIMULATOR) ? " (predicted)" : "";
  return name && reason ? str_format(ledger->arena, "%s%s: %s", name, basis, reason) : NULL;
}

// NULL unless the parent has a current time on the same board.
static const char *against_parent(Ledger *ledger, const char *parent, const Run *run) {
  if (!parent || !run->cache) return NULL;
  const BoardFilter same = {
      run->op, run->target, run->device, run->cache, .op_hash = run->op_hash, .limit = 1};
  Boards boards = {0};
  Outcomes entries = {0};
  Arena *arena = ledger->arena;
  ledger->ok =
      ledger->ok && boards_find(ledger->study->lab->store, arena, same, &boards, ledger->error);
  if (boards.count) leaderboard_add(ledger, boards.items, parent, 1, &entries);
  const double parent_us =
      entries.count && !entries.items->changes ? entries.items->run->time_us : NAN;
  if (!isfinite(parent_us / run->time_us)) return NULL;
  return str_format(arena, "%s (%s)", show_ratio(arena, parent_us / run->time_us),
                    show_time(arena, parent_us));
}

static const char *time_cell(Arena *arena, const Outcome *outcome) {
  const Run *run = outcome->run;
  const Run *failure = outcome->failure;
  if (!failure) return isnan(run->time_us) ? "checked, not timed" : show_time(arena, run->time_us);
  if (json_equal(failure->params, run->params)) return verdict_name(failure->verdict);
  return str_format(arena, "%s at another size", verdict_name(failure->verdict));
}

static const char *suggest(Arena *arena, const char *tool, const char *plan, const Run *run,
                           const char *purpose) {
  return str_format(arena, "%s %s at %s, %s", tool, plan, show_pairs(arena, run->params, " "),
                    purpose);
}

static Row make_row(Ledger *ledger, const Plan *plan, const Result *result, const char **next) {
  Arena *arena = ledger->arena;
  const Outcome *outcome = &result->outcome;
  const Run *run = outcome->run;
  const bool holds = !outcome->failure && !outcome->changes;
  const char *parent = json_get_text(plan->json, "parent");
  const char *comparison = holds ? against_parent(ledger, parent, run) : NULL;
  const char *bottleneck = outcome->failure ? NULL : find_bottleneck(ledger, run);
  const Timing timing = (outcome->failure ? report_read(NULL) : run_report(run)).timing;
  const BaselineTime *baseline = &timing.baseline;
  Text rest = text_open(arena);
  append_cell(&rest, comparison ? comparison : "-");
  append_cell(&rest, show_share(arena, timing.measurement.roofline_share));
  append_cell(&rest, baseline->baseline && !isnan(baseline->speedup)
                         ? str_format(arena, "%s %s", show_ratio(arena, baseline->speedup),
                                      baseline->baseline)
                         : "-");
  append_cell(&rest, bottleneck ? bottleneck : "-");
  append_cell(&rest, show_pairs(arena, run->tiling, " "));

  if (!*next && holds && !comparison && !isnan(run->time_us) && parent &&
      ledger_plan(ledger, parent))
    *next = suggest(arena, "evaluate", parent, run, "for the comparison");
  if (!*next && holds && !bottleneck)
    *next = suggest(arena, "profile", plan->name, run, "for the bottleneck");
  return (Row){result->key, time_cell(arena, outcome), rest.data, outcome->changes};
}

// Puts a row from the store among the file's. It takes the place of those that say less, or the
// same.
static void merge_row(Arena *arena, Rows *rows, Row new, bool has_failed) {
  bool is_needed = true;
  size_t kept = 0;
  EACH (old, *rows) {
    const bool same_key = old->time && str_equal(old->key, new.key);
    const bool same_run =
        same_key && str_equal(old->time, new.time) && str_equal(last_cell(old), last_cell(&new));
    if (same_run && new.changes) old->changes = new.changes;
    const bool says_more = is_timed(&new) || has_failed;
    const bool goes =
        same_key && !new.changes && (same_run || !is_timed(old) || (!old->changes && says_more));
    if (goes) continue;
    is_needed &= !same_key || (old->changes && !same_run && (is_timed(&new) || !new.changes));
    rows->items[kept++] = *old;
  }
  rows->count = kept;
  if (is_needed) LIST_PUSH(arena, *rows, new);
}

static int in_table_order(const void *left, const void *right) {
  const Row *a = left;
  const Row *b = right;
  int order = strcmp(a->key, b->key);
  if (!order) order = (int)a->changes - (int)b->changes;
  return order || !a->time || !b->time ? order : strverscmp(a->time, b->time);
}

bool devlog_table(const Study *study, const Plan *plan, const char *marker, Strings lines,
                  int64_t most, DevlogTable *table, Error *error) {
  Arena *arena = study->arena;
  *table = (DevlogTable){.marker = write_marker(study, plan)};
  const unsigned changes = changes_between(arena, marker, table->marker);
  Rows rows = {0};
  EACH (line, lines) {
    Row row = read_row(arena, *line);
    row.changes |= changes;
    LIST_PUSH(arena, rows, row);
  }

  Ledger ledger = ledger_open(study, plan->op, error);
  LIST_PUSH(arena, ledger.plans, plan);
  const Results results = gather_results(&ledger, plan->name, most);
  bool has_current = false;
  EACH (result, results) {
    merge_row(arena, &rows, make_row(&ledger, plan, result, &table->next), result->outcome.failure);
    has_current |= !result->outcome.changes;
  }
  if (!has_current) table->next = str_format(arena, "evaluate %s, for its table", plan->name);

  LIST_SORT(rows, in_table_order);
  Text text = text_open(arena);
  text_printf(&text, "%s\n%s\n", HEADINGS, RULE);
  EACH (row, rows) text_printf(&text, "%s\n", print_row(arena, row));
  table->text = rows.count ? text.data : str_format(arena, "%s\n", NO_RUNS);
  return ledger.ok;
}
