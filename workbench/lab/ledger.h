// The ledger: which of the stored runs of one op still hold. Whoever asks whether something has
// passed asks here.
//
// It remembers the plans that it has loaded, so it serves one request. The first failure of the
// store is kept in `error`, and clears `ok`; the answers after that mean nothing.
#pragma once

#include "lab/study.h"
#include "plan/posed.h"
#include "store/boards.h"

typedef struct {
  const char *hash;
  bool is_current;        // the op still gives it, under its tolerance
  const Json *tolerance;  // NULL for the op's own bound
} KnownQuestion;

typedef struct {
  const Study *study;
  Arena *arena;
  const Op *op;
  Plans plans;
  const char *toolchain;  // "" if there is none
  Strings missing_plans;
  LIST(KnownQuestion) questions;
  const Json *tolerance;  // only runs that were judged so are ranked; at first it is the study's
  bool ok;
  Error *error;
} Ledger;

// The study need not execute.
Ledger ledger_open(const Study *study, const Op *op, Error *error);

// As `runs_find`, but a failure of the store goes to the ledger.
Runs ledger_runs(Ledger *ledger, Arena *arena, RunFilter filter);

// A plan of the op as it is now. NULL if it is gone or does not load.
const Plan *ledger_plan(Ledger *ledger, const char *name);

// False if the op no longer takes these params.
bool ledger_params(Ledger *ledger, const Json *stored, Params *params);

// This machine's compiler, which is looked for only when it matters. NULL if there is none.
const char *ledger_toolchain(Ledger *ledger);

// What a run of the request would be filed under. False if it has no program.
bool ledger_binary(Ledger *ledger, const Request *request, Run *binary);

// Whether the plan as it is now gives the very program that ran.
bool ledger_is_rebuilt(Ledger *ledger, const Run *run);

// The tolerance that the question with this hash was asked with, or NULL.
const Json *ledger_tolerance(Ledger *ledger, const char *op_hash, const Json *params);

// Whether that is the ledger's own.
bool ledger_ranks(Ledger *ledger, const char *op_hash, const Json *params);

// Whether the op at these params is still the question with this hash, under its tolerance.
bool ledger_asks(Ledger *ledger, const char *op_hash, const Json *params);

// All NaN if the board's target is unknown, or the op no longer takes its params.
Roofline ledger_roofline(Ledger *ledger, const Board *board);

// What has changed since a run was made. A run with any of these is outdated: it stays as evidence,
// and its tiling as a lead, but it is not ranked and vouches for nothing.
typedef enum { CHANGED_SOURCE = 1, CHANGED_OP = 2, CHANGED_JUDGE = 4 } Change;

unsigned ledger_changes(Ledger *ledger, const Run *run);

// Such as ["source", "judge"], and "source and judge changed since".
Strings change_names(Arena *arena, unsigned changes);
const char *changes_text(Arena *arena, unsigned changes);

// A binary is a plan's code with one tiling and one set of static params, from one compiler; it is
// given here by any run of it. It stands unless it has been wrong or has faulted, at whatever
// dynamic params, on a question that the op still asks. This gives such a run, or NULL. Wrong
// values count only under the ledger's tolerance.
//
// What an earlier judge caught counts until the present one has passed the same program.
const Run *ledger_failure(Ledger *ledger, const Run *binary);

// A full check that the binary has passed on the run's device, that is not outdated, and that
// covers the run's params; or NULL.
const Run *ledger_pass(Ledger *ledger, const Run *binary);

// What all such checks cover, at whatever params: an array of objects as in lab/covers.h, of which
// none lies within another.
Json *ledger_covers(Ledger *ledger, const Run *binary);

// What a placing comes to.
typedef struct {
  const Run *run;      // its best pass that stands, or else the run that speaks for it; or NULL
  const Run *failure;  // what the run lost to, which may be itself; NULL if it stands
  unsigned changes;
} Outcome;

Outcome ledger_outcome(Ledger *ledger, const Placing *placing);

// A version over all boards: a pass if some tiling stands, else its newest failure. An outdated
// outcome is given only if there is no other.
Outcome ledger_version(Ledger *ledger, const char *plan);

Verdict outcome_verdict(const Outcome *outcome);
