#include "render/web/boards.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lab/leaderboard.h"
#include "plan/posed.h"
#include "plan/targets.h"

static const char *board_id(Arena *arena, const Json *run) {
  static const char *const KEYS[] = {"op", "op_hash", "target", "device", "cache"};
  Hash hash = hash_open();
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) hash_add_text(&hash, json_get_text(run, KEYS[i]));
  const Digest digest = hash_finish(&hash);
  return str_format(arena, "%.12s", digest.hex);
}

static const char *device_of(Arena *arena, const Json *run) {
  if (str_equal(json_get_text(run, "device"), "sim"))
    return str_format(arena, "simulated %s", json_get_text(run, "target"));
  const bool is_warm = str_equal(json_get_text(run, "cache"), "warm");
  return str_format(arena, "%s%s", json_get_text(run, "device"), is_warm ? ", warm L2" : "");
}

// A card that is none of the targets has no roofline.
static void add_roofline(const Op *op, Targets targets, const char *target_name, Board *board) {
  Arena *arena = arena_open();
  Error unknown;
  Params params = params_default(op->params);
  const Target *target = targets_find(arena, targets, target_name, &unknown);
  const Posed *posed = target && params_read(arena, op->params, board->params, &params, &unknown)
                           ? op_pose(arena, op, &params, target, &unknown)
                           : NULL;
  board->roofline = posed ? posed->roofline : (Roofline){NAN, NAN, NAN, NAN, NAN, NULL};
  board->bandwidth_gbs = posed ? target->bandwidth_gbs : NAN;
  arena_close(arena);
}

static bool add_placings(Arena *arena, Lab *lab, const Json *entries, Board *board, Error *error) {
  JSON_EACH (entry, entries) {
    Json *where = json_object(arena);
    json_set(where, "id", json_get(entry, "run"));
    const Json *runs = records_find(lab->store, arena, TABLE_RUNS, where, ORDER_ANY, 1, error);
    if (!runs) return false;
    if (!json_count(runs)) continue;
    LIST_PUSH(arena, board->placings,
              (Placing){json_first(runs), json_get_text(entry, "plan"),
                        json_get_number(entry, "time_us"), json_get_bool(entry, "current")});
  }
  return true;
}

// An op that does not load has no boards, and its own page says why.
static bool add_op(Arena *arena, Lab *lab, const char *name, Targets targets, Boards *boards,
                   Error *error) {
  Error broken;
  const Op *op = op_load(arena, &lab->workspace, name, &broken);
  const Json *found = op ? leaderboards_of(lab, arena, op, NULL, error) : json_array(arena);
  JSON_EACH (json, found) {
    Board board = {.op = name, .params = json_get(json, "params")};
    if (!add_placings(arena, lab, json_get(json, "entries"), &board, error)) return false;
    if (!op || !board.placings.count) continue;
    board.id = board_id(arena, board.placings.items[0].run);
    board.device = device_of(arena, board.placings.items[0].run);
    add_roofline(op, targets, json_get_text(json, "target"), &board);
    LIST_PUSH(arena, *boards, board);
  }
  return found;
}

// Whole numbers are sizes, and always shown. Anything else is, where the op's boards differ in it.
static const Json *notable_params(Arena *arena, Boards boards, const Board *board) {
  Json *notable = json_object(arena);
  JSON_EACH (param, board->params) {
    bool shown = json_as_int(param, 0) > 1;
    for (const Board *other = boards.items; !shown && other < boards.items + boards.count;
         other++) {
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
  const double a_us = fmax(a->roofline.floor_us, 0);
  const double b_us = fmax(b->roofline.floor_us, 0);
  if (!order) order = (a_us > b_us) - (a_us < b_us);
  return order ? order : strcmp(a->id, b->id);
}

bool boards_load(Arena *arena, Lab *lab, Boards *boards, Error *error) {
  Targets targets;
  const Json *ops = store_read(lab->store, arena, "SELECT DISTINCT op FROM plans", NULL, error);
  if (!ops || !targets_load(arena, &lab->workspace, &targets, error)) return false;
  JSON_EACH (row, ops) {
    if (!add_op(arena, lab, json_get_text(row, "op"), targets, boards, error)) return false;
  }
  if (boards->count) qsort(boards->items, boards->count, sizeof(Board), by_op_and_size);
  EACH (board, *boards) board->notable = notable_params(arena, *boards, board);
  return true;
}

const Placing *board_placing(const Board *board, const char *plan) {
  const Placing *found = NULL;
  EACH (placing, board->placings) {
    if (str_equal(placing->plan, plan) && (!found || placing->current)) found = placing;
  }
  return found;
}

double placing_figure(const Placing *placing, const char *key) {
  return json_get_number(json_get(placing->run, "detail"), key);
}
