#include "lab/leaderboard.h"

#include <string.h>

#include "judge/judge.h"

// SQLite takes the other columns from the row that has the least time.
static const char BEST_RUNS[] =
    "WITH best AS ("
    "  SELECT id, plan, plan_hash, params, tiling, op_hash, device, target, cache, at,"
    "    min(time_us) AS time_us FROM runs AS run"
    "  WHERE op = ? AND judge = ? AND verdict = 'pass' AND checked"
    "    AND (time_us IS NOT NULL OR device = 'sim') AND " RUN_NEVER_FAILED
    "  GROUP BY op_hash, device, target, cache, plan, plan_hash) "
    "SELECT *, json_array(op_hash, device, target, cache) AS board,"
    "  max(at) OVER (PARTITION BY op_hash, device, target, cache) AS used "
    "FROM best ORDER BY used DESC, board, time_us, plan";

typedef struct {
  Lab *lab;
  Arena *arena;
  const Op *op;
  const Json *wanted;  // params
  Params wanted_values;
  Targets targets;
  Json *hashes;  // of the plans as they are now, by name
} Ranker;

static const Json *stored_object(Arena *arena, const Json *row, const char *column) {
  Error damaged;
  const char *text = json_get_text(row, column);
  return text ? json_parse(arena, text, strlen(text), NULL, &damaged) : NULL;
}

static bool is_wanted(const Ranker *ranker, const Params *params) {
  JSON_EACH (member, ranker->wanted) {
    const int index = params_find(ranker->op->params, json_key(member));
    if (index >= 0 && !value_equal(params->values[index], ranker->wanted_values.values[index]))
      return false;
  }
  return true;
}

// NULL if the row is of other params than those wanted, or of the op as it was before a change.
static Json *open_board(const Ranker *ranker, const Json *row, Json *boards) {
  Arena *arena = ranker->arena;
  Error changed;
  const Json *given = stored_object(arena, row, "params");
  Params params = params_default(ranker->op->params);
  if (!params_read(arena, ranker->op->params, given, &params, &changed) ||
      !is_wanted(ranker, &params)) {
    return NULL;
  }
  const Target *known =
      targets_find(arena, ranker->targets, json_get_text(row, "target"), &changed);
  const Target *target = known ? known : &ranker->targets.items[0];
  const Posed *posed = op_pose(arena, ranker->op, &params, target, &changed);
  if (!posed || !str_equal(posed->problem.digest.hex, json_get_text(row, "op_hash"))) return NULL;

  Json *board = json_push_object(boards);
  json_set(board, "params", given);
  json_set(board, "device", json_get(row, "device"));
  json_set(board, "target", json_get(row, "target"));
  json_set(board, "cache", json_get(row, "cache"));
  json_set(board, "floor_us", known ? json_figure(arena, posed->roofline.floor_us) : NULL);
  return json_set_array(board, "entries");
}

static bool is_current(const Ranker *ranker, const Json *row) {
  const char *name = json_get_text(row, "plan");
  if (!json_get(ranker->hashes, name)) {
    Error gone;
    const Plan *plan = plan_load(ranker->arena, &ranker->lab->workspace, name, &gone);
    json_set_string(ranker->hashes, name, plan ? plan->digest.hex : NULL);
  }
  return str_equal(json_get_text(ranker->hashes, name), json_get_text(row, "plan_hash"));
}

Json *leaderboards_of(Lab *lab, Arena *arena, const Op *op, const Json *params, Error *error) {
  Ranker ranker = {
      lab, arena, op, params, params_default(op->params), .hashes = json_object(arena)};
  if (!params_read(arena, op->params, params, &ranker.wanted_values, error) ||
      !targets_load(arena, &lab->workspace, &ranker.targets, error)) {
    return NULL;
  }
  Json *values = json_array(arena);
  json_push(values, json_string(arena, op->name));
  json_push(values, json_int(arena, JUDGE_VERSION));
  const Json *rows = store_read(lab->store, arena, BEST_RUNS, values, error);
  if (!rows) return NULL;

  Json *boards = json_array(arena);
  Json *entries = NULL;
  const char *board = NULL;
  JSON_EACH (row, rows) {
    if (!str_equal(board, json_get_text(row, "board"))) entries = open_board(&ranker, row, boards);
    board = json_get_text(row, "board");
    if (!entries) continue;
    Json *entry = json_push_object(entries);
    json_set(entry, "plan", json_get(row, "plan"));
    json_set(entry, "tiling", stored_object(arena, row, "tiling"));
    json_set(entry, "time_us", json_get(row, "time_us"));
    json_set(entry, "run", json_get(row, "id"));
    json_set_bool(entry, "current", is_current(&ranker, row));
  }
  return boards;
}
