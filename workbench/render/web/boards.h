// Leaderboards as the pages show them.
#pragma once

#include "lab/leaderboard.h"

typedef struct {
  const char *id;
  const char *op;
  const char *device;  // as people call it
  const Json *params;
  const Json *notable;  // the params that tell it from the op's other boards
  Roofline roofline;
  double bandwidth_gbs;
  Outcomes entries;  // never empty
} Leaderboard;

typedef LIST(Leaderboard) Leaderboards;

// Which leaderboards a page wants. Each member may be NULL.
typedef struct {
  const char *op;    // with one, its boards from before a change count too
  const char *plan;  // only this plan's entries
  const Board *board;
  size_t entries;  // how many on each
} LeaderboardFilter;

// The plan's first entry, or NULL.
const Outcome *leaderboard_entry(const Leaderboard *board, const char *plan);
