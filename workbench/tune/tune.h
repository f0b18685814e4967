// The search for the fastest right tiling.
//
// Candidates are ranked, compiled ahead of the GPU, and screened by a short timing whose outputs
// are checked. The fastest few get the full check and a careful timing, side by side. Every result
// is stored as it comes, so a search that is stopped goes on where it was.
#pragma once

#include "lab/study.h"
#include "tune/rank.h"
#include "tune/shard.h"

typedef struct {
  const char *name;  // a plan, or an op for all of its plans
  const Json *params;
  const Json *tiling;  // fields to hold
  int64_t top;         // how many tilings of each plan to try; 0 for the default
  bool exhaustive;
  double budget_s;     // 0 for none
  bool fresh;          // measure again what the store already has
  bool no_shipped;     // do not start from the corpus's tuned results
  bool all_languages;  // for an op, also the plans in other languages or with libraries
  Shard shard;         // screen only this share of the candidates, and hold no last round
  const Json *shards;  // the results of all shards, for the last round; or NULL
} TuneOptions;

// Fills `result` as `kwb tune` answers. `winners` gets each plan that passed, the fastest first, if
// the search was made now and not answered from the store.
bool tune_run(Study *study, TuneOptions options, Json *result, Plans *winners, Error *error);

// The candidates that such a search would start with. Nothing is compiled or run.
bool tune_candidates(Study *study, TuneOptions options, Candidates *candidates, Error *error);
