#include "lab/ledger.h"

#include <math.h>

#include "judge/judge.h"
#include "lab/build.h"
#include "lab/covers.h"
#include "lab/tolerance.h"

// How far back to look: through a version's placings, a placing's tilings, a program's runs.
enum { MOST_PLACINGS = 100, MOST_TILINGS = 64, MOST_RUNS = 200 };

Ledger ledger_open(const Study *study, const Op *op, Error *error) {
  return (Ledger){
      study,      study->arena,  op, .toolchain = study->toolchain, .tolerance = study->tolerance,
      .ok = true, .error = error};
}

const Plan *ledger_plan(Ledger *ledger, const char *name) {
  EACH (plan, ledger->plans) {
    if (str_equal((*plan)->name, name)) return *plan;
  }
  if (strings_contain(ledger->missing_plans, name)) return NULL;
  Error unloadable;
  const Plan *plan = plan_load(ledger->arena, &ledger->study->workspace, name, &unloadable);
  if (plan && str_equal(plan->op->name, ledger->op->name)) {
    LIST_PUSH(ledger->arena, ledger->plans, plan);
    return plan;
  }
  LIST_PUSH(ledger->arena, ledger->missing_plans, str_copy(ledger->arena, name));
  return NULL;
}

bool ledger_params(Ledger *ledger, const Json *stored, Params *params) {
  Error outdated;
  *params = params_default(ledger->op->params);
  return params_read(ledger->arena, ledger->op->params, stored, params, &outdated);
}

const char *ledger_toolchain(Ledger *ledger) {
  Study study = *ledger->study;
  Error absent;
  if (!ledger->toolchain)
    ledger->toolchain = study_find_toolchain(&study, &absent) ? study.toolchain : "";
  return *ledger->toolchain ? ledger->toolchain : NULL;
}

bool ledger_binary(Ledger *ledger, const Request *request, Run *binary) {
  SCRATCH(scratch);
  Specialization form;
  Error refused;
  const Posed *posed = tolerance_pose(scratch, ledger->op, &request->params, request->target,
                                      ledger->tolerance, &refused);
  if (!posed || !specialize(scratch, request, &form, &refused) || !form.program) return false;
  *binary = build_run(ledger->study, &form, posed, build_digest(ledger->study, &form));
  binary->toolchain = ledger_toolchain(ledger);
  return true;
}

static const Target *find_target(Ledger *ledger, const char *name) {
  const Study *study = ledger->study;
  if (str_equal(study->target->name, name)) return study->target;
  // A card that no target names goes by the driver's name for it.
  const Target *named_since = targets_match(study->targets, name);
  Error unknown;
  return named_since ? named_since : targets_find(ledger->arena, study->targets, name, &unknown);
}

static bool read_request(Ledger *ledger, const Run *run, Request *request) {
  Error outdated;
  *request = (Request){ledger_plan(ledger, run->plan), .target = find_target(ledger, run->target)};
  return request->plan && request->target && ledger_params(ledger, run->params, &request->params) &&
         tiling_read(ledger->arena, request->plan, run->tiling, &request->tiling, &outdated);
}

static const Posed *pose(Ledger *ledger, Arena *arena, const Json *stored, const Target *target,
                         const Json *tolerance) {
  Params params;
  Error refused;
  if (!target || !ledger_params(ledger, stored, &params)) return NULL;
  return tolerance_pose(arena, ledger->op, &params, target, tolerance, &refused);
}

Runs ledger_runs(Ledger *ledger, Arena *arena, RunFilter filter) {
  Runs runs = {0};
  ledger->ok =
      ledger->ok && runs_find(ledger->study->lab->store, arena, filter, &runs, ledger->error);
  return runs;
}

static bool gives_question(Ledger *ledger, const KnownQuestion *question, const Json *params) {
  SCRATCH(scratch);
  const Posed *posed = pose(ledger, scratch, params, ledger->study->target, question->tolerance);
  return posed && str_equal(posed->problem.digest.hex, question->hash);
}

// A tolerance is part of the hash, so any one run of the question tells it.
static KnownQuestion find_question(Ledger *ledger, const char *op_hash, const Json *params) {
  EACH (known, ledger->questions) {
    if (str_equal(known->hash, op_hash)) return *known;
  }
  KnownQuestion question = {.hash = str_copy(ledger->arena, op_hash)};
  question.is_current = gives_question(ledger, &question, params);
  if (!question.is_current) {
    SCRATCH(scratch);
    const Runs any = ledger_runs(ledger, scratch, (RunFilter){.op_hash = op_hash, .limit = 1});
    const Json *tolerance = any.count ? run_report(any.items).tolerance : NULL;
    if (tolerance) question.tolerance = json_clone(ledger->arena, tolerance);
    question.is_current = tolerance && gives_question(ledger, &question, params);
  }
  LIST_PUSH(ledger->arena, ledger->questions, question);
  return question;
}

const Json *ledger_tolerance(Ledger *ledger, const char *op_hash, const Json *params) {
  return find_question(ledger, op_hash, params).tolerance;
}

bool ledger_ranks(Ledger *ledger, const char *op_hash, const Json *params) {
  const Json *tolerance = ledger_tolerance(ledger, op_hash, params);
  return tolerance && ledger->tolerance ? json_equal(tolerance, ledger->tolerance)
                                        : tolerance == ledger->tolerance;
}

bool ledger_asks(Ledger *ledger, const char *op_hash, const Json *params) {
  return find_question(ledger, op_hash, params).is_current;
}

Roofline ledger_roofline(Ledger *ledger, const Board *board) {
  SCRATCH(scratch);
  const Posed *posed =
      pose(ledger, scratch, board->params, find_target(ledger, board->target), NULL);
  return posed ? posed->roofline : (Roofline){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NULL};
}

bool ledger_is_rebuilt(Ledger *ledger, const Run *run) {
  Request request;
  if (!read_request(ledger, run, &request)) return false;
  SCRATCH(scratch);
  Specialization form;
  Error outdated;
  if (!specialize(scratch, &request, &form, &outdated) || !form.program) return false;
  const Digest digest = build_digest(ledger->study, &form);
  return str_equal(digest.hex, run->program_hash);
}

// An edit that leaves the program as it was, such as one of the plan's model, changes nothing.
unsigned ledger_changes(Ledger *ledger, const Run *run) {
  const Plan *plan = ledger_plan(ledger, run->plan);
  const bool same_source =
      plan && (str_equal(plan->digest.hex, run->plan_hash) || ledger_is_rebuilt(ledger, run));
  unsigned changes = same_source ? 0 : CHANGED_SOURCE;
  if (!ledger_asks(ledger, run->op_hash, run->params)) changes |= CHANGED_OP;
  if (run->judge != JUDGE_VERSION) changes |= CHANGED_JUDGE;
  return changes;
}

Strings change_names(Arena *arena, unsigned changes) {
  static const char *const NAMES[] = {"source", "op", "judge"};
  Strings names = {0};
  for (size_t bit = 0; bit < COUNT_OF(NAMES); bit++) {
    if (changes >> bit & 1) LIST_PUSH(arena, names, NAMES[bit]);
  }
  return names;
}

const char *changes_text(Arena *arena, unsigned changes) {
  return str_format(arena, "%s changed since",
                    str_join(arena, change_names(arena, changes), " and "));
}

static const Run *get_run(Ledger *ledger, const char *id) {
  const Run *run = NULL;
  ledger->ok = ledger->ok &&
               (!id || runs_get(ledger->study->lab->store, ledger->arena, id, &run, ledger->error));
  return run;
}

// The runs that may be of this binary. Of a plan that is gone, any param may have been dynamic.
static RunFilter runs_of_binary(Ledger *ledger, const Run *binary, RunSelection only) {
  RunFilter filter = {.plan = binary->plan,
                      .target = binary->target,
                      .toolchain = binary->toolchain,
                      .tiling = binary->tiling,
                      .only = only,
                      .without_detail = true};
  const Plan *plan = ledger_plan(ledger, binary->plan);
  if (!plan) return filter;
  filter.params = binary->params;
  EACH (dynamic, plan->blueprint.dynamic)
    LIST_PUSH(ledger->arena, filter.ignored_params, dynamic->name);
  return filter;
}

static bool plan_is_all_cuda(const Plan *plan) {
  EACH (unit, plan->units) {
    if (unit->language != LANGUAGE_CUDA) return false;
  }
  return true;
}

// The version of a compiler other than NVRTC is known only through the program's hash.
static bool share_code(Ledger *ledger, const Run *one, const Run *other) {
  const Plan *plan = ledger_plan(ledger, one->plan);
  if (json_equal(one->params, other->params) && str_equal(one->op_hash, other->op_hash))
    return str_equal(one->program_hash, other->program_hash);
  if (str_equal(one->plan_hash, other->plan_hash) && (!plan || plan_is_all_cuda(plan))) return true;
  return ledger_is_rebuilt(ledger, one) && ledger_is_rebuilt(ledger, other);
}

static bool has_passed_since(Ledger *ledger, Arena *arena, const Run *failure) {
  if (failure->judge == JUDGE_VERSION) return false;
  RunFilter filter = runs_like(failure);
  filter.program_hash = failure->program_hash;
  filter.judge = JUDGE_VERSION;
  filter.only = RUNS_CHECKED;
  filter.limit = 1;
  return ledger_runs(ledger, arena, filter).count;
}

// Whether the run is of the binary, and still counts. A fault is one by any tolerance.
static bool counts(Ledger *ledger, const Run *binary, const Run *run) {
  SCRATCH(scratch);
  const bool is_asked =
      str_equal(run->op_hash, binary->op_hash) ||
      (ledger_asks(ledger, run->op_hash, run->params) &&
       (run->verdict == VERDICT_FAULT || ledger_ranks(ledger, run->op_hash, run->params)));
  return is_asked && share_code(ledger, binary, run) && !has_passed_since(ledger, scratch, run);
}

// The first of the runs that counts, or NULL.
static const Run *find_counting(Ledger *ledger, const Run *binary, RunFilter filter) {
  SCRATCH(scratch);
  const Runs runs = ledger_runs(ledger, scratch, filter);
  EACH (run, runs) {
    if (counts(ledger, binary, run)) return get_run(ledger, run->id);
  }
  return NULL;
}

// Another plan may give the same program.
const Run *ledger_failure(Ledger *ledger, const Run *binary) {
  const RunFilter of_program = {.op_hash = binary->op_hash,
                                .program_hash = binary->program_hash,
                                .toolchain = binary->toolchain,
                                .tiling = binary->tiling,
                                .only = RUNS_CAUGHT,
                                .without_detail = true,
                                .limit = MOST_RUNS};
  const Run *failure = find_counting(ledger, binary, of_program);
  return failure ? failure
                 : find_counting(ledger, binary, runs_of_binary(ledger, binary, RUNS_CAUGHT));
}

static Runs find_passes(Ledger *ledger, Arena *arena, const Run *binary) {
  RunFilter filter = runs_of_binary(ledger, binary, RUNS_CHECKED);
  filter.device = binary->device;
  filter.judge = JUDGE_VERSION;
  filter.without_detail = false;
  filter.limit = MOST_RUNS;
  return ledger_runs(ledger, arena, filter);
}

// What covers just the run's own params. NULL if its plan or its op no longer takes them.
static const Json *own_params(Ledger *ledger, Arena *arena, const Run *run) {
  const Plan *plan = ledger_plan(ledger, run->plan);
  Params params;
  if (!plan || !ledger_params(ledger, run->params, &params)) return NULL;
  return covers_widen(arena, NULL, plan, &params);
}

// A run that does not say covers its own params, but the simulator may never have run those.
static const Json *covered_by(Ledger *ledger, Arena *arena, const Run *run) {
  const Json *covers = run_report(run).coverage.covers;
  return covers || str_equal(run->device, SIMULATOR) ? covers : own_params(ledger, arena, run);
}

const Run *ledger_pass(Ledger *ledger, const Run *binary) {
  SCRATCH(scratch);
  const Json *wanted = own_params(ledger, scratch, binary);
  const Runs passes = find_passes(ledger, scratch, binary);
  EACH (run, passes) {
    const Json *covers = covered_by(ledger, scratch, run);
    if (wanted && covers && covers_contain(covers, wanted) && counts(ledger, binary, run))
      return get_run(ledger, run->id);
  }
  return NULL;
}

Json *ledger_covers(Ledger *ledger, const Run *binary) {
  SCRATCH(scratch);
  const Json *widest = NULL;
  const Runs passes = find_passes(ledger, scratch, binary);
  EACH (run, passes) {
    const Json *covers = covered_by(ledger, scratch, run);
    if (covers && counts(ledger, binary, run)) widest = covers_join(scratch, widest, covers);
  }
  return widest ? json_clone(ledger->arena, widest) : json_array(ledger->arena);
}

static const Run *next_best(Ledger *ledger, const Run *best) {
  RunFilter filter = runs_like(best);
  filter.plan = best->plan;
  filter.plan_hash = best->plan_hash;
  filter.cache = best->cache;
  filter.params = best->params;
  filter.only = RUNS_CHECKED;
  filter.fastest_of_each_program = filter.without_detail = true;
  filter.limit = MOST_TILINGS;
  SCRATCH(scratch);
  const Runs runs = ledger_runs(ledger, scratch, filter);
  EACH (run, runs) {
    if (!ledger_failure(ledger, run)) return get_run(ledger, run->id);
  }
  return NULL;
}

Outcome ledger_outcome(Ledger *ledger, const Placing *placing) {
  Outcome outcome = {get_run(ledger, placing->best ? placing->best : placing->failure), NULL, 0};
  if (!outcome.run) return outcome;
  outcome.failure = placing->best ? ledger_failure(ledger, outcome.run) : outcome.run;
  const Run *other = placing->best && outcome.failure ? next_best(ledger, outcome.run) : NULL;
  if (other) outcome = (Outcome){other, NULL, 0};
  outcome.changes = ledger_changes(ledger, outcome.run);
  return outcome;
}

Outcome ledger_version(Ledger *ledger, const char *plan) {
  Placings placings = {0};
  ledger->ok = ledger->ok && placings_of(ledger->study->lab->store, ledger->arena, plan,
                                         MOST_PLACINGS, &placings, ledger->error);
  Outcome newest = {0};
  EACH (placing, placings) {
    const bool has_current = newest.run && !newest.changes;
    const bool can_be_current = placing->judge == JUDGE_VERSION;
    if (newest.run && (!can_be_current || (has_current && !placing->best))) continue;
    const Outcome outcome = ledger_outcome(ledger, placing);
    if (outcome.run && !ledger_ranks(ledger, outcome.run->op_hash, outcome.run->params)) continue;
    if (outcome.run && !outcome.changes && !outcome.failure) return outcome;
    if (!newest.run || (!has_current && !outcome.changes)) newest = outcome;
  }
  return newest;
}

Verdict outcome_verdict(const Outcome *outcome) {
  return outcome->failure ? outcome->failure->verdict : VERDICT_PASS;
}
