#include "store/run.h"

#include <string.h>

#include "store/database.h"
#include "store/records.h"

enum { SHORTEST_PREFIX = 6 };

// clang-format off
const Member RUN_SHAPE[] = {
    MEMBER(Run, id, MEMBER_TEXT, 0, "Its name on every machine"),
    MEMBER(Run, at, MEMBER_TEXT, 0, "When it ended, in UTC"),
    MEMBER(Run, kind, MEMBER_TEXT, 0, "The tool that made it, or the round of a search: `screen`, `final` or `chain`"),
    MEMBER(Run, op, MEMBER_TEXT, 0, "The op's name"),
    MEMBER(Run, op_hash, MEMBER_TEXT, 0, "The hash of the question: the op at these params"),
    MEMBER(Run, plan, MEMBER_TEXT, 0, "The plan's name"),
    MEMBER(Run, plan_hash, MEMBER_TEXT, 0, "The hash of its definition and sources"),
    MEMBER(Run, program_hash, MEMBER_TEXT, 0, "The hash of the code and the launch that they gave"),
    MEMBER(Run, params, MEMBER_OBJECT, 0, "The op's params"),
    MEMBER(Run, tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    MEMBER(Run, target, MEMBER_TEXT, 0, "The GPU that it was built for"),
    MEMBER(Run, device, MEMBER_TEXT, 0, "The card's name, or `sim`"),
    MEMBER(Run, toolchain, MEMBER_TEXT, 0, "The version of NVRTC"),
    MEMBER(Run, judge, MEMBER_INT, 0, "The version of the judge"),
    MEMBER(Run, verdict, MEMBER_CHOICE, 0, "Only a pass is ever ranked", .choices = VERDICT_NAMES),
    MEMBER(Run, checked, MEMBER_BOOL, 0, "Whether it passed the full check"),
    MEMBER(Run, cache, MEMBER_TEXT, MEMBER_NULLABLE, "`cold` or `warm`, if it was timed"),
    MEMBER(Run, time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The median time of a launch"),
    MEMBER(Run, detail, MEMBER_OBJECT, 0, "The rest of its report"),
    {0},
};
// clang-format on

Json *run_to_json(Arena *arena, const Run *run) {
  return shape_write(RUN_SHAPE, run, json_object(arena));
}

Report run_report(const Run *run) {
  Report report = report_read(run->detail);
  report.finding.verdict = run->verdict;
  report.plan = run->plan;
  report.params = run->params;
  report.tiling = run->tiling;
  report.device = run->device;
  report.target = run->target;
  report.timing.time_us = run->time_us;
  report.timing.measurement.cache = run->cache;
  report.run = run->id;
  return report;
}

bool runs_add(Store *store, const Run *run, Error *error) {
  SCRATCH(arena);
  return records_add(store, TABLE_RUNS, run_to_json(arena, run), NULL, error);
}

RunFilter runs_like(const Run *run) {
  return (RunFilter){.op_hash = run->op_hash,
                     .target = run->target,
                     .device = run->device,
                     .toolchain = run->toolchain,
                     .judge = run->judge};
}

// SQLite has no statistics to choose by, and a poor choice reads the whole table.
static const char *index_for(const RunFilter *filter) {
  if (filter->only == RUNS_PROFILED) return "profile_runs";
  if (filter->only == RUNS_CAUGHT && filter->program_hash) return "failed_runs";
  if (filter->only == RUNS_CAUGHT) return "failed_runs_by_tiling";
  if (filter->only == RUNS_CHECKED && filter->tiling) return "checked_runs_by_tiling";
  if (filter->only == RUNS_CHECKED && filter->plan_hash) return "checked_runs";
  if (filter->program_hash) return "runs_by_program";
  if (filter->op_hash) return filter->plan ? "runs_by_answer" : "runs_by_question";
  if (filter->plan) return "runs_by_plan";
  return filter->op ? "runs_by_op" : "runs_by_time";
}

static void match_params(Text *sql, Json *values, const RunFilter *filter) {
  Arena *arena = sql->arena;
  Text paths = text_open(arena);
  EACH (name, filter->ignored_params) {
    json_push(values, json_string(arena, str_format(arena, "$.%s", *name)));
    text_printf(&paths, ", ?%zu", json_count(values));
  }
  json_push(values, filter->params);
  text_printf(sql, " AND json_remove(params%s) = json_remove(?%zu%s)", paths.data,
              json_count(values), paths.data);
}

static void write_conditions(Text *sql, Json *values, const RunFilter *filter) {
  static const char *const SELECTIONS[] = {
      [RUNS_ALL] = "1",
      [RUNS_CHECKED] = "checked AND verdict = 'pass'",
      [RUNS_UNCHECKED] = "NOT checked",
      [RUNS_CAUGHT] = "verdict != 'pass' AND verdict IN ('wrong', 'fault')",
      [RUNS_PROFILED] = "kind = 'profile'",
      [RUNS_DECIDED] = ("checked AND kind IN ('final', '" CHAIN_KIND "')"),
  };
  const char *const columns[][2] = {
      {"op", filter->op},
      {"op_hash", filter->op_hash},
      {"plan", filter->plan},
      {"plan_hash", filter->plan_hash},
      {"program_hash", filter->program_hash},
      {"target", filter->target},
      {"device", filter->device},
      {"toolchain", filter->toolchain},
      {"tiling", filter->tiling ? json_print(sql->arena, filter->tiling) : NULL},
  };
  text_append(sql, SELECTIONS[filter->only]);
  sql_match(sql, values, columns, COUNT_OF(columns));
  if (filter->cache) {
    text_printf(sql, " AND (cache = ?%s)", filter->or_untimed ? " OR cache IS NULL" : "");
    json_push(values, json_string(sql->arena, filter->cache));
  }
  if (filter->judge) text_printf(sql, " AND judge = %lld", (long long)filter->judge);
  if (filter->params) match_params(sql, values, filter);
}

// A verdict that this kwb does not know must never read as a pass.
static bool read_runs(Json *rows, Runs *runs, Error *error) {
  JSON_EACH (row, rows)
    json_set_string(row, "verdict", verdict_name(verdict_from_name(json_get_text(row, "verdict"))));
  return ROWS_TO_LIST(runs, RUN_SHAPE, rows, error);
}

bool runs_find(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error) {
  Text sql = text_open(arena);
  Json *values = json_array(arena);
  // Of two columns with one name, the later counts. With min(), SQLite takes the other columns from
  // the row that has the least.
  text_printf(&sql, "SELECT *%s%s FROM runs INDEXED BY %s WHERE ",
              filter.without_detail ? ", '{}' AS detail" : "",
              filter.fastest_of_each_program ? ", min(time_us) AS least" : "", index_for(&filter));
  write_conditions(&sql, values, &filter);
  text_append(&sql, filter.fastest_of_each_program
                        ? " GROUP BY tiling, program_hash ORDER BY least NULLS LAST, at"
                        : " ORDER BY at DESC, rowid DESC");
  text_printf(&sql, " LIMIT %lld", sql_limit(filter.limit));
  return read_runs(store_read(store, arena, sql.data, values, error), runs, error);
}

static bool find_one(Store *store, Arena *arena, const char *sql, const char *id, const Run **run,
                     Error *error) {
  Runs runs;
  *run = NULL;
  if (!read_runs(store_read(store, arena, sql, TEXTS(arena, id), error), &runs, error))
    return false;
  if (runs.count == 1) *run = runs.items;
  if (runs.count <= 1) return true;
  error_set(error, ERROR_BAD_INPUT, "several runs start with `%s`", id);
  return HINT(error, "give more of the id");
}

bool runs_get(Store *store, Arena *arena, const char *id, const Run **run, Error *error) {
  return find_one(store, arena, "SELECT * FROM runs WHERE id = ?", id, run, error);
}

bool runs_get_by_prefix(Store *store, Arena *arena, const char *prefix, const Run **run,
                        Error *error) {
  *run = NULL;
  if (strlen(prefix) < SHORTEST_PREFIX || prefix[strspn(prefix, "0123456789abcdef")]) return true;
  const char *sql = "SELECT * FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2";
  return find_one(store, arena, sql, prefix, run, error);
}

bool runs_count(Store *store, int64_t *runs, int64_t *failed, Error *error) {
  return store_count(store, "SELECT runs FROM totals", NULL, runs, error) &&
         store_count(store, "SELECT failed FROM totals", NULL, failed, error);
}

#define PRUNABLE " FROM runs WHERE kind = 'screen' AND verdict = 'pass' AND NOT checked AND at < ?"

bool runs_prune(Store *store, const char *before, bool only_count, int64_t *count, Error *error) {
  SCRATCH(arena);
  const Json *values = TEXTS(arena, before);
  if (!store_count(store, "SELECT count(*)" PRUNABLE, values, count, error)) return false;
  if (!*count || only_count) return true;
  return store_write(store, "DELETE" PRUNABLE, values, NULL, error) &&
         store_write(store, "VACUUM", NULL, NULL, error);
}
