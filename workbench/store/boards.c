#include "store/boards.h"

#include <stdio.h>

#include "base/hash.h"
#include "store/database.h"

static const Member BOARD_SHAPE[] = {
    MEMBER(Board, number, MEMBER_INT),    MEMBER(Board, op, MEMBER_TEXT),
    MEMBER(Board, op_hash, MEMBER_TEXT),  MEMBER(Board, device, MEMBER_TEXT),
    MEMBER(Board, target, MEMBER_TEXT),   MEMBER(Board, cache, MEMBER_TEXT),
    MEMBER(Board, params, MEMBER_OBJECT), {0},
};

static const Member PLACING_SHAPE[] = {
    MEMBER(Placing, judge, MEMBER_INT),
    MEMBER(Placing, toolchain, MEMBER_TEXT),
    MEMBER(Placing, best, MEMBER_TEXT),
    MEMBER(Placing, failure, MEMBER_TEXT),
    {0},
};

static Json *select_boards(Store *store, Arena *arena, const char *columns, BoardFilter filter,
                           Error *error) {
  const char *const conditions[][2] = {
      {"op", filter.op},
      {"op_hash", filter.op_hash},
      {"target", filter.target},
      {"device", filter.device},
      {"cache", filter.cache},
      {"params", filter.params ? json_print(arena, filter.params) : NULL},
  };
  Text sql = text_open(arena);
  Json *values = json_array(arena);
  text_printf(&sql, "SELECT %s FROM boards WHERE %s", columns,
              filter.ranked ? "passed AND (cache != '' OR device = '" SIMULATOR "')" : "1");
  sql_match(&sql, values, conditions, COUNT_OF(conditions));
  text_printf(&sql, " ORDER BY used DESC, number DESC LIMIT %lld", sql_limit(filter.limit));
  return store_read(store, arena, sql.data, values, error);
}

bool boards_find(Store *store, Arena *arena, BoardFilter filter, Boards *boards, Error *error) {
  return ROWS_TO_LIST(boards, BOARD_SHAPE, select_boards(store, arena, "*", filter, error), error);
}

bool boards_count(Store *store, BoardFilter filter, int64_t *count, Error *error) {
  SCRATCH(arena);
  const Json *rows = select_boards(store, arena, "count(*) AS count", filter, error);
  *count = json_get_int(json_first(rows), "count", 0);
  return rows != NULL;
}

const char *board_id(Arena *arena, const Board *board) {
  const char *const parts[] = {board->op, board->op_hash, board->target, board->device,
                               board->cache};
  Hash hash = hash_open();
  for (size_t i = 0; i < COUNT_OF(parts); i++) hash_add_text(&hash, parts[i]);
  const Digest digest = hash_finish(&hash);
  return str_format(arena, "%.12s", digest.hex);
}

typedef struct {
  const char *id;
  Json *rows;
} Lookup;

static bool keep_if_named(void *context, Json *row, Error *error) {
  (void)error;
  const Lookup *lookup = context;
  Board board;
  shape_read(BOARD_SHAPE, row, &board);
  if (str_equal(board_id(json_arena(row), &board), lookup->id)) json_push(lookup->rows, row);
  return true;
}

bool boards_get(Store *store, Arena *arena, const char *id, const Board **board, Error *error) {
  Lookup lookup = {id, json_array(arena)};
  Boards found = {0};
  const bool ok =
      store_each(store, "SELECT * FROM boards WHERE passed", NULL, keep_if_named, &lookup, error) &&
      ROWS_TO_LIST(&found, BOARD_SHAPE, lookup.rows, error);
  *board = found.count ? found.items : NULL;
  return ok;
}

// Where there are no times, the newest winner of a search counts as the fastest.
#define BY_SPEED " ORDER BY judge != ?3, best_us, won DESC, best_at DESC, plan"

bool placings_on(Store *store, Arena *arena, const Board *board, const char *plan, int64_t judge,
                 int64_t limit, Placings *placings, Error *error) {
  static const char SQL[] =
      "WITH passed AS (SELECT * FROM placings"
      "  WHERE board = ?2 AND coalesce(plan = ?1, 1) AND best IS NOT NULL) "
      "SELECT * FROM ("
      "  SELECT * FROM (SELECT * FROM passed" BY_SPEED " LIMIT ?4) UNION"
      "  SELECT * FROM (SELECT * FROM passed ORDER BY used DESC LIMIT ?4))" BY_SPEED;
  Json *values = TEXTS(arena, plan);
  json_push(values, json_int(arena, board->number));
  json_push(values, json_int(arena, judge));
  json_push(values, json_int(arena, sql_limit(limit)));
  return ROWS_TO_LIST(placings, PLACING_SHAPE, store_read(store, arena, SQL, values, error), error);
}

bool placings_count(Store *store, const Board *board, int64_t *count, Error *error) {
  char sql[160];
  snprintf(sql, sizeof sql,
           "SELECT count(DISTINCT plan_hash) FROM placings WHERE board = %lld AND best IS NOT NULL",
           (long long)board->number);
  return store_count(store, sql, NULL, count, error);
}

bool placings_of(Store *store, Arena *arena, const char *plan, int64_t limit, Placings *placings,
                 Error *error) {
  const char *sql =
      str_format(arena, "SELECT * FROM placings WHERE plan = ? ORDER BY used DESC LIMIT %lld",
                 sql_limit(limit));
  return ROWS_TO_LIST(placings, PLACING_SHAPE,
                      store_read(store, arena, sql, TEXTS(arena, plan), error), error);
}
