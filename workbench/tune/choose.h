// The chooser: which plan and tiling a name stands for at some params. Every tool, export and
// binding asks here. The first of these that applies is taken, and named in `chosen_by`:
//
//   given    The caller gave some of the tiling. The other fields take their defaults.
//   chain    What a chain's search chose, if no later search has been made at these params.
//   stored   The first on the leaderboard at these params. If all there is outdated, its tiling is
//            still taken. In the simulator, a search's winner also counts.
//   shipped  The corpus's tuned result at these params.
//   nearest  The first on the leaderboard of the nearest shape that the same binary serves, within
//            a factor of two in each size. For a plan with no model, shipped shapes count too.
//   model    The first choice of the plan's model; for an op, of its plans' if all have one.
//   default  The plan's defaults; for an op, those of its newest plan that takes the params.
//
// A binary from the middle four that has failed is passed over. An op does not stand for a
// version that is retired, nor for one that was judged wrong while another was not.
#pragma once

#include "lab/leaderboard.h"
#include "tune/rank.h"
#include "tune/shipped.h"

typedef struct {
  Study *study;
  Ledger ledger;
  const char *plan;    // NULL for any of the op's
  const char *device;  // whose times count: the study's, or without a GPU the last one heard from
  Boards boards;       // the most recent with times on that device
  ShippedRows shipped;
  bool has_runs;
} Chooser;

// `name` is a plan or an op. Without `with_shipped`, the corpus's tuned results are ignored.
bool chooser_open(Study *study, const char *name, bool with_shipped, Chooser *chooser,
                  Error *error);

// The op's defaults, with those that the object `given` names. It may be NULL.
bool chooser_params(const Chooser *chooser, const Json *given, Params *params, Error *error);

typedef struct {
  Request request;
  const Run *run;  // its time alone, if it was tuned at these very params; or NULL
} Choice;

// `tiling` may be NULL. With `defaults`, nothing that was tuned or predicted counts.
bool chooser_choose(Chooser *chooser, const Params *params, const Json *tiling, bool defaults,
                    Choice *choice, Error *error);

// The three above in one.
bool choose(Study *study, const char *name, const Json *params, const Json *tiling, bool defaults,
            Choice *choice, Error *error);

typedef struct {
  Params params;
  Choice choice;
  Candidates ranked;  // the models' first few, if the plans have models
} Shortlist;

typedef LIST(Shortlist) Shortlists;

// `chooser_choose` at each one's params. The models, which take most of the time, rank side by
// side.
bool chooser_choose_each(Chooser *chooser, const Json *tiling, Shortlists all, Error *error);

// The leaderboard at these params, outdated entries included.
Outcomes chooser_leaderboard(Chooser *chooser, const Params *params);

// Whether the last search at these params was that of a chain.
bool chooser_is_chained(Chooser *chooser, const Params *params);

// The request for a stored or shipped tiling, with its tiling complete. False if the chooser would
// pass it over.
bool chooser_admits(Chooser *chooser, const char *plan, const Json *tiling, const Params *params,
                    Request *request);

// The shipped row at these params, or NULL.
const ShippedRow *chooser_shipped(const Chooser *chooser, const Params *params);

// A shape that something was tuned at: on a board, or in a shipped row.
typedef struct {
  Params params;
  double distance;
  const Board *board;
  const ShippedRow *row;
} Neighbour;

typedef LIST(Neighbour) Neighbours;

// Those whose every size is within `ratio` of these params', the nearest first.
Neighbours chooser_neighbours(Chooser *chooser, Arena *arena, const Params *params, double ratio);
