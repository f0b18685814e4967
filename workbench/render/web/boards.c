#include "render/web/boards.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "judge/judge.h"
#include "plan/posed.h"
#include "plan/targets.h"

// Beside min(), SQLite takes the other columns from the row that has the minimum.
static const char FASTEST_OF_EACH_VERSION[] =
    "SELECT id, min(coalesce(time_us, 1e300)) AS time FROM runs AS run"
    " WHERE verdict = 'pass' AND checked AND judge = ?1 AND NOT EXISTS ("
    "  SELECT 1 FROM runs INDEXED BY runs_by_program WHERE program_hash = run.program_hash"
    "  AND op_hash = run.op_hash AND judge = ?1 AND verdict IN ('wrong', 'fault'))"
    " GROUP BY op, op_hash, target, device, coalesce(cache, 'cold'), plan, plan_hash"
    " ORDER BY op, op_hash, target, device, coalesce(cache, 'cold'), time, plan";

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Targets targets;
  const Op *op;  // the one that was loaded last
  Json *hashes;  // of each plan's current files
} Loader;

static bool is_warm(const Json *run) {
  return str_equal(json_get_text(run, "cache"), "warm");
}

static const char *board_id(Arena *arena, const Json *run) {
  static const char *const KEYS[] = {"op", "op_hash", "target", "device"};
  Hash hash = hash_open();
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) hash_add_text(&hash, json_get_text(run, KEYS[i]));
  hash_add_text(&hash, is_warm(run) ? "warm" : "cold");
  const Digest digest = hash_finish(&hash);
  return str_format(arena, "%.12s", digest.hex);
}

static const char *device_of(Arena *arena, const Json *run) {
  if (str_equal(json_get_text(run, "device"), "sim"))
    return str_format(arena, "simulated %s", json_get_text(run, "target"));
  return str_format(arena, "%s%s", json_get_text(run, "device"), is_warm(run) ? ", warm L2" : "");
}

static void pose_again(Loader *loader, const Json *run, Board *board) {
  Arena *arena = loader->arena;
  Error gone;
  if (!loader->op || !str_equal(loader->op->name, board->op))
    loader->op = op_load(arena, loader->workspace, board->op, &gone);
  const Target *known = targets_find(arena, loader->targets, json_get_text(run, "target"), &gone);
  if (!loader->op || !loader->targets.count) return;
  Params params = params_default(loader->op->params);
  // The problem's digest is the same on any target, but only a known one has a roofline.
  const Posed *posed =
      params_read(arena, loader->op->params, board->params, &params, &gone)
          ? op_pose(arena, loader->op, &params, known ? known : loader->targets.items, &gone)
          : NULL;
  board->current = posed && str_equal(posed->problem.digest.hex, json_get_text(run, "op_hash"));
  if (!board->current || !known) return;
  board->roofline = posed->roofline;
  board->bandwidth_gbs = known->bandwidth_gbs;
}

static bool is_current(Loader *loader, const Json *run) {
  const char *name = json_get_text(run, "plan");
  if (!json_get(loader->hashes, name)) {
    Arena *scratch = arena_open();
    Error gone;
    const Plan *plan = plan_load(scratch, loader->workspace, name, &gone);
    json_set_string(loader->hashes, name, plan ? plan->digest.hex : NULL);
    arena_close(scratch);
  }
  return json_equal(json_get(loader->hashes, name), json_get(run, "plan_hash"));
}

static void add_run(Loader *loader, const Json *run, Boards *boards) {
  Arena *arena = loader->arena;
  const char *id = board_id(arena, run);
  if (!boards->count || !str_equal(boards->items[boards->count - 1].id, id)) {
    Board board = {.id = id,
                   .op = json_get_text(run, "op"),
                   .device = device_of(arena, run),
                   .params = json_get(run, "params"),
                   .roofline = {NAN, NAN, NAN, NAN, NAN, NULL},
                   .bandwidth_gbs = NAN};
    pose_again(loader, run, &board);
    LIST_PUSH(arena, *boards, board);
  }
  LIST_PUSH(arena, boards->items[boards->count - 1].standings,
            (Standing){run, json_get_text(run, "plan"), json_get_number(run, "time_us"),
                       is_current(loader, run)});
}

// Whole numbers are sizes, and always shown. Anything else is, where the op's boards differ in it.
static const Json *notable_params(Arena *arena, Boards boards, const Board *board) {
  Json *notable = json_object(arena);
  JSON_EACH (param, board->params) {
    bool shown = json_as_int(param, 0) > 1;
    for (const Board *other = boards.items; !shown && other < boards.items + boards.count; other++) {
      shown = str_equal(other->op, board->op) &&
              !json_equal(json_get(other->params, json_key(param)), param);
    }
    if (shown) json_set(notable, json_key(param), param);
  }
  return json_count(notable) ? notable : board->params;
}

static int by_op_and_size(const void *left, const void *right) {
  const Board *a = left;
  const Board *b = right;
  int order = strcmp(a->op, b->op);
  if (!order) order = strcmp(a->device, b->device);
  if (!order) order = b->current - a->current;
  const double a_us = fmax(a->roofline.floor_us, 0);
  const double b_us = fmax(b->roofline.floor_us, 0);
  if (!order) order = (a_us > b_us) - (a_us < b_us);
  return order ? order : strcmp(a->id, b->id);
}

bool boards_load(Arena *arena, Lab *lab, Boards *boards, Error *error) {
  Loader loader = {arena, &lab->workspace, .hashes = json_object(arena)};
  Json *values = json_array(arena);
  json_push(values, json_int(arena, JUDGE_VERSION));
  const Json *rows = store_read(lab->store, arena, FASTEST_OF_EACH_VERSION, values, error);
  if (!rows || !targets_load(arena, &lab->workspace, &loader.targets, error)) return false;
  JSON_EACH (row, rows) {
    const Json *runs = records_find(lab->store, arena, TABLE_RUNS, row, ORDER_ANY, 1, error);
    if (!runs) return false;
    if (json_count(runs)) add_run(&loader, json_first(runs), boards);
  }
  if (boards->count) qsort(boards->items, boards->count, sizeof(Board), by_op_and_size);
  EACH (board, *boards) board->notable = notable_params(arena, *boards, board);
  return true;
}

const Standing *board_standing(const Board *board, const char *plan) {
  const Standing *found = NULL;
  EACH (standing, board->standings) {
    if (str_equal(standing->plan, plan) && (!found || standing->current)) found = standing;
  }
  return found;
}

double standing_figure(const Standing *standing, const char *key) {
  return json_get_number(json_get(standing->run, "detail"), key);
}
