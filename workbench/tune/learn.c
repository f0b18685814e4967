#include "tune/learn.h"

#include <math.h>

#include "store/records.h"
#include "tune/surrogate.h"

// Costs are logarithms of times. All that matters of a very slow tiling is that it is slow.
static const double SPREAD = 0.3, SPREAD_ONCE_INFORMED = 0.1, WORST = 1, PER_CHANGED_FIELD = 0.02;
enum { MOST_STORED_RUNS = 4000, FEWEST_RUNS_OF_A_SHAPE = 3 };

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

// In octaves of size; another kind of value counts as four.
static double shape_distance(Arena *arena, const Request *request, const Json *stored) {
  const ParamList list = request->plan->op->params;
  Params params = params_default(list);
  Error outdated;
  if (!params_read(arena, list, stored, &params, &outdated)) return INFINITY;
  double distance = 0;
  for (size_t i = 0; i < list.count; i++) {
    if (value_equal(params.values[i], request->params.values[i])) continue;
    const double ratio = value_number(params.values[i]) / value_number(request->params.values[i]);
    distance +=
        list.items[i].type == PARAM_INT && ratio > 0 && isfinite(ratio) ? fabs(log2(ratio)) : 4;
  }
  return distance;
}

// The request's own shape is left out: a search that is resumed must make the same choices.
static const Json *nearest_shape(Arena *arena, const Request *request, const Json *runs) {
  Json *counts = json_object(arena);
  const Json *nearest = NULL;
  double least = INFINITY;
  JSON_EACH (run, runs) {
    const Json *params = json_get(run, "params");
    const char *key = json_print(arena, params);
    json_set_int(counts, key, json_get_int(counts, key, 0) + 1);
    if (json_get_int(counts, key, 0) != FEWEST_RUNS_OF_A_SHAPE) continue;
    const double distance = shape_distance(arena, request, params);
    if (distance == 0 || distance >= least) continue;
    least = distance;
    nearest = params;
  }
  return nearest;
}

// The logarithm of each tiling's time at that shape, less their mean; NaN where it has none.
static double *costs_at(Arena *arena, Candidates pool, const Json *runs, const Json *shape) {
  double *costs = NEW_ARRAY(arena, double, pool.count);
  for (size_t i = 0; i < pool.count; i++) costs[i] = NAN;
  double sum = 0;
  int known = 0;
  JSON_EACH (run, runs) {
    Tiling tiling = {0};
    Error outdated;
    const Plan *plan = pool.items->request.plan;
    if (known == LEARNER_MOST_CHOICES || !json_equal(json_get(run, "params"), shape) ||
        !tiling_read(arena, plan, json_get(run, "tiling"), &tiling, &outdated))
      continue;
    for (size_t i = 0; i < pool.count; i++) {
      if (!isnan(costs[i]) || !tiling_equal(plan, &tiling, &pool.items[i].request.tiling)) continue;
      costs[i] = log(json_get_number(run, "time_us"));
      sum += costs[i];
      known++;
    }
  }
  for (size_t i = 0; i < pool.count && known; i++) costs[i] -= sum / known;
  return costs;
}

Learner *learner_open(Study *study, Candidates pool, Error *error) {
  Arena *arena = study->arena;
  const Request *request = &pool.items->request;
  Json *where = json_object(arena);
  json_set_string(where, "plan", request->plan->name);
  json_set_string(where, "target", study->target->name);
  json_set_string(where, "verdict", "pass");
  json_set_string(where, "cache", study->warm ? "warm" : "cold");
  const Json *runs = records_find(study->lab->store, arena, TABLE_RUNS, where, ORDER_NEWEST,
                                  MOST_STORED_RUNS, error);
  if (!runs) return NULL;

  double *prior = NEW_ARRAY(arena, double, pool.count);
  for (size_t i = 0; i < pool.count; i++)
    prior[i] = PER_CHANGED_FIELD * (pool.items[i].score - pool.items->score);
  Surrogate *nearby = surrogate_open(arena, pool.count, prior, SPREAD, likeness, pool.items);
  const double *costs = costs_at(arena, pool, runs, nearest_shape(arena, request, runs));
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
  const double spread = informed ? SPREAD_ONCE_INFORMED : SPREAD;
  *learner =
      (Learner){pool, surrogate_open(arena, pool.count, prior, spread, likeness, pool.items), NAN};
  return learner;
}

const Candidate *learner_choose(Learner *learner) {
  return &learner->pool.items[surrogate_choose(learner->surrogate)];
}

void learner_observe(Learner *learner, double time_us) {
  if (isnan(learner->unit_us)) learner->unit_us = time_us;
  surrogate_observe(learner->surrogate, fmin(log(time_us / learner->unit_us), WORST));
}
