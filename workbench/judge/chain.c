// Timing chains. A sample is three laps through the links in one launch, each lap on tensors of its
// own. So nothing that a link reads is in L2, and every output can be checked. Only the middle lap
// counts: like a layer in the middle of a model, it has work before it and after it.
#include <math.h>

#include "judge/turns.h"

enum { LAPS = 3 };
_Static_assert(LAPS *MAX_LINKS <= MAX_SPAN_PARTS, "a span tells every launch apart");
_Static_assert(SIDES *MAX_LINKS < MAX_FIXTURES, "the inputs of all links are held at once");

// One link moves the whole by little, so a chain is sampled more finely than a kernel.
static const StoppingRule QUICK = {6, 6, 60, 0.002, 0.15};
static const StoppingRule CAREFUL = {6, 6, 60, 0.002, 0.1};

typedef struct {
  const Question *question;
  const Fixture *fixtures[SIDES];
  Runnable verifier;
  WorkingSet working[LAPS];
} Link;

// One routine at one link, for all the chains that have it there.
typedef struct {
  const Routine *routine;  // NULL until it is loaded
  Finding finding;
  Runnable runnables[LAPS];
  Trial trials[LAPS];
} Loaded;

typedef struct {
  Judge *judge;
  Turns turns;
  Link *links;
  size_t link_count;
  Loaded *loaded;  // for each link, room for one of each chain
  Memory tallies;  // for each trial of each chain
} Race;

static const size_t TALLY_BYTES = sizeof(Tally) * MAX_TENSORS;

// Cuts the middle lap out. Its parts are the links: each starts, often below zero, from the end of
// all before it, and lasts from there to its own end. So they add up to the lap.
static Span middle_lap(const Span *whole, const Turn *turn) {
  const size_t links = turn->trial_count / LAPS;
  Span lap = span_of_no_parts();
  lap.busy_us = NAN;
  if (isnan(whole->stage_us[0])) {  // a timer that sees only the whole
    lap.span_us = whole->span_us / LAPS;
    return lap;
  }
  double end_us = 0;
  for (size_t i = 0; i < 2 * links; i++) {
    // A link that launches nothing has no start.
    const double start_us = isnan(whole->stage_us[i]) ? end_us : whole->stage_start_us[i];
    const double own_end_us = fmax(end_us, start_us + whole->stage_us[i]);
    if (i >= links) {
      lap.stage_start_us[i - links] = start_us - end_us;
      lap.stage_us[i - links] = own_end_us - end_us;
      lap.span_us += own_end_us - end_us;
    }
    end_us = own_end_us;
  }
  return lap;
}

static bool open_link(Race *race, Link *link, Error *error) {
  for (int lap = 0; lap < LAPS; lap++) {
    if (!working_set_open(race->judge, &link->question->problem, 1U << lap % SIDES,
                          &link->working[lap], error))
      return false;
  }
  return turns_get_fixtures(&race->turns, link->question, link->fixtures, error) &&
         runnable_open_verifier(race->judge, link->question, &link->verifier, error);
}

static void close_link(Judge *judge, Link *link) {
  runnable_close(judge, &link->verifier);
  for (int lap = 0; lap < LAPS; lap++) working_set_close(judge, &link->working[lap]);
}

// The laps run the same loaded code, as a model's layers do.
static void load(Judge *judge, const Link *link, const Routine *routine, Loaded *loaded) {
  Runnable *runnables = loaded->runnables;
  loaded->routine = routine;
  loaded->finding = (Finding){0};
  bool ok = runnable_open(judge, routine, false, &runnables[0]);
  for (int lap = 1; ok && lap < LAPS; lap++)
    ok = runnable_open_twin(judge, &runnables[0], &runnables[lap]);
  for (int lap = 0; ok && lap < LAPS; lap++) {
    Trial *trial = &loaded->trials[lap];
    *trial = (Trial){link->question,  &runnables[lap],
                     &link->verifier, link->fixtures[lap % SIDES],
                     lap % SIDES,     .working = &link->working[lap]};
    trial_prepare(judge, trial);
    loaded->finding = trial_load_inputs(judge, trial);
    ok = finding_passed(&loaded->finding);
  }
  if (finding_passed(&loaded->finding)) loaded->finding = executor_take_finding(judge->executor);
}

static void unload(Judge *judge, Loaded *loaded) {
  for (int lap = LAPS - 1; lap >= 0; lap--) {
    trial_discard(judge, &loaded->trials[lap]);
    runnable_close(judge, &loaded->runnables[lap]);
  }
  loaded->routine = NULL;
}

static const Loaded *find_loaded(Race *race, size_t link, const Routine *routine) {
  Loaded *loaded = &race->loaded[link * MAX_CONTENDERS];
  while (loaded->routine && loaded->routine != routine) loaded++;
  if (!loaded->routine) load(race->judge, &race->links[link], routine, loaded);
  return loaded;
}

static void prepare_turn(Race *race, const Chain *chain, size_t slot, Timed *timed) {
  Executor *executor = race->judge->executor;
  const size_t count = LAPS * race->link_count;
  const uint64_t tallies = race->tallies.address + slot * count * TALLY_BYTES;
  Trial *trials = NEW_ARRAY(executor->arena, Trial, count);
  Work *works[LAPS * MAX_LINKS];
  for (size_t i = 0; i < count && timed_is_running(timed); i++) {
    const size_t link = i % race->link_count;
    const Loaded *loaded = find_loaded(race, link, chain->links[link]);
    timed->result.finding = loaded->finding;
    trials[i] = loaded->trials[i / race->link_count];
    trials[i].tallies = tallies + i * TALLY_BYTES;
    works[i] = trials[i].work;
  }
  if (!timed_is_running(timed)) return;
  executor->ops->fill(executor, tallies, 0, count * TALLY_BYTES);
  timed->turns[0] = (Turn){executor->ops->join(executor, works, count), trials, count};
  timed->turns[1] = timed->turns[0];
  timed->result.finding = executor_take_finding(executor);
}

static bool run_repetition(Race *race, const Chain *chains, Timed *all, size_t count,
                           Error *error) {
  Judge *judge = race->judge;
  for (size_t nth = 0; nth < count; nth++) {
    const size_t i = turns_load_order(&race->turns, nth, count);
    prepare_turn(race, &chains[i], i, &all[i]);
  }
  const StoppingRule *rule = race->turns.options.quick ? &QUICK : &CAREFUL;
  const bool ok = turns_take(&race->turns, all, count, rule, error);
  for (Timed *timed = all; timed < all + count; timed++) {
    judge->executor->ops->discard(judge->executor, timed->turns[0].work);
    timed->turns[0] = timed->turns[1] = (Turn){0};
  }
  for (size_t i = 0; i < race->link_count * MAX_CONTENDERS; i++) {
    if (race->loaded[i].routine) unload(judge, &race->loaded[i]);
  }
  return ok;
}

static void write_chain(const Race *race, Timed *timed, const Timed *first, Json *json) {
  for (size_t i = 0; timed->culprit && i < race->link_count; i++) {
    if (timed->culprit->verifier == &race->links[i].verifier)
      json_set_int(json, "culprit", (int64_t)i);
  }
  if (!timed_write(timed, first, json)) return;
  Json *links = json_set_array(json, "links");
  for (size_t i = 0; i < race->link_count; i++) {
    Json *link = json_push_object(links);
    json_set_figure(link, "share_us", samples_summarize(timed->stage[i]).median);
    json_set_figure(link, "overlap_us", 0 - samples_summarize(timed->stage_start[i]).median);
  }
}

bool judge_time_chains(Judge *judge, const Question *const *questions, size_t link_count,
                       const Chain *chains, size_t count, TimingOptions options, Json *result,
                       Error *error) {
  Executor *executor = judge->executor;
  Race race = {.judge = judge,
               .links = NEW_ARRAY(executor->arena, Link, link_count),
               .link_count = link_count,
               .loaded = NEW_ARRAY(executor->arena, Loaded, link_count * MAX_CONTENDERS)};
  if (!turns_open(judge, options, count, result, &race.turns, error)) return false;
  race.turns.narrow = middle_lap;
  const size_t tally_bytes = count * LAPS * link_count * TALLY_BYTES;
  bool ok = judge_require(judge, "the judge's tallies", tally_bytes, &race.tallies, error);
  for (size_t i = 0; ok && i < link_count; i++) {
    race.links[i].question = questions[i];
    ok = open_link(&race, &race.links[i], error);
  }
  Timed *all = NEW_ARRAY(executor->arena, Timed, count);
  while (ok && turns_repeat(&race.turns)) ok = run_repetition(&race, chains, all, count, error);

  Json *written = json_set_array(result, "contenders");
  for (size_t i = 0; ok && i < count; i++)
    write_chain(&race, &all[i], all, json_push_object(written));
  for (size_t i = 0; i < link_count; i++) close_link(judge, &race.links[i]);
  executor->ops->release(executor, &race.tallies);
  return ok;
}
