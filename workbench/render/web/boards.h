// Leaderboards as the pages show them: one for each problem, device and state of the cache.
#pragma once

#include "lab/lab.h"
#include "plan/roofline.h"

typedef struct {
  const Json *run;  // the fastest of one version that passed the full check
  const char *plan;
  double time_us;  // NaN if it was not timed
  bool current;    // the plan's files are still the ones that ran
} Standing;

typedef struct {
  const char *id;
  const char *op;
  const char *device;  // as people call it
  const Json *params;
  const Json *notable;  // the params that tell it from the op's other boards
  bool current;         // the op still poses the problem that was judged
  Roofline roofline;    // known if it is current
  double bandwidth_gbs;
  LIST(Standing) standings;  // fastest first, and never empty
} Board;

typedef LIST(Board) Boards;

// Sorted by op, device and size. A pass does not count once the same program has been caught out.
bool boards_load(Arena *arena, Lab *lab, Boards *boards, Error *error);

// The plan's standing, with its current files if those have one; or NULL.
const Standing *board_standing(const Board *board, const char *plan);

// A figure from the detail of a standing's run; NaN if it has none.
double standing_figure(const Standing *standing, const char *key);
