// Timing attempts as the links of a chain: back to back in one graph, lap after lap.
#pragma once

#include "judge/judge.h"
#include "lab/evaluate.h"

typedef struct {
  double share_us;    // from the end of the links before it to its own end
  double overlap_us;  // how long before their end it started; below zero for a gap
} LinkTime;

typedef struct {
  size_t count;
  Attempt *links[MAX_LINKS];  // built, and not failed; one attempt may be several links
  // What `chains_time` found:
  Finding finding;
  int culprit;    // the link that was wrong, or -1
  Timing timing;  // of one lap
  LinkTime times[MAX_LINKS];
} ChainAttempt;

// Times chains over the same problems in turns, if the device gives times. The later ones get a
// `ratio` to the first. A link that is wrong here is stored as such, and nothing else is stored.
bool chains_time(Study *study, ChainAttempt *const *chains, size_t count, bool quick, Error *error);
