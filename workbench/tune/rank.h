// Putting a plan's valid tilings in the order in which they are worth trying.
#pragma once

#include "plan/request.h"

typedef struct {
  Request request;      // with its tiling complete
  double predicted_us;  // by the plan's model; NaN if it has none
  double score;         // lower is tried sooner
} Candidate;

typedef LIST(Candidate) Candidates;

// The best `most` tilings: by the model's `time_us`, or else by their nearness to the default.
// Fields that the request gives are held. Adds the number of valid tilings to `valid`.
bool rank_tilings(Arena *arena, const Request *request, size_t most, Candidates *ranked,
                  int64_t *valid, Error *error);
