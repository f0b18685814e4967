#include "tune/learn.h"

#include <math.h>

#include "tune/surrogate.h"

// Costs are logarithms of times. All that matters of a very slow tiling is that it is slow.
static const double UNCERTAINTY = 0.3, UNCERTAINTY_ONCE_INFORMED = 0.1, WORST = 1,
                    PER_CHANGED_FIELD = 0.02;
enum { MOST_SHAPES_ASKED = 8, FEWEST_RUNS_OF_A_SHAPE = 3 };

struct Learner {
  Candidates pool;
  Surrogate *surrogate;
  double unit_us;  // the first time seen
};

// Each field that differs takes away up to half: so fields act mostly alone, and partly together.
static double likeness(const void *context, size_t a, size_t b) {
  const Candidate *pool = context;
  double product = 1;
  for (size_t i = 0; i < pool->request.plan->fields.count; i++) {
    const Value one = pool[a].request.tiling.values[i];
    const Value other = pool[b].request.tiling.values[i];
    if (value_equal(one, other)) continue;
    const bool sizes =
        one.kind == VALUE_INT && other.kind == VALUE_INT && one.integer > 0 && other.integer > 0;
    const double octaves = sizes ? log2(value_number(one) / value_number(other)) : INFINITY;
    product *= (1 + exp(-octaves * octaves / 2)) / 2;
  }
  return product;
}

// The logarithm of each tiling's time in these runs, less their mean; NaN where it has none.
static double *costs_of(Arena *arena, Candidates pool, Runs runs) {
  const Plan *plan = pool.items->request.plan;
  double *costs = NEW_ARRAY(arena, double, pool.count);
  for (size_t i = 0; i < pool.count; i++) costs[i] = NAN;
  double sum = 0;
  int known = 0;
  EACH (run, runs) {
    Tiling tiling = {0};
    Error outdated;
    if (!tiling_read(arena, plan, run->tiling, &tiling, &outdated)) continue;
    for (size_t i = 0; i < pool.count; i++) {
      if (!isnan(costs[i]) || !tiling_equal(plan, &tiling, &pool.items[i].request.tiling)) continue;
      costs[i] = log(run->time_us);
      sum += costs[i];
      known++;
    }
  }
  for (size_t i = 0; i < pool.count && known; i++) costs[i] -= sum / known;
  return costs;
}

// The plan's times at the nearest shape that has a few, outdated or not. The request's own shape is
// left out: a search that is resumed must make the same choices.
static Runs find_nearest_times(Chooser *chooser, Arena *arena, const Request *request) {
  const Neighbours neighbours = chooser_neighbours(chooser, arena, &request->params, INFINITY);
  size_t asked = 0;
  EACH (neighbour, neighbours) {
    const Board *board = neighbour->board;
    if (!board || neighbour->distance == 1) continue;
    const RunFilter filter = {.op_hash = board->op_hash,
                              .plan = request->plan->name,
                              .device = board->device,
                              .cache = board->cache,
                              .params = board->params,
                              .without_detail = true,
                              .limit = LEARNER_MOST_CHOICES};
    const Runs runs = ledger_runs(&chooser->ledger, arena, filter);
    if (runs.count >= FEWEST_RUNS_OF_A_SHAPE) return runs;
    if (++asked == MOST_SHAPES_ASKED) break;
  }
  return (Runs){0};
}

Learner *learner_open(Chooser *chooser, Candidates pool) {
  Arena *arena = chooser->study->arena;
  SCRATCH(scratch);
  const Runs runs = find_nearest_times(chooser, scratch, &pool.items->request);

  double *prior = NEW_ARRAY(arena, double, pool.count);
  for (size_t i = 0; i < pool.count; i++)
    prior[i] = PER_CHANGED_FIELD * (pool.items[i].score - pool.items->score);
  Surrogate *nearby = surrogate_open(scratch, pool.count, prior, UNCERTAINTY, likeness, pool.items);
  const double *costs = costs_of(scratch, pool, runs);
  bool informed = false;
  for (size_t i = 0; i < pool.count; i++) {
    if (isnan(costs[i])) continue;
    surrogate_take(nearby, i);
    surrogate_observe(nearby, fmin(costs[i], WORST));
    informed = true;
  }

  // Costs count from the first choice's, so the guesses must too.
  const double *means = surrogate_means(nearby);
  double least = INFINITY;
  for (size_t i = 0; i < pool.count; i++) least = fmin(least, means[i]);
  for (size_t i = 0; i < pool.count; i++) prior[i] = means[i] - least;
  Learner *learner = NEW(arena, Learner);
  const double uncertainty = informed ? UNCERTAINTY_ONCE_INFORMED : UNCERTAINTY;
  *learner = (Learner){
      pool, surrogate_open(arena, pool.count, prior, uncertainty, likeness, pool.items), NAN};
  return learner;
}

const Candidate *learner_choose(Learner *learner) {
  return &learner->pool.items[surrogate_choose(learner->surrogate)];
}

void learner_observe(Learner *learner, double time_us) {
  if (isnan(learner->unit_us)) learner->unit_us = time_us;
  surrogate_observe(learner->surrogate, fmin(log(time_us / learner->unit_us), WORST));
}
