// Runs: every check and every timing that was ever made here. run.c says what each member means.
#pragma once

#include "store/report.h"
#include "store/store.h"

// The `device` of a run in the simulator.
#define SIMULATOR "sim"

// The `kind` of the runs that a chain's search stores. Their times are still those of a link alone.
#define CHAIN_KIND "chain"

typedef struct {
  const char *id, *at, *kind;
  const char *op, *op_hash;
  const char *plan, *plan_hash, *program_hash;
  const Json *params, *tiling;
  const char *target, *device, *toolchain;
  int64_t judge;
  Verdict verdict;
  bool checked;
  const char *cache;
  double time_us;
  const Json *detail;
} Run;

typedef LIST(Run) Runs;

extern const Member RUN_SHAPE[];

Json *run_to_json(Arena *arena, const Run *run);

// The report that the run was stored from. Its `device` is the card's name.
Report run_report(const Run *run);

bool runs_add(Store *store, const Run *run, Error *error);

typedef enum {
  RUNS_ALL,
  RUNS_CHECKED,    // passed a full check
  RUNS_UNCHECKED,  // screened, or failed
  RUNS_CAUGHT,     // were wrong or faulted; a timeout or a full card may be the machine's doing
  RUNS_PROFILED,
  RUNS_DECIDED,  // passed the last round of a search, alone or in a chain
} RunSelection;

// A run matches if it equals each member that is set.
typedef struct {
  const char *op, *op_hash, *plan, *plan_hash, *program_hash;
  const char *target, *device, *toolchain, *cache;
  int64_t judge;
  const Json *tiling;
  const Json *params;
  Strings ignored_params;  // in which it may differ from `params`
  RunSelection only;
  bool fastest_of_each_program;  // then the fastest come first, else the newest
  bool or_untimed;               // runs with no time match any `cache`
  bool without_detail;
  int64_t limit;  // 0 for none
} RunFilter;

// The runs that answer the same question as this one, on the same device with the same compiler.
RunFilter runs_like(const Run *run);

bool runs_find(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error);

// `*run` is NULL if there is none.
bool runs_get(Store *store, Arena *arena, const char *id, const Run **run, Error *error);

// The same for the start of an id, as people type it. Fails if several start so.
bool runs_get_by_prefix(Store *store, Arena *arena, const char *prefix, const Run **run,
                        Error *error);

bool runs_count(Store *store, int64_t *runs, int64_t *failed, Error *error);

// Removes the screening runs that passed before the stamp `before`, and gives their room back.
// Nothing rests on those. With `only_count` they stay.
bool runs_prune(Store *store, const char *before, bool only_count, int64_t *count, Error *error);
