// Leaderboards as the pages show them: one for each problem, device and state of the cache.
#pragma once

#include "lab/lab.h"
#include "plan/roofline.h"

typedef struct {
  const Json *run;  // the fastest of one version that passed the full check
  const char *plan;
  double time_us;  // NaN if it was not timed
  bool current;    // the plan's files are still the ones that ran
} Placing;

typedef struct {
  const char *id;
  const char *op;
  const char *device;  // as people call it
  const Json *params;
  const Json *notable;  // the params that tell it from the op's other boards
  Roofline roofline;
  double bandwidth_gbs;
  LIST(Placing) placings;  // fastest first, and never empty
} Board;

typedef LIST(Board) Boards;

// Sorted by op, device and size.
bool boards_load(Arena *arena, Lab *lab, Boards *boards, Error *error);

// The plan's placing, with its current files if those have one; or NULL.
const Placing *board_placing(const Board *board, const char *plan);

// A figure from the detail of a placing's run; NaN if it has none.
double placing_figure(const Placing *placing, const char *key);
