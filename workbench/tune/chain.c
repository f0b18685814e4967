#include "tune/chain.h"

#include <math.h>

#include "base/clock.h"
#include "tune/moves.h"

enum { MOST_ROUNDS = 3, MOVES_IN_BATCH = 11, MOST_FINALISTS = 3 };
static const double WORTHWHILE = 0.999;  // the ratio of times below which a change is a gain

typedef struct {
  Study *study;
  ChainOptions options;
  ChainTuning *tuning;
  Tunables tunables;
  size_t tunable_of[MAX_LINKS];  // for each link
  double budget_end;             // by clock_seconds()
  bool has_failed;               // the chain as it is, and not just a change of it
  bool has_gained;               // in this round
} ChainSearch;

typedef struct {
  const Move *move;
  ChainAttempt *chain;  // NULL between the two timings
  double ratio;
} Entrant;

typedef LIST(Entrant) Entrants;

static int by_ratio(const void *left, const void *right) {
  return ORDER_OF(((const Entrant *)left)->ratio, ((const Entrant *)right)->ratio);
}

static bool rows_are_alike(const SuiteRow *a, const SuiteRow *b) {
  return a->op == b->op && str_equal(a->plan, b->plan) &&
         params_equal(a->op->params, &a->params, &b->params);
}

static bool add_tunable(ChainSearch *search, const SuiteRow *row, size_t place, Error *error) {
  Study *study = search->study;
  Tunable *link = LIST_ADD(study->arena, search->tunables);
  Choice choice;
  if (!chooser_open(study, row->plan ? row->plan : row->op->name, !search->options.no_shipped,
                    &link->chooser, error) ||
      !chooser_choose(&link->chooser, &row->params, NULL, false, &choice, error))
    return false;
  link->row = place;
  link->chooser.has_runs = true;  // the search itself may store failures
  link->request = choice.request;
  build_prefetch(study, &link->request);
  return true;
}

static bool open_chain(ChainSearch *search, const Suite *suite, Error *error) {
  ChainAttempt *chain = &search->tuning->chain;
  const SuiteRow *rows = suite->rows.items;
  chain->count = suite->rows.count;
  for (size_t i = 0; i < chain->count; i++) {
    size_t first = 0;
    while (!rows_are_alike(&rows[first], &rows[i])) first++;
    search->tunable_of[i] = first < i ? search->tunable_of[first] : search->tunables.count;
    chain->links[i] = first < i ? chain->links[first] : NEW(search->study->arena, Attempt);
    if (first == i && !add_tunable(search, &rows[i], i, error)) return false;
  }
  EACH (link, search->tunables) {
    Attempt *attempt = chain->links[link->row];
    if (!attempt_open(search->study, &link->request, attempt, error)) return false;
    link->request = attempt->build.form.request;
    search->has_failed |= !finding_passed(&attempt->report.finding);
  }
  return true;
}

// Builds the chain that the move makes. `*made` is NULL if a link does not compile.
static bool apply_move(const ChainSearch *search, Study *study, const Move *move,
                       ChainAttempt **made, Error *error) {
  ChainAttempt *chain = arena_copy(study->arena, &search->tuning->chain, sizeof *chain);
  *made = NULL;
  for (size_t i = 0; i < chain->count; i++) {
    const size_t first = search->tunables.items[search->tunable_of[i]].row;
    const Request *request = move->requests[search->tunable_of[i]];
    chain->links[i] = request && first == i ? NEW(study->arena, Attempt) : chain->links[first];
    if (request && first == i && !attempt_open(study, request, chain->links[i], error))
      return false;
    if (!finding_passed(&chain->links[i]->report.finding)) return true;
  }
  *made = chain;
  return true;
}

// The failure may not show a second time, and the arena that holds it may not last.
static void note_failure(ChainSearch *search, const ChainAttempt *failed) {
  Json *finding = json_object(search->study->arena);
  finding_write(&failed->finding, finding);
  search->tuning->chain.finding = finding_read(finding);
  search->tuning->chain.culprit = failed->culprit;
  search->has_failed = true;
}

// Times the entrants beside the chain as it is, and adds those that are faster to `gains`.
static bool race(ChainSearch *search, Study *study, Entrants entrants, bool quick, Entrants *gains,
                 Error *error) {
  ChainAttempt present = search->tuning->chain;
  LIST(ChainAttempt *) chains = {0};
  LIST_PUSH(study->arena, chains, &present);
  EACH (entrant, entrants) {
    if (!apply_move(search, study, entrant->move, &entrant->chain, error)) return false;
    if (entrant->chain) LIST_PUSH(study->arena, chains, entrant->chain);
  }
  if (chains.count == 1) return true;
  if (!chains_time(study, chains.items, chains.count, quick, error)) return false;
  if (!finding_passed(&present.finding)) note_failure(search, &present);
  EACH (entrant, entrants) {
    if (!entrant->chain || search->has_failed) continue;
    const Measurement *figures = &entrant->chain->timing.measurement;
    if (!finding_passed(&entrant->chain->finding) || !(figures->ratio < WORTHWHILE)) continue;
    LIST_PUSH(search->study->arena, *gains,
              (Entrant){entrant->move, quick ? NULL : entrant->chain, figures->ratio});
  }
  LIST_SORT(*gains, by_ratio);
  return true;
}

static void prefetch(const ChainSearch *search, Moves moves) {
  EACH (move, moves) {
    for (size_t i = 0; i < search->tunables.count; i++) {
      if (move->requests[i]) build_prefetch(search->study, move->requests[i]);
    }
  }
}

static bool is_over(ChainSearch *search, double end) {
  if (search->has_failed) return true;
  if (clock_seconds() <= end && !watch_expired(search->study->watch)) return false;
  search->tuning->complete = false;
  return true;
}

static bool screen(ChainSearch *search, Moves moves, double end, Entrants *gains, Error *error) {
  for (size_t done = 0; done < moves.count; done += MOVES_IN_BATCH) {
    if (done > 0 && is_over(search, end)) break;
    watch_progress(search->study->watch, "Tuning", done, moves.count);
    SCRATCH(scratch);
    Study study = *search->study;
    study.arena = scratch;
    Entrants batch = {0};
    for (size_t i = done; i < MIN_OF(done + MOVES_IN_BATCH, moves.count); i++)
      LIST_PUSH(scratch, batch, (Entrant){.move = &moves.items[i]});
    search->tuning->tried += (int64_t)batch.count;
    if (!race(search, &study, batch, true, gains, error)) return false;
  }
  return true;
}

// Makes it the chain, unless one of its new links fails the full check.
static bool adopt(ChainSearch *search, const Entrant *entrant, bool *adopted, Error *error) {
  const size_t count = search->tunables.count;
  for (size_t i = 0; i < count; i++) {
    if (!entrant->move->requests[i]) continue;
    Attempt *attempt = entrant->chain->links[search->tunables.items[i].row];
    if (!attempt_check(search->study, attempt, error)) return false;
    if (!attempt->checked) return attempt_record(search->study, attempt, CHAIN_KIND, error);
  }
  for (size_t i = 0; i < count; i++) {
    if (entrant->move->requests[i]) search->tunables.items[i].request = *entrant->move->requests[i];
  }
  search->tuning->chain = *entrant->chain;
  search->has_gained = *adopted = true;
  return true;
}

static bool take_step(ChainSearch *search, Moves moves, double end, Error *error) {
  Entrants finalists = {0};
  Entrants gains = {0};
  if (!screen(search, moves, end, &finalists, error)) return false;
  finalists.count = MIN_OF(finalists.count, MOST_FINALISTS);
  if (!race(search, search->study, finalists, false, &gains, error)) return false;
  bool adopted = false;
  EACH (gain, gains) {
    if (!adopted && !adopt(search, gain, &adopted, error)) return false;
  }
  return true;
}

static double floor_of(const ChainSearch *search, size_t tunable) {
  return search->tuning->chain.links[search->tunables.items[tunable].row]->posed->roofline.floor_us;
}

// So that a short budget goes where the time is.
static void order_heaviest_first(const ChainSearch *search, size_t *order) {
  for (size_t i = 0; i < search->tunables.count; i++) {
    size_t place = i;
    for (; place > 0 && floor_of(search, order[place - 1]) < floor_of(search, i); place--)
      order[place] = order[place - 1];
    order[place] = i;
  }
}

// Each link has a step, and then all have one together. The steps share the time that is left.
static bool hold_round(ChainSearch *search, bool is_first, Error *error) {
  const Tunables all = search->tunables;
  const ChainOptions *options = &search->options;
  Moves moves[MAX_LINKS + 1] = {0};
  size_t order[MAX_LINKS] = {0};
  order_heaviest_first(search, order);
  for (size_t i = 0; i < all.count; i++) {
    if (is_first &&
        !moves_add_ranked(all, order[i], options->top, options->no_shipped, &moves[i], error))
      return false;
    moves_add_near(all, order[i], &moves[i]);
  }
  for (size_t i = 0; i <= all.count && !is_over(search, search->budget_end); i++) {
    if (i == all.count) moves_add_joint(all, &moves[i]);
    const double now = clock_seconds();
    const double end = now + (search->budget_end - now) / (double)(all.count + 1 - i);
    prefetch(search, moves[i]);
    if (i < all.count) prefetch(search, moves[i + 1]);
    if (!take_step(search, moves[i], end, error)) return false;
  }
  return true;
}

// A link that the search left as it was has not been checked yet.
static bool evaluate_links(ChainSearch *search, bool *all_pass, Error *error) {
  *all_pass = true;
  EACH (link, search->tunables) attempt_prefetch_cases(search->study, &link->request);
  EACH (link, search->tunables) {
    Attempt *attempt = search->tuning->chain.links[link->row];
    if ((!attempt->checked && !attempt_check(search->study, attempt, error)) ||
        !attempts_time(search->study, &attempt, 1, false, error))
      return false;
    *all_pass &= attempt->checked;
  }
  return true;
}

static bool time_outcome(ChainSearch *search, ChainAttempt start, Error *error) {
  ChainTuning *tuning = search->tuning;
  if (search->has_failed) return true;
  ChainAttempt *const both[] = {&tuning->chain, &start};
  bool has_changed = false;
  for (size_t i = 0; i < start.count; i++) has_changed |= start.links[i] != tuning->chain.links[i];
  if (!chains_time(search->study, both, has_changed ? 2 : 1, false, error)) return false;
  tuning->before_us = (has_changed ? start : tuning->chain).timing.time_us;
  return true;
}

static bool store_outcome(ChainSearch *search, Error *error) {
  const ChainAttempt *chain = &search->tuning->chain;
  const bool stands = search->tuning->links_pass && finding_passed(&chain->finding) &&
                      !chain->timing.measurement.disturbed;
  EACH (link, search->tunables) {
    Attempt *attempt = chain->links[link->row];
    if (stands) attempt->report.chosen_by = CHOSEN_CHAIN;
    if (!attempt_record(search->study, attempt, stands ? CHAIN_KIND : "evaluate", error))
      return false;
  }
  return true;
}

bool chain_tune(Study *study, const Suite *suite, ChainOptions options, ChainTuning *tuning,
                Error *error) {
  if (!study->can.give_times) {
    error_set(error, ERROR_MISSING, "a chain is tuned by its times, and there is no GPU here");
    return HINT(error,
                "run this on a machine with the GPU, or leave out --tune to check the links");
  }
  *tuning = (ChainTuning){.before_us = NAN, .complete = true};
  ChainSearch search = {
      study, options, tuning,
      .budget_end = options.budget_s > 0 ? clock_seconds() + options.budget_s : INFINITY};
  if (!open_chain(&search, suite, error)) return false;
  const ChainAttempt start = tuning->chain;
  for (int round = 0; round < MOST_ROUNDS && !search.has_failed && (!round || search.has_gained);
       round++) {
    search.has_gained = false;
    if (!hold_round(&search, !round, error)) return false;
  }
  jit_abandon(study->lab->jit);
  return watch_continue(study->watch, error) &&
         evaluate_links(&search, &tuning->links_pass, error) &&
         (!tuning->links_pass || time_outcome(&search, start, error)) &&
         store_outcome(&search, error);
}
