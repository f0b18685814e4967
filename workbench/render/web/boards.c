#include "render/web/boards.h"

#include <math.h>
#include <string.h>

#include "render/web/page.h"

enum { MOST_BOARDS = 300 };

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
  const Leaderboard *a = left;
  const Leaderboard *b = right;
  int order = strcmp(a->op, b->op);
  if (!order) order = strcmp(a->device, b->device);
  if (!order) order = ORDER_OF(fmax(a->roofline.floor_us, 0), fmax(b->roofline.floor_us, 0));
  return order ? order : strcmp(a->id, b->id);
}

static void add_board(Ledger *ledger, LeaderboardFilter filter, Boards all, const Board *board,
                      Leaderboards *boards) {
  Arena *arena = ledger->arena;
  if (!filter.op && !ledger_asks(ledger, board->op_hash, board->params)) return;
  Outcomes entries = {0};
  leaderboard_add(ledger, board, filter.plan, filter.entries, &entries);
  if (!entries.count) return;
  entries.count = MIN_OF(entries.count, filter.entries);
  Error unknown;
  const Target *target = targets_find(arena, ledger->study->targets, board->target, &unknown);
  LIST_PUSH(
      arena, *boards,
      (Leaderboard){board_id(arena, board), board->op,
                    device_label(arena, board->device, board->target, board->cache), board->params,
                    notable_params(arena, all, board), ledger_roofline(ledger, board),
                    target ? target->bandwidth_gbs : NAN, entries});
}

// An op that does not load has no boards, and its own page says why.
static bool add_op(const Study *study, LeaderboardFilter filter, Boards all, const char *name,
                   Leaderboards *boards, Error *error) {
  Error broken;
  const Op *op = op_load(study->arena, &study->workspace, name, &broken);
  if (!op) return true;
  Ledger ledger = ledger_open(study, op, error);
  if (filter.board) add_board(&ledger, filter, all, filter.board, boards);
  EACH (board, all) {
    if (!filter.board && str_equal(board->op, name)) add_board(&ledger, filter, all, board, boards);
  }
  return ledger.ok;
}

bool page_load_boards(Page *page, LeaderboardFilter filter, Error *error) {
  Lab *lab = page->site->lab;
  const BoardFilter newest = {.op = filter.op, .ranked = true, .limit = MOST_BOARDS};
  Boards all;
  if (!study_open_for_reading(lab, page->arena, NULL, &page->study, error) ||
      !boards_find(lab->store, page->arena, newest, &all, error) ||
      !boards_count(lab->store, newest, &page->more_boards, error))
    return false;
  page->more_boards -= (int64_t)all.count;
  Strings ops = {0};
  EACH (board, all) {
    if (!strings_add(page->arena, &ops, board->op)) continue;
    if (!add_op(&page->study, filter, all, board->op, &page->boards, error)) return false;
  }
  LIST_SORT(page->boards, by_op_and_size);
  return true;
}

const Outcome *leaderboard_entry(const Leaderboard *board, const char *plan) {
  EACH (entry, board->entries) {
    if (str_equal(entry->run->plan, plan)) return entry;
  }
  return NULL;
}
