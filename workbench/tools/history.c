// kwb history: an op's lineage, leaderboards and newest runs, or what differs between two versions.
#include "lab/leaderboard.h"
#include "render/views.h"
#include "tools/common.h"
#include "versions/lineage.h"
#include "versions/snapshot.h"
#include "workspace/names.h"

enum { DEFAULT_LIMIT = 20, MOST_LEADERBOARDS = 6, MOST_ENTRIES = 10, MOST_VERSIONS = 30 };
enum { MOST_BOARDS_READ = 200, MOST_BOARDS_SEARCHED = 20000 };

static bool add_diff(const Context *context, const char *name, const char *other, Json *result,
                     Error *error) {
  Snapshot from;
  Snapshot to;
  if (!snapshot_take(context->arena, &context->lab->workspace, context->lab->store, name, &to,
                     error))
    return false;
  if (str_equal(other, "parent")) other = to.parent;
  if (!other) {
    error_set(error, ERROR_BAD_INPUT, "`%s` has no parent", to.name);
    return HINT(error, "give --diff another plan, or a run's id");
  }
  if (!snapshot_take(context->arena, &context->lab->workspace, context->lab->store, other, &from,
                     error))
    return false;
  const char *diff = snapshot_diff(context->arena, &from, &to, context->watch, error);
  json_set_string(result, "from", from.name);
  json_set_string(result, "to", to.name);
  json_set_string(result, "diff", diff);
  return diff;
}

typedef struct {
  Ledger ledger;
  bool whole;      // nothing is left out for brevity
  Strings placed;  // the plans that the answer names, and that its lineage must show
} History;

static void write_changes(unsigned changes, Json *json) {
  Arena *arena = json_arena(json);
  if (changes) json_set(json, "changed", json_strings(arena, change_names(arena, changes)));
}

static void write_tolerance(Ledger *ledger, const char *op_hash, const Json *params, Json *json) {
  const Json *tolerance = ledger_tolerance(ledger, op_hash, params);
  if (tolerance) json_set(json, "tolerance", tolerance);
}

// An earlier judge's times mean something else, so they come last.
static int by_time(const void *left, const void *right) {
  const Outcome *a = left;
  const Outcome *b = right;
  const int order = (int)(a->changes & CHANGED_JUDGE) - (int)(b->changes & CHANGED_JUDGE);
  return order ? order : ORDER_OF(a->run->time_us, b->run->time_us);
}

static bool write_board(History *history, const Board *board, Outcomes entries, Json *json) {
  Ledger *ledger = &history->ledger;
  json_set(json, "params", board->params);
  json_set_string(json, "device", board->device);
  json_set_string(json, "target", board->target);
  json_set_string(json, "cache", *board->cache ? board->cache : NULL);
  write_tolerance(ledger, board->op_hash, board->params, json);
  json_set_figure(json, "floor_us", ledger_roofline(ledger, board).floor_us);
  Json *list = json_set_array(json, "entries");
  const bool is_cut = !history->whole && entries.count >= MOST_ENTRIES;
  if (is_cut) entries.count = MOST_ENTRIES;
  LIST_PUSH(ledger->arena, history->placed, entries.items->run->plan);
  if (*board->cache) LIST_SORT(entries, by_time);
  EACH (entry, entries) {
    Json *item = json_push_object(list);
    json_set_string(item, "plan", entry->run->plan);
    json_set(item, "tiling", entry->run->tiling);
    json_set_number(item, "time_us", entry->run->time_us);
    json_set_string(item, "run", entry->run->id);
    json_set_bool(item, "current", !entry->changes);
    write_changes(entry->changes, item);
  }
  int64_t all = 0;
  if (is_cut && !placings_count(ledger->study->lab->store, board, &all, ledger->error))
    return false;
  if (all > MOST_ENTRIES) json_set_int(json, "more_entries", all - MOST_ENTRIES);
  return true;
}

static bool is_wanted(Ledger *ledger, const Board *board, const Json *wanted) {
  Params params;
  if (!json_count(wanted)) return true;
  if (!ledger_params(ledger, board->params, &params)) return false;
  Params narrowed = params;
  return params_read(ledger->arena, ledger->op->params, wanted, &narrowed, ledger->error) &&
         params_equal(ledger->op->params, &params, &narrowed);
}

// The boards of the op as it was before a change are listed apart.
static bool add_leaderboards(History *history, const Json *wanted, Json *result) {
  Ledger *ledger = &history->ledger;
  Store *store = ledger->study->lab->store;
  const bool is_narrowed = json_count(wanted);
  const BoardFilter filter = {.op = ledger->op->name,
                              .ranked = true,
                              .limit = history->whole ? 0
                                       : is_narrowed  ? MOST_BOARDS_SEARCHED
                                                      : MOST_BOARDS_READ};
  Params checked = params_default(ledger->op->params);
  Boards boards;
  int64_t all = 0;
  if (!params_read(ledger->arena, ledger->op->params, wanted, &checked, ledger->error) ||
      !boards_find(store, ledger->arena, filter, &boards, ledger->error) ||
      !boards_count(store, filter, &all, ledger->error))
    return false;
  Json *current = json_set_array(result, "leaderboards");
  Json *earlier = json_array(ledger->arena);
  int64_t more = is_narrowed ? 0 : all - (int64_t)boards.count;
  EACH (board, boards) {
    if (!is_wanted(ledger, board, wanted)) continue;
    const bool is_full = !history->whole && json_count(current) == MOST_LEADERBOARDS;
    Json *list = is_full || ledger_asks(ledger, board->op_hash, board->params) ? current : earlier;
    if (!history->whole && json_count(list) == MOST_LEADERBOARDS) {
      more++;
      continue;
    }
    Outcomes entries = {0};
    ledger->tolerance = ledger_tolerance(ledger, board->op_hash, board->params);
    leaderboard_add(ledger, board, NULL, history->whole ? 0 : MOST_ENTRIES, &entries);
    ledger->tolerance = NULL;
    if (entries.count && !write_board(history, board, entries, json_push_object(list)))
      return false;
  }
  if (json_count(earlier)) json_set(result, "earlier_leaderboards", earlier);
  json_set_int(result, "more_leaderboards", more);
  return ledger->ok;
}

static bool add_lineage(History *history, const char *plan, Json *result) {
  Ledger *ledger = &history->ledger;
  const Study *study = ledger->study;
  Versions all;
  if (!lineage_of(ledger->arena, &study->workspace, study->lab->store, ledger->op->name, plan, &all,
                  ledger->error))
    return false;
  if (plan) LIST_PUSH(ledger->arena, history->placed, plan);
  const Versions shown =
      history->whole ? all : lineage_narrow(ledger->arena, all, MOST_VERSIONS, history->placed);
  Json *lineage = json_set_array(result, "lineage");
  EACH (version, shown) {
    const Outcome outcome = ledger_version(ledger, version->name);
    const char *verdict = outcome.run ? verdict_name(outcome_verdict(&outcome)) : NULL;
    // Of a version whose files are gone, the source that ran is the last word.
    const unsigned changes =
        outcome.changes & (version->has_file ? ~0U : ~(unsigned)CHANGED_SOURCE);
    Error broken = {0};
    if (version->has_file && !ledger_plan(ledger, version->name))
      plan_load(ledger->arena, &study->workspace, version->name, &broken);
    Json *node = json_push_object(lineage);
    json_set_string(node, "plan", version->name);
    json_set_string(node, "parent", version->parent);
    json_set_int(node, "depth", version->depth);
    json_set_string(node, "summary", broken.code ? broken.message : version->summary);
    json_set_bool(node, "has_file", version->has_file);
    json_set_string(node, "verdict", changes ? NULL : verdict);
    if (changes) json_set_string(node, "earlier_verdict", verdict);
    write_changes(changes, node);
    if (plan_is_retired(&study->workspace, ledger->op->name, version->name))
      json_set_bool(node, "retired", true);
  }
  json_set_int(result, "more_versions", (int64_t)(all.count - shown.count));
  return ledger->ok;
}

// `ledger` is NULL for runs of several ops.
static void add_runs(Runs runs, Ledger *ledger, Json *result) {
  static const char *const KEYS[] = {"id",     "at",     "kind",    "plan",    "params",
                                     "tiling", "device", "verdict", "checked", "time_us"};
  Json *list = json_set_array(result, "runs");
  EACH (run, runs) {
    SCRATCH(scratch);
    const Json *whole = run_to_json(scratch, run);
    Json *brief = json_push_object(list);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) json_set(brief, KEYS[i], json_get(whole, KEYS[i]));
    if (ledger) write_changes(ledger_changes(ledger, run), brief);
    if (ledger) write_tolerance(ledger, run->op_hash, run->params, brief);
  }
}

static bool add_standings(const Context *context, const Entry *entry, const Json *args, Runs runs,
                          Json *result, Error *error) {
  Study study;
  const Op *op = op_load(context->arena, &context->lab->workspace, entry->op, error);
  if (!op || !study_open_for_reading(context->lab, context->arena, context->watch, &study, error))
    return false;
  History history = {ledger_open(&study, op, error),
                     .whole = json_get_int(args, "limit", DEFAULT_LIMIT) == 0};
  json_set_array(result, "lineage");
  if (!add_leaderboards(&history, json_get(args, "params"), result) ||
      !add_lineage(&history, entry->is_op ? NULL : entry->name, result))
    return false;
  add_runs(runs, &history.ledger, result);
  return true;
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  const char *name = json_get_text(args, "plan");
  const char *other = json_get_text(args, "diff");
  if (!name && (other || json_count(json_get(args, "params")))) {
    error_set(error, ERROR_BAD_INPUT, "`diff` and `params` need a plan");
    return HINT(error, "as in `kwb history rmsnorm_vector --diff parent`");
  }
  if (other) return add_diff(context, name, other, result, error);

  Entry entry = {0};
  Error unknown = {0};
  const bool known = name && names_find(arena, &context->lab->workspace, name, &entry, &unknown);
  const RunFilter filter = {.op = entry.is_op ? name : NULL,
                            .plan = entry.is_op ? NULL : name,
                            .without_detail = true,
                            .limit = json_get_int(args, "limit", DEFAULT_LIMIT)};
  Runs runs;
  if (!runs_find(context->lab->store, arena, filter, &runs, error)) return false;
  if (known) return add_standings(context, &entry, args, runs, result, error);
  // A plan whose file is gone still has its runs.
  if (name && !runs.count) {
    *error = unknown;
    return false;
  }
  add_runs(runs, NULL, result);
  return true;
}

static const Arg ARGS[] = {
    {"plan", ARG_STRING, ARG_POSITIONAL, "A plan or op; with none, only the newest runs", NULL},
    {"params", ARG_PAIRS, 0, "Only the leaderboards at these params", NULL},
    {"diff", ARG_STRING, 0, "Instead, the changes from this plan, run id, or `parent`", NULL},
    {"limit", ARG_INT, 0, "How many runs (20); 0 for all runs, versions and leaderboards", NULL},
    {0},
};

// clang-format off
static const Member VERSION[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The version's name"),
    FIELD(parent, MEMBER_TEXT, MEMBER_NULLABLE, "The version that it came from"),
    FIELD(depth, MEMBER_INT, 0, "How far down the tree it is"),
    FIELD(summary, MEMBER_TEXT, MEMBER_NULLABLE, "Its summary, or what is wrong with its file"),
    FIELD(has_file, MEMBER_BOOL, 0, "False if only the store has it"),
    FIELD(verdict, MEMBER_CHOICE, MEMBER_NULLABLE, "How it stands now", .choices = VERDICT_NAMES),
    FIELD(earlier_verdict, MEMBER_CHOICE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "How it stood before a change", .choices = VERDICT_NAMES),
    FIELD(changed, MEMBER_ARRAY, MEMBER_OPTIONAL, "Which of `source`, `op` and `judge` have changed since"),
    FIELD(retired, MEMBER_BOOL, MEMBER_OPTIONAL, "It is used only where it is named"),
    {0},
};

static const Member ENTRY[] = {
    FIELD(plan, MEMBER_TEXT, 0, "The version's name"),
    FIELD(tiling, MEMBER_OBJECT, 0, "Its best tiling"),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "That tiling's time"),
    FIELD(run, MEMBER_TEXT, 0, "The id of the stored run"),
    FIELD(current, MEMBER_BOOL, 0, "Whether nothing has changed since"),
    FIELD(changed, MEMBER_ARRAY, MEMBER_OPTIONAL, "Which of `source`, `op` and `judge` have changed since"),
    {0},
};

static const Member BOARD[] = {
    FIELD(params, MEMBER_OBJECT, 0, "The op's params"),
    FIELD(device, MEMBER_TEXT, 0, "The card's name, or `sim`"),
    FIELD(target, MEMBER_TEXT, 0, "The GPU that the plans were built for"),
    FIELD(cache, MEMBER_TEXT, MEMBER_NULLABLE, "`cold` or `warm`, if they were timed"),
    FIELD(tolerance, MEMBER_OBJECT, MEMBER_OPTIONAL, "By which its entries were judged, in place of the op's bound"),
    FIELD(floor_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that the roofline allows"),
    FIELD(entries, MEMBER_ARRAY, 0, "Each version's best, fastest first", .shape = ENTRY),
    FIELD(more_entries, MEMBER_INT, MEMBER_OPTIONAL, "How many more there are"),
    {0},
};

static const Member RUN[] = {
    FIELD(id, MEMBER_TEXT, 0, "Its name on every machine"),
    FIELD(at, MEMBER_TEXT, 0, "When it ended, in UTC"),
    FIELD(kind, MEMBER_TEXT, 0, "The tool that made it, or the round of a search"),
    FIELD(plan, MEMBER_TEXT, 0, "The plan's name"),
    FIELD(params, MEMBER_OBJECT, 0, "The op's params"),
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(device, MEMBER_TEXT, 0, "The card's name, or `sim`"),
    FIELD(verdict, MEMBER_CHOICE, 0, "What came of it", .choices = VERDICT_NAMES),
    FIELD(checked, MEMBER_BOOL, 0, "Whether it passed the full check"),
    FIELD(tolerance, MEMBER_OBJECT, MEMBER_OPTIONAL, "By which it was judged, in place of the op's bound"),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The median time of a launch"),
    FIELD(changed, MEMBER_ARRAY, MEMBER_OPTIONAL, "Which of `source`, `op` and `judge` have changed since"),
    {0},
};

static const Member RESULT[] = {
    FIELD(lineage, MEMBER_ARRAY, MEMBER_OPTIONAL, "The versions, each below its parent", .shape = VERSION),
    FIELD(more_versions, MEMBER_INT, MEMBER_OPTIONAL, "How many more there are"),
    FIELD(leaderboards, MEMBER_ARRAY, MEMBER_OPTIONAL, "One for each shape, device and state of L2", .shape = BOARD),
    FIELD(earlier_leaderboards, MEMBER_ARRAY, MEMBER_OPTIONAL, "Those of the op as it was before a change", .shape = BOARD),
    FIELD(more_leaderboards, MEMBER_INT, MEMBER_OPTIONAL, "How many more there are"),
    FIELD(runs, MEMBER_ARRAY, MEMBER_OPTIONAL, "The newest runs; `show` opens one in full", .shape = RUN),
    FIELD(from, MEMBER_TEXT, MEMBER_OPTIONAL, "With `diff`, the older side"),
    FIELD(to, MEMBER_TEXT, MEMBER_OPTIONAL, "The newer side"),
    FIELD(diff, MEMBER_TEXT, MEMBER_OPTIONAL, "What differs, as a unified diff"),
    {0},
};
// clang-format on

const Tool HISTORY_TOOL = {
    .name = "history",
    .summary = "Show lineage, leaderboards and runs, or the diff between versions",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view_history,
};
