// The changes that a chain's search tries.
#pragma once

#include "lab/chain.h"
#include "tune/choose.h"

// A suite's row as a link. Rows with the same op, params and plan are one: a name stands for one
// tiling at those params.
typedef struct {
  size_t row;  // the first
  Chooser chooser;
  Request request;  // what it runs now, with the tiling complete
} Tunable;

typedef LIST(Tunable) Tunables;

typedef struct {
  const Request *requests[MAX_LINKS];  // for each tunable; NULL where it stays as it is
} Move;

typedef LIST(Move) Moves;

// Each of these adds to `moves` what is valid, has not failed, and is not there yet.

// The candidates that a search of this link alone would start with. `top` is as in TuneOptions.
bool moves_add_ranked(Tunables all, size_t index, int64_t top, bool no_shipped, Moves *moves,
                      Error *error);

// Each other value of each of this link's fields. A model predicts the time alone, so it ranks low
// what leaves room for a neighbour.
void moves_add_near(Tunables all, size_t index, Moves *moves);

// One value of a field, in all links that have such a field. Two kernels share an SM only if both
// leave room, so neither would gain by changing alone.
void moves_add_joint(Tunables all, Moves *moves);
