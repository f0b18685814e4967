#include "judge/turns.h"

#include <math.h>

#include "base/random.h"

// The true ratio lies between the extremes of eight repetitions with 99.2% confidence. Kernels so
// slow that these would take long have fewer, and do not feel where their code is.
enum { REPETITIONS = 8 };
static const double MOST_SECONDS = 2;

static double read_clock(const Turns *turns) {
  return turns->judge->executor->ops->read_clock(turns->judge->executor);
}

bool turns_open(Judge *judge, TimingOptions options, size_t contenders, Json *result, Turns *turns,
                Error *error) {
  Executor *executor = judge->executor;
  if (!executor->ops->start_timer || contenders > MAX_CONTENDERS) {
    return FAIL(error, ERROR_INTERNAL, "timing needs a GPU and at most %d contenders",
                MAX_CONTENDERS);
  }
  judge_begin_job(judge);
  json_set_string(result, "timer", executor->ops->start_timer(executor));
  json_set_string(result, "cache", options.warm ? "warm" : "cold");
  *turns =
      (Turns){judge, options, json_set_object(result, "conditions"), .shuffle = random_fresh()};
  return judge_provide_flush(judge, error);
}

bool turns_get_fixtures(const Turns *turns, const Question *question,
                        const Fixture *fixtures[SIDES], Error *error) {
  for (int side = 0; side < SIDES; side++) {
    fixtures[side] =
        fixture_get_timed(turns->judge, question, turns->options.seed + (uint64_t)side, error);
    // A problem that fills the card has room for one set of inputs only.
    if (!fixtures[side] && error->code == ERROR_MISSING) fixtures[side] = fixtures[0];
    if (!fixtures[side]) return false;
  }
  return true;
}

static void watch_for_other_work(Turns *turns) {
  scan_watch(&turns->judge->scanner, &turns->judge->flush, &turns->vigil);
  const double lost_ns = (double)turns->vigil.lost_ns;
  const double all_ns = lost_ns + (double)turns->vigil.own_ns;
  if (all_ns > 0) json_set_figure(turns->conditions, "other_work", lost_ns / all_ns);
}

bool turns_repeat(Turns *turns) {
  const size_t done = turns->repetition++;
  if (!done) turns->start = read_clock(turns);
  if (done % 2) watch_for_other_work(turns);
  const bool too_long = done >= 2 && read_clock(turns) - turns->start > MOST_SECONDS;
  return done < (turns->options.quick ? 1 : REPETITIONS) && !too_long &&
         !turns->judge->executor->lost;
}

size_t turns_load_order(const Turns *turns, size_t nth, size_t count) {
  return (nth + turns->repetition - 1) % count;
}

static void enqueue_turn(const Turns *turns, const Turn *turn) {
  Judge *judge = turns->judge;
  const Trial *end = turn->trials + turn->trial_count;
  for (const Trial *trial = turn->trials; trial < end; trial++) trial_reset_outputs(judge, trial);
  trials_set_cache(judge, turn->trials, turn->trial_count, turns->options.warm);
  judge->executor->ops->enqueue(judge->executor, turn->work, true);
  for (const Trial *trial = turn->trials; trial < end; trial++) trial_compare_outputs(judge, trial);
}

static void keep_sample(const Turns *turns, Timed *timed, const Span *whole) {
  Arena *arena = turns->judge->executor->arena;
  const Span span = turns->narrow ? turns->narrow(whole, &timed->turns[0]) : *whole;
  if (isnan(span.span_us)) return;
  LIST_PUSH(arena, timed->span, span.span_us);
  LIST_PUSH(arena, timed->latest, span.span_us);
  if (!isnan(span.busy_us)) LIST_PUSH(arena, timed->busy, span.busy_us);
  for (int i = 0; i < MAX_SPAN_PARTS && !isnan(span.stage_us[i]); i++) {
    LIST_PUSH(arena, timed->stage_start[i], span.stage_start_us[i]);
    LIST_PUSH(arena, timed->stage[i], span.stage_us[i]);
  }
}

// A fault cannot be traced to one contender, so it ends them all.
static void run_batch(Turns *turns, Timed *all, size_t count, size_t rounds, bool keep) {
  Judge *judge = turns->judge;
  Executor *executor = judge->executor;
  size_t *order = NEW_ARRAY(executor->arena, size_t, rounds * count);
  size_t queued = 0;
  judge->listener(judge->context, PHASE_CONTENDER);
  for (size_t round = 0; round < rounds; round++) {
    size_t *drawn = order + queued;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
      if (!timed_is_running(&all[i])) continue;
      const size_t place = random_next(&turns->shuffle) % ++taken;
      drawn[taken - 1] = drawn[place];
      drawn[place] = i;
    }
    for (size_t i = 0; i < taken; i++) enqueue_turn(turns, &all[drawn[i]].turns[round % SIDES]);
    queued += taken;
  }
  executor->ops->note_conditions(executor, turns->conditions);
  Span *spans = NEW_ARRAY(executor->arena, Span, queued);
  const Finding finding = judge_finish(judge, PHASE_CONTENDER, spans);
  for (size_t i = 0; i < queued; i++) {
    if (!finding_passed(&finding)) all[order[i]].result.finding = finding;
    if (finding_passed(&finding) && keep) keep_sample(turns, &all[order[i]], &spans[i]);
  }
}

static bool read_tallies(Judge *judge, Timed *all, size_t count, Error *error) {
  for (Timed *timed = all; timed < all + count; timed++) {
    const Turn *turn = &timed->turns[0];
    for (size_t i = 0; i < turn->trial_count && timed_is_running(timed); i++) {
      if (!trial_read_outputs(judge, &turn->trials[i], false, &timed->result, error)) return false;
      if (!timed_is_running(timed)) timed->culprit = &turn->trials[i];
    }
  }
  return true;
}

static void find_side_effects(Judge *judge, Timed *timed, const Turn *turn) {
  for (size_t i = 0; turn->work && i < turn->trial_count && !judge->executor->lost; i++) {
    const bool was_running = timed_is_running(timed);
    trial_find_side_effects(judge, &turn->trials[i], &timed->result.finding);
    if (was_running && !timed_is_running(timed)) timed->culprit = &turn->trials[i];
  }
}

static bool is_settled(const Timed *all, size_t count, const StoppingRule *rule, size_t rounds,
                       double seconds) {
  enum { FEWEST_SAMPLES = 4 };
  if (rounds >= rule->most_samples || (seconds > rule->seconds && rounds >= FEWEST_SAMPLES))
    return true;
  for (const Timed *timed = all; timed < all + count; timed++) {
    if (!timed_is_running(timed)) continue;
    if (rounds < rule->least_samples || samples_summarize(timed->latest).noise > rule->noise)
      return false;
  }
  return true;
}

bool turns_take(Turns *turns, Timed *all, size_t count, const StoppingRule *rule, Error *error) {
  Judge *judge = turns->judge;
  // The first launches load code and wake the clocks. They also show how many fit a short batch.
  double start = read_clock(turns);
  run_batch(turns, all, count, SIDES, false);
  const size_t batch = read_clock(turns) - start > 0.1 ? SIDES : rule->rounds_per_batch;
  bool ok = read_tallies(judge, all, count, error);
  start = read_clock(turns);
  for (size_t rounds = 0; ok && !is_settled(all, count, rule, rounds, read_clock(turns) - start);
       rounds += batch) {
    run_batch(turns, all, count, batch, true);
    ok = read_tallies(judge, all, count, error);
  }
  for (Timed *timed = all; timed < all + count; timed++) {
    LIST_PUSH(judge->executor->arena, timed->medians, samples_summarize(timed->latest).median);
    timed->latest.count = 0;
    find_side_effects(judge, timed, &timed->turns[0]);
    if (timed->turns[1].work != timed->turns[0].work)
      find_side_effects(judge, timed, &timed->turns[1]);
  }
  return ok;
}

bool timed_write(Timed *timed, const Timed *first, Json *json) {
  if (!timed->span.count) {
    finding_fail(&timed->result.finding, json_arena(json), VERDICT_UNSUPPORTED, "no_samples",
                 "the timer saw no launch: nothing ran, or another profiler holds the GPU");
  }
  finding_write(&timed->result.finding, json);
  if (!timed_is_running(timed)) return false;
  const Summary summary = samples_summarize(timed->span);
  json_set_figure(json, "time_us", summary.median);
  json_set_figure(json, "q1_us", summary.lower_quartile);
  json_set_figure(json, "q3_us", summary.upper_quartile);
  json_set_int(json, "samples", (int64_t)timed->span.count);
  json_set_figure(json, "busy_us", samples_summarize(timed->busy).median);
  if (timed == first || !timed_is_running(first)) return true;
  const Ratio ratio = samples_ratio(timed->span, first->span);
  const Ratio of_medians = samples_ratio(timed->medians, first->medians);
  json_set_figure(json, "ratio", ratio.median);
  json_set_figure(json, "ratio_low", fmin(ratio.low, of_medians.low));
  json_set_figure(json, "ratio_high", fmax(ratio.high, of_medians.high));
  return true;
}
