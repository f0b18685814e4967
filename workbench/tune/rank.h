// Putting a plan's valid tilings in the order in which they are worth trying.
#pragma once

#include "plan/request.h"
#include "program/verdict.h"

typedef struct {
  Request request;      // with its tiling complete
  double predicted_us;  // by the plan's model; NaN if it has none
  double score;         // lower is tried sooner
  bool is_modelled;     // the score comes from the model, perhaps with guesses for unknown rates
  bool tried;           // a search fills in the rest
  Verdict verdict;
  double time_us;  // from the screening; NaN if it has none
} Candidate;

typedef LIST(Candidate) Candidates;

typedef struct {
  size_t most;
  bool polish;  // whether to search the fields marked so, or leave them at their defaults
} RankOptions;

bool plan_has_model(const Plan *plan);

// The best tilings: by the model's `time_us`, or else by their nearness to the default.
// Fields that the request gives are held. Adds the number of valid tilings to `valid`, which
// may be NULL.
bool rank_tilings(Arena *arena, const Request *request, RankOptions options, Candidates *ranked,
                  int64_t *valid, Error *error);

// The best `most` of several plans together. Plans that cannot be searched have none.
Candidates rank_plans(Arena *arena, Plans plans, const Request *problem, size_t most);

// The request's own tiling as a candidate.
Candidate rank_one(Arena *arena, const Request *request);
