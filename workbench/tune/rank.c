#include "tune/rank.h"

#include <math.h>
#include <stdlib.h>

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
  const double a = ((const Candidate *)left)->score;
  const double b = ((const Candidate *)right)->score;
  return (a > b) - (a < b);
}

static void trim(Ranker *ranker) {
  if (ranker->kept.count)
    qsort(ranker->kept.items, ranker->kept.count, sizeof(Candidate), by_score);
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

  Candidate candidate = {*ranker->request, predicted_us, score};
  candidate.request.tiling = tiling_of(plan, values);
  LIST_PUSH(ranker->arena, ranker->kept, candidate);
  if (ranker->kept.count >= 2 * ranker->most) trim(ranker);
}

bool rank_tilings(Arena *arena, const Request *request, size_t most, Candidates *ranked,
                  int64_t *valid, Error *error) {
  const Plan *plan = request->plan;
  const Value *usual = request_evaluate(arena, request);
  Ranker ranker = {
      arena,    request, tiling_of(plan, usual), plan_model_term(plan, "time_us"), most,
      INFINITY, {0}};
  int64_t count = 0;
  if (!space_walk(request, consider, &ranker, &count, error)) return false;

  // The default need not be among the `values`, and is always worth a try.
  bool has_default = false;
  EACH (candidate, ranker.kept)
    has_default |= space_distance(plan, usual, &candidate->request.tiling) == 0;
  if (!has_default && request_admitted(request)) consider(&ranker, usual);
  trim(&ranker);
  *ranked = ranker.kept;
  *valid += count;
  return true;
}
