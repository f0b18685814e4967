#include "tune/rank.h"

#include <math.h>

#include "plan/space.h"

typedef struct {
  Arena *arena;
  const Request *request;
  Tiling usual;  // the default
  CellId time;
  size_t most;
  double cutoff;
  Candidates kept;
} Ranker;

static int by_score(const void *left, const void *right) {
  return ORDER_OF(((const Candidate *)left)->score, ((const Candidate *)right)->score);
}

static void trim(Ranker *ranker) {
  LIST_SORT(ranker->kept, by_score);
  if (ranker->kept.count <= ranker->most) return;
  ranker->kept.count = ranker->most;
  ranker->cutoff = ranker->kept.items[ranker->most - 1].score;
}

static void consider(void *context, const Value *values) {
  static const double UNPREDICTED = 1e12;
  Ranker *ranker = context;
  const Plan *plan = ranker->request->plan;
  const double predicted_us = ranker->time == NO_CELL ? NAN : value_number(values[ranker->time]);
  const double distance = space_distance(plan, values, &ranker->usual);
  // Among tilings that the model cannot tell apart, the one nearest to the default goes first.
  const double score =
      isnan(predicted_us) ? UNPREDICTED + distance : predicted_us * (1 + distance * 1e-6);
  if (score >= ranker->cutoff) return;

  Candidate candidate = {*ranker->request, predicted_us, score, !isnan(predicted_us),
                         .time_us = NAN};
  candidate.request.tiling = tiling_of(plan, values);
  LIST_PUSH(ranker->arena, ranker->kept, candidate);
  if (ranker->kept.count >= 2 * ranker->most) trim(ranker);
}

bool plan_has_model(const Plan *plan) {
  return plan_model_term(plan, "time_us") != NO_CELL;
}

// The same plan, but with no values to search in the fields marked `polish`. NULL if it has none.
static const Plan *without_polish(Arena *arena, const Plan *plan) {
  Plan *coarse = arena_copy(arena, plan, sizeof *plan);
  coarse->fields.items = arena_copy(arena, plan->fields.items, plan->fields.count * sizeof(Field));
  bool any = false;
  EACH (field, coarse->fields) {
    if (field->polish) field->values.count = 0;
    any |= field->polish;
  }
  return any ? coarse : NULL;
}

// Leaves only those predictions that need none of the guessed rates.
static void forget_guesses(Candidates candidates) {
  EACH (candidate, candidates) {
    SCRATCH(scratch);
    candidate->predicted_us = rank_one(scratch, &candidate->request).predicted_us;
  }
}

bool rank_tilings(Arena *arena, const Request *request, RankOptions options, Candidates *ranked,
                  int64_t *valid, Error *error) {
  const Plan *plan = request->plan;
  SCRATCH(scratch);
  Request walked = *request;
  walked.target = target_with_guesses(arena, request->target);
  const Value *usual = request_evaluate(arena, &walked);
  Ranker ranker = {
      scratch,  request, tiling_of(plan, usual), plan_model_term(plan, "time_us"), options.most,
      INFINITY, {0}};
  const Plan *coarse = options.polish ? NULL : without_polish(arena, plan);
  if (coarse) walked.plan = coarse;
  int64_t count = 0;
  const bool ok = space_walk(&walked, consider, &ranker, &count, error) &&
                  (!coarse || !valid || space_walk(request, NULL, NULL, &count, error));

  // The default need not be among the `values`, and is always worth a try.
  bool has_default = false;
  EACH (candidate, ranker.kept)
    has_default |= space_distance(plan, usual, &candidate->request.tiling) == 0;
  if (!has_default && request_admitted(request)) consider(&ranker, usual);
  trim(&ranker);
  if (walked.target != request->target) forget_guesses(ranker.kept);
  const size_t kept = ranker.kept.count;
  *ranked =
      (Candidates){arena_copy(arena, ranker.kept.items, kept * sizeof(Candidate)), kept, kept};
  if (valid) *valid += count;
  return ok;
}

Candidates rank_plans(Arena *arena, Plans plans, const Request *problem, size_t most) {
  Ranker all = {.arena = arena, .most = most};
  EACH (plan, plans) {
    Error unfit;
    Request request = *problem;
    request.plan = *plan;
    Candidates ranked;
    if (!rank_tilings(arena, &request, (RankOptions){most, false}, &ranked, NULL, &unfit)) continue;
    EACH (candidate, ranked) LIST_PUSH(arena, all.kept, *candidate);
  }
  trim(&all);
  return all.kept;
}

Candidate rank_one(Arena *arena, const Request *request) {
  const Value *values = request_evaluate(arena, request);
  const CellId time = plan_model_term(request->plan, "time_us");
  Candidate candidate = {*request, time == NO_CELL ? NAN : value_number(values[time]),
                         .time_us = NAN};
  candidate.request.tiling = tiling_of(request->plan, values);
  return candidate;
}
