// Who takes part in a search: the first candidates, and those that join as times come in.
#include <math.h>

#include "tune/search.h"

enum { TOP_MODELLED = 16, TOP_UNMODELLED = 64, TOP_SIMULATED = 3, MOST_CANDIDATES = 100000 };
enum { LEARNING_ROUNDS = 4, MOST_POLISHED = 16, ALL_POOLS = 4 * LEARNER_POOL };
static const double HOPELESS = 1.5;  // times the fastest plan's prediction

static size_t quota_of(const Search *search, const Plan *plan) {
  if (search->options.exhaustive) return MOST_CANDIDATES;
  if (search->options.top) return (size_t)MIN_OF(search->options.top, MOST_CANDIDATES);
  if (!search->study->can.give_times) return TOP_SIMULATED;
  return plan_has_model(plan) ? TOP_MODELLED : TOP_UNMODELLED;
}

// Returns its place among the candidates, where it may be already.
static size_t enter(Search *search, const Candidate *candidate) {
  const Request *request = &candidate->request;
  const size_t among =
      search->options.exhaustive ? MIN_OF(search->candidates.count, 1) : search->candidates.count;
  for (size_t place = 0; place < among; place++) {
    const Request *other = &search->candidates.items[place].request;
    if (other->plan == request->plan && tiling_equal(other->plan, &other->tiling, &request->tiling))
      return place;
  }
  LIST_PUSH(search->study->arena, search->candidates, *candidate);
  return search->candidates.count - 1;
}

static void enter_batch(Search *search, PlanSearch *part) {
  const size_t batch = search->study->can.give_times ? part->quota / LEARNING_ROUNDS : part->quota;
  for (size_t i = 0; i < MAX_OF(batch, 2) && part->entered < part->quota; i++, part->entered++) {
    const size_t place = enter(search, learner_choose(part->learner));
    LIST_PUSH(search->study->arena, part->unobserved, place);
  }
}

static bool note_invalid(Search *search, const Request *request, Error *error) {
  Arena *arena = search->study->arena;
  Specialization form;
  if (!specialize(arena, request, &form, error)) return false;
  const Finding finding = {VERDICT_INVALID, "rule",
                           violation_text(arena, json_first(form.violations)), NULL};
  search_note_failure(search, &form.request, &finding, NULL);
  return true;
}

// Shards must all gather the same candidates, so they do not learn.
static bool open_part(Search *search, const Plan *plan, PlanSearch *part, Error *error) {
  Study *study = search->study;
  *part = (PlanSearch){.held = {plan, study->target, search->params, {0}},
                       .quota = quota_of(search, plan)};
  const bool may_learn =
      !plan_has_model(plan) && !search->options.shard.count && part->quota <= LEARNER_MOST_CHOICES;
  const size_t pool = MIN_OF(LEARNER_POOL, ALL_POOLS / search->plans.count);
  const RankOptions ranking = {may_learn ? MAX_OF(pool, part->quota + 1) : part->quota,
                               search->options.exhaustive};
  if (!tiling_read(study->arena, plan, search->options.tiling, &part->held.tiling, error) ||
      !rank_tilings(study->arena, &part->held, ranking, &part->ranked, &search->valid, error))
    return false;
  if (!part->ranked.count && search->plans.count == 1)
    return note_invalid(search, &part->held, error);
  if (may_learn && part->ranked.count > part->quota)
    part->learner = learner_open(&search->chooser, part->ranked);
  return search->chooser.ledger.ok;
}

// A tiling that was tuned before. With `counted`, it takes one of its plan's places.
static void enter_known(Search *search, const char *plan, const Json *tiling, bool counted) {
  Request request;
  if (json_count(search->options.tiling) ||
      !chooser_admits(&search->chooser, plan, tiling, &search->params, &request))
    return;
  EACH (part, search->parts) {
    if (part->held.plan != request.plan || (counted && part->entered == part->quota)) continue;
    const size_t before = search->candidates.count;
    const Candidate candidate = rank_one(search->study->arena, &request);
    part->entered += enter(search, &candidate) == before && counted;
  }
}

// Each plan's first among the outdated entries, or among the others.
static void enter_stored(Search *search, Outcomes stored, bool outdated) {
  Strings seen = {0};
  EACH (entry, stored) {
    if ((entry->changes != 0) != outdated || strings_contain(seen, entry->run->plan)) continue;
    LIST_PUSH(search->study->arena, seen, entry->run->plan);
    enter_known(search, entry->run->plan, entry->run->tiling, outdated && entry == stored.items);
  }
}

// Timing a plan that is meant for other shapes can take longer than all the rest of the search.
static void leave_out_hopeless(Search *search) {
  double fastest_us = INFINITY;
  EACH (part, search->parts) {
    if (part->ranked.count) fastest_us = fmin(fastest_us, part->ranked.items->predicted_us);
  }
  EACH (part, search->parts) {
    const double ratio = part->ranked.count ? part->ranked.items->predicted_us / fastest_us : 0;
    if (!(ratio > HOPELESS) || part->entered) continue;
    part->quota = 0;
    json_set_format(search->left_out, part->held.plan->name,
                    "predicted to take %.1f times as long; name it to tune it", ratio);
  }
}

bool search_gather(Search *search, Error *error) {
  EACH (plan, search->plans) {
    if (!open_part(search, *plan, LIST_ADD(search->study->arena, search->parts), error))
      return false;
  }
  if (search->options.exhaustive && search->valid > MOST_CANDIDATES) {
    error_set(error, ERROR_BAD_INPUT, "there are %lld valid tilings, and at most %d can be tried",
              (long long)search->valid, MOST_CANDIDATES);
    return HINT(error, "use --top, or hold some fields with --tiling");
  }
  const Outcomes stored = chooser_leaderboard(&search->chooser, &search->params);
  const ShippedRow *shipped = chooser_shipped(&search->chooser, &search->params);
  enter_stored(search, stored, true);
  if (shipped) enter_known(search, shipped->plan, shipped->tiling, true);
  if (!search->options.exhaustive) leave_out_hopeless(search);

  // The plans take turns, so that a budget that ends early has seen the best of each.
  for (size_t rank = 0, waiting = 1; waiting; rank++) {
    waiting = 0;
    EACH (part, search->parts) {
      if (part->learner || rank >= part->ranked.count || part->entered == part->quota) continue;
      const size_t before = search->candidates.count;
      part->entered += enter(search, &part->ranked.items[rank]) == before;
      waiting++;
    }
  }
  EACH (part, search->parts) {
    if (part->learner) enter_batch(search, part);
  }
  // What leads the board joins in, so that a search never names a slower tiling as the best.
  enter_stored(search, stored, false);
  return search->chooser.ledger.ok;
}

// The fastest so far, with every value of the fields that its plan marks `polish`.
static bool enter_polished(Search *search, Error *error) {
  const Candidate *best = NULL;
  EACH (candidate, search->candidates) {
    if (candidate->verdict == VERDICT_PASS &&
        candidate->time_us < (best ? best->time_us : INFINITY))
      best = candidate;
  }
  if (!best) return true;
  Request request = best->request;
  for (size_t i = 0; i < request.plan->fields.count; i++) {
    const Field *field = &request.plan->fields.items[i];
    if (field->polish && !json_get(search->options.tiling, field->name))
      request.tiling.given &= ~(UINT64_C(1) << i);
  }
  Candidates variants;
  if (!rank_tilings(search->study->arena, &request, (RankOptions){MOST_POLISHED, true}, &variants,
                    NULL, error))
    return false;
  EACH (variant, variants) enter(search, variant);
  return true;
}

bool search_extend(Search *search, Error *error) {
  const size_t before = search->candidates.count;
  EACH (part, search->parts) {
    while (part->learner && part->entered < part->quota) {
      EACH (place, part->unobserved) {
        const Candidate *candidate = &search->candidates.items[*place];
        learner_observe(part->learner,
                        candidate->verdict == VERDICT_PASS ? candidate->time_us : NAN);
      }
      part->unobserved.count = 0;
      const size_t count = search->candidates.count;
      enter_batch(search, part);
      if (search->candidates.count > count) break;
    }
  }
  const TuneOptions *options = &search->options;
  if (search->candidates.count > before || search->polished || options->top ||
      options->exhaustive || options->shard.count)
    return true;
  search->polished = true;
  return enter_polished(search, error);
}
