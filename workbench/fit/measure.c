// Taking sweeps. Their times are rough and their checks short, so none is stored as a run.
#include "base/clock.h"
#include "fit/sweeps.h"
#include "judge/judge.h"
#include "lab/evaluate.h"
#include "tune/rank.h"

enum { MOST_TILINGS = 2 * MAX_CONTENDERS, MOST_RANKED = 128, FIRST_OF_A_PLAN = 2 };
enum { ROWS_AHEAD = 8, HELD_OUT_ONE_IN = 4 };
// Times the fastest prediction: how slow a plan's first tilings may seem, and how slow others.
static const double PLAN_WORTH_TIMING = 1.5, TILING_WORTH_TIMING = 1.2;

static Plans modelled_plans(const Study *study, Sweeps *sweeps, const SuiteRow *row) {
  const char *const only[] = {row->plan, NULL};
  const Strings names =
      row->plan ? strings_of(only) : op_usual_plans(study->arena, &study->workspace, row->op->name);
  Plans plans = {0};
  EACH (name, names) {
    const Plan *plan = sweeps_plan(study, sweeps, *name);
    if (plan && plan_has_model(plan)) LIST_PUSH(study->arena, plans, plan);
  }
  return plans;
}

// Fields that are only polished seldom change the binary.
static bool is_like(const Request *a, const Request *b) {
  if (a->plan != b->plan) return false;
  for (size_t i = 0; i < a->plan->fields.count; i++) {
    if (!a->plan->fields.items[i].polish && !value_equal(a->tiling.values[i], b->tiling.values[i]))
      return false;
  }
  return true;
}

static bool has_like(Candidates candidates, const Candidate *wanted) {
  EACH (candidate, candidates) {
    if (is_like(&candidate->request, &wanted->request)) return true;
  }
  return false;
}

static void add_once(Arena *arena, Candidates *chosen, const Candidate *candidate) {
  if (chosen->count < MOST_TILINGS && !has_like(*chosen, candidate))
    LIST_PUSH(arena, *chosen, *candidate);
}

// Compiling takes far longer than timing. So a few tilings are chosen for their rank, and the
// others because earlier problems have had them `compiled`.
static Candidates choose_tilings(const Study *study, Sweeps *sweeps, const SuiteRow *row,
                                 Candidates *compiled) {
  SCRATCH(scratch);
  const Plans plans = modelled_plans(study, sweeps, row);
  const Request problem = {NULL, study->target, row->params, {0}};
  Candidates ranked = rank_plans(scratch, plans, &problem, MOST_RANKED);
  if (!ranked.count) return (Candidates){0};
  const double best = ranked.items->score;
  while (ranked.count && ranked.items[ranked.count - 1].score > TILING_WORTH_TIMING * best)
    ranked.count--;

  Candidates chosen = {0};
  for (size_t rank = 0; rank < ranked.count; rank = 2 * rank + 1)
    add_once(study->arena, &chosen, &ranked.items[rank]);
  EACH (plan, plans) {
    const Candidates own = rank_plans(scratch, (Plans){plan, 1, 1}, &problem, FIRST_OF_A_PLAN);
    EACH (candidate, own) {
      if (candidate->score < PLAN_WORTH_TIMING * best) add_once(study->arena, &chosen, candidate);
    }
  }
  EACH (candidate, chosen) {
    if (!has_like(*compiled, candidate)) LIST_PUSH(study->arena, *compiled, *candidate);
  }
  EACH (candidate, ranked) {
    if (has_like(*compiled, candidate)) add_once(study->arena, &chosen, candidate);
  }
  return chosen;
}

// Gives the candidates their times. Those that fail or are disturbed get none.
static bool time_in_turns(const Study *lasting, Candidate *candidates, size_t count, Sweeps *sweeps,
                          Error *error) {
  SCRATCH(arena);
  Study study = *lasting;
  study.arena = arena;
  Attempt *attempts[MAX_CONTENDERS];
  for (size_t i = 0; i < count; i++) {
    attempts[i] = NEW(arena, Attempt);
    if (!attempt_open(&study, &candidates[i].request, attempts[i], error)) return false;
  }
  if (!attempts_time(&study, attempts, count, true, error)) return false;
  for (size_t i = 0; i < count; i++) {
    const Report *report = &attempts[i]->report;
    if (finding_passed(&report->finding) && !report->timing.measurement.disturbed)
      candidates[i].time_us = report->timing.time_us;
    if (finding_passed(&report->finding) || sweeps->failure) continue;
    sweeps->failure = str_format(lasting->arena, "%s at %s with the tiling %s: %s", report->plan,
                                 json_print(arena, report->params),
                                 json_print(arena, report->tiling), report->finding.reason);
  }
  return true;
}

static bool take_sweep(const Study *study, Candidates candidates, Sweeps *sweeps, Error *error) {
  for (size_t first = 0; first < candidates.count; first += MAX_CONTENDERS) {
    const size_t count = MIN_OF(candidates.count - first, (size_t)MAX_CONTENDERS);
    if (!time_in_turns(study, candidates.items + first, count, sweeps, error)) return false;
  }
  Sweep sweep = {.held_out = sweeps->all.count % HELD_OUT_ONE_IN == HELD_OUT_ONE_IN - 1};
  EACH (candidate, candidates) {
    if (candidate->time_us > 0)
      LIST_PUSH(study->arena, sweep.tilings, (TimedTiling){candidate->request, candidate->time_us});
  }
  sweeps->skipped += (int64_t)(candidates.count - sweep.tilings.count);
  if (!sweep.tilings.count) return true;
  Sweep *earlier = sweeps_find(sweeps, &sweep.tilings.items->request);
  if (earlier) earlier->tilings = sweep.tilings;
  if (!earlier) LIST_PUSH(study->arena, sweeps->all, sweep);
  return true;
}

static void start_compiling(const Study *lasting, Candidates candidates) {
  SCRATCH(arena);
  Study study = *lasting;
  study.arena = arena;
  EACH (candidate, candidates) build_prefetch(&study, &candidate->request);
}

bool sweeps_measure(Study *study, const Suite *suite, double budget_s, Sweeps *sweeps,
                    Error *error) {
  const double end = clock_seconds() + budget_s;
  const size_t rows = suite->rows.count;
  Candidates *chosen = NEW_ARRAY(study->arena, Candidates, rows);
  Candidates compiled = {0};
  bool ok = true;
  for (size_t row = 0, prepared = 0; ok && row < rows; row++) {
    if (row > 0 && (clock_seconds() > end || watch_expired(study->watch))) break;
    watch_progress(study->watch, "Sweeping", row, rows);
    for (; prepared < MIN_OF(row + 1 + ROWS_AHEAD, rows); prepared++) {
      chosen[prepared] = choose_tilings(study, sweeps, &suite->rows.items[prepared], &compiled);
      start_compiling(study, chosen[prepared]);
    }
    ok = take_sweep(study, chosen[row], sweeps, error);
  }
  jit_abandon(study->lab->jit);
  return ok && watch_continue(study->watch, error);
}
