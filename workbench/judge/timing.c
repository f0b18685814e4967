// Timing. Contenders take turns in a random order, since a GPU's speed drifts with its load.
// Where a module's code lands in memory moves a short kernel's time by a percent or so, so a
// careful timing has several repetitions, and each loads the contenders anew in another order. Each
// sample is a whole trial: fresh poison, a cold cache, the launch, and a check of its output.
#include <math.h>

#include "base/random.h"
#include "judge/internal.h"
#include "judge/statistics.h"

// When a repetition ends.
typedef struct {
  size_t rounds_per_batch;
  size_t least_samples;
  size_t most_samples;
  double noise;    // sampling stops once every median is this sure
  double seconds;  // or after this long
} StoppingRule;

static const StoppingRule QUICK = {6, 6, 60, 0.01, 0.05};
static const StoppingRule CAREFUL = {6, 6, 120, 0.005, 0.12};

// The true ratio lies between the extremes of eight repetitions with 99.2% confidence. Kernels so
// slow that these would take long have fewer, and do not feel where their code is.
enum { REPETITIONS = 8 };
static const double MOST_SECONDS = 2;

// A contender, with its samples.
typedef struct {
  Runnable runnable;
  Trial trials[SIDES];
  CheckResult result;
  Samples span, busy, stage_start[MAX_STAGES], stage[MAX_STAGES];
  Samples latest;   // the spans of the present repetition
  Samples medians;  // of the repetitions
} Timed;

typedef struct {
  Judge *judge;
  const Question *question;
  TimingOptions options;
  const Fixture *fixtures[SIDES];
  Runnable verifier;
  Json *conditions;
  Vigil vigil;
  uint64_t shuffle;
  size_t repetition;
  PyTorchTimes *pytorch;  // NULL unless it is the baseline
} Timing;

// Who is the `nth` to be loaded in this repetition.
static size_t load_order(const Timing *timing, size_t nth, size_t count) {
  return (nth + timing->repetition) % count;
}

static double read_clock(const Timing *timing) {
  return timing->judge->executor->ops->read_clock(timing->judge->executor);
}

static bool is_running(const Timed *timed) {
  return finding_passed(&timed->result.finding);
}

static void keep_sample(Arena *arena, Timed *timed, const Span *span) {
  if (isnan(span->span_us)) return;
  LIST_PUSH(arena, timed->span, span->span_us);
  LIST_PUSH(arena, timed->latest, span->span_us);
  if (!isnan(span->busy_us)) LIST_PUSH(arena, timed->busy, span->busy_us);
  for (int i = 0; i < MAX_STAGES && !isnan(span->stage_us[i]); i++) {
    LIST_PUSH(arena, timed->stage_start[i], span->stage_start_us[i]);
    LIST_PUSH(arena, timed->stage[i], span->stage_us[i]);
  }
}

// A fault cannot be traced to one contender, so it ends them all.
static void run_batch(Timing *timing, Timed *all, size_t count, size_t rounds, bool keep) {
  Judge *judge = timing->judge;
  Executor *executor = judge->executor;
  size_t *order = NEW_ARRAY(executor->arena, size_t, rounds * count);
  size_t queued = 0;
  judge->listener(judge->context, PHASE_CONTENDER);
  for (size_t round = 0; round < rounds; round++) {
    size_t *turns = order + queued;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
      if (!is_running(&all[i])) continue;
      const size_t place = random_next(&timing->shuffle) % ++taken;
      turns[taken - 1] = turns[place];
      turns[place] = i;
    }
    for (size_t turn = 0; turn < taken; turn++) {
      const Trial *trial = &all[turns[turn]].trials[round % SIDES];
      trial_reset_outputs(judge, trial);
      trial_set_cache(judge, trial, timing->options.warm);
      executor->ops->enqueue(executor, trial->work, true);
      trial_compare_outputs(judge, trial);
    }
    queued += taken;
  }
  executor->ops->note_conditions(executor, timing->conditions);
  Span *spans = NEW_ARRAY(executor->arena, Span, queued);
  const Finding finding = judge_finish(judge, PHASE_CONTENDER, spans);
  for (size_t i = 0; i < queued; i++) {
    if (!finding_passed(&finding)) all[order[i]].result.finding = finding;
    if (finding_passed(&finding) && keep) keep_sample(executor->arena, &all[order[i]], &spans[i]);
  }
}

static bool read_tallies(Timing *timing, Timed *all, size_t count, Error *error) {
  for (Timed *timed = all; timed < all + count; timed++) {
    if (is_running(timed) &&
        !trial_read_outputs(timing->judge, &timed->trials[0], false, &timed->result, error))
      return false;
  }
  return true;
}

static bool is_settled(const Timed *all, size_t count, const StoppingRule *rule, size_t rounds,
                       double seconds) {
  enum { FEWEST_SAMPLES = 4 };
  if (rounds >= rule->most_samples || (seconds > rule->seconds && rounds >= FEWEST_SAMPLES))
    return true;
  for (const Timed *timed = all; timed < all + count; timed++) {
    if (!is_running(timed)) continue;
    if (rounds < rule->least_samples || samples_summarize(timed->latest).noise > rule->noise)
      return false;
  }
  return true;
}

static void prepare_trials(Timing *timing, Timed *timed, int slot) {
  Judge *judge = timing->judge;
  const uint64_t tallies = judge_clear_tallies(judge, slot);
  for (int side = 0; side < SIDES && is_running(timed); side++) {
    Trial *trial = &timed->trials[side];
    *trial = (Trial){
        timing->question,  &timed->runnable, &timing->verifier, timing->fixtures[side], side,
        .tallies = tallies};
    trial_prepare(judge, trial);
    trial_load_inputs(judge, trial);
    timed->result.finding = executor_take_finding(judge->executor);
  }
}

static bool run_repetition(Timing *timing, Timed *all, size_t count, const StoppingRule *rule,
                           Error *error) {
  Judge *judge = timing->judge;
  for (size_t nth = 0; nth < count; nth++) {
    const size_t i = load_order(timing, nth, count);
    prepare_trials(timing, &all[i], (int)i);
  }

  // The first launches load code and wake the clocks. They also show how many fit a short batch.
  double start = read_clock(timing);
  run_batch(timing, all, count, SIDES, false);
  const size_t batch = read_clock(timing) - start > 0.1 ? SIDES : rule->rounds_per_batch;
  bool ok = read_tallies(timing, all, count, error);
  start = read_clock(timing);
  for (size_t rounds = 0; ok && !is_settled(all, count, rule, rounds, read_clock(timing) - start);
       rounds += batch) {
    run_batch(timing, all, count, batch, true);
    ok = read_tallies(timing, all, count, error);
  }
  for (Timed *timed = all; timed < all + count; timed++) {
    LIST_PUSH(judge->executor->arena, timed->medians, samples_summarize(timed->latest).median);
    timed->latest.count = 0;
    for (int side = 0; side < SIDES; side++) {
      if (timed->trials[side].work && !judge->executor->lost)
        trial_find_side_effects(judge, &timed->trials[side], &timed->result.finding);
      trial_discard(judge, &timed->trials[side]);
    }
  }
  return ok;
}

// The library offers several kernels for a problem. The fastest right one stands for it.
static bool choose_variant(Timing *timing, Runnable *runnable, Error *error) {
  Judge *judge = timing->judge;
  if (judge->baseline_variant < 0) {
    const size_t count = MIN_OF((size_t)baseline_variants(runnable->baseline), MAX_CONTENDERS);
    Timed *all = NEW_ARRAY(judge->executor->arena, Timed, count);
    for (size_t i = 0; i < count; i++)
      all[i].runnable = (Runnable){.baseline = runnable->baseline, .variant = (int)i};
    const StoppingRule rule = {6, 12, 60, 0.005, 0.3};
    if (!run_repetition(timing, all, count, &rule, error)) return false;
    double fastest = INFINITY;
    judge->baseline_variant = 0;
    for (size_t i = 0; i < count; i++) {
      const double time_us = samples_summarize(all[i].span).median;
      if (!is_running(&all[i]) || !(time_us < fastest)) continue;
      fastest = time_us;
      judge->baseline_variant = (int)i;
    }
  }
  runnable->variant = judge->baseline_variant;
  return true;
}

static bool open_timed(Timing *timing, Contender contender, Timed *timed, Error *error) {
  Judge *judge = timing->judge;
  if (!is_running(timed)) return true;
  if (!contender.baseline) {
    if (!runnable_open(judge, contender.routine, false, &timed->runnable)) {
      timed->result.finding = executor_take_finding(judge->executor);
    }
    return true;
  }
  Error absent;
  if (runnable_open_baseline(judge, &timing->question->problem, contender, &timed->runnable,
                             &absent)) {
    return choose_variant(timing, &timed->runnable, error);
  }
  finding_fail(&timed->result.finding, judge->executor->arena, VERDICT_UNSUPPORTED, "no_baseline",
               "%s", absent.message);
  return true;
}

static Distribution timed_distribution(const Problem *problem) {
  if (problem->live.present) return DRAW_GENERATED;
  return problem->recording.samples ? DRAW_RECORDED : DRAW_NORMAL;
}

static bool prepare_timing(Timing *timing, Error *error) {
  Judge *judge = timing->judge;
  if (!judge_provide_flush(judge, error) ||
      !judge_set_working_set(judge, &timing->question->problem, error))
    return false;
  for (int side = 0; side < SIDES; side++) {
    timing->fixtures[side] =
        fixture_get_timed(judge, timing->question, timing->options.seed + (uint64_t)side, error);
    // A problem that fills the card has room for one set of inputs only.
    if (!timing->fixtures[side] && error->code == ERROR_MISSING)
      timing->fixtures[side] = timing->fixtures[0];
    if (!timing->fixtures[side]) return false;
  }
  return runnable_open_verifier(judge, timing->question, &timing->verifier, error);
}

static bool repeat(Timing *timing, const Contender *contenders, Timed *all, size_t count,
                   Error *error) {
  const bool quick = timing->options.quick;
  // Its first turn compiles, which must not count against the time for repetitions.
  if (timing->pytorch)
    live_time_baseline(timing->judge, timing->question, timing->options, timing->pytorch);
  const double start = read_clock(timing);
  bool ok = true;
  for (timing->repetition = 0; ok && timing->repetition < (quick ? 1 : REPETITIONS);
       timing->repetition++) {
    const bool too_long = timing->repetition >= 2 && read_clock(timing) - start > MOST_SECONDS;
    if (too_long || timing->judge->executor->lost) break;
    for (size_t nth = 0; ok && nth < count; nth++) {
      const size_t i = load_order(timing, nth, count);
      ok = open_timed(timing, contenders[i], &all[i], error);
    }
    ok = ok && run_repetition(timing, all, count, quick ? &QUICK : &CAREFUL, error);
    for (size_t i = 0; i < count; i++) runnable_close(timing->judge, &all[i].runnable);
    if (ok && timing->pytorch)
      live_time_baseline(timing->judge, timing->question, timing->options, timing->pytorch);
    if (timing->repetition % 2 == 0)
      scan_watch(&timing->judge->scanner, &timing->judge->flush, &timing->vigil);
  }
  const double lost_ns = (double)timing->vigil.lost_ns;
  const double all_ns = lost_ns + (double)timing->vigil.own_ns;
  if (all_ns > 0) json_set_figure(timing->conditions, "other_work", lost_ns / all_ns);
  return ok;
}

static void write_timed(Timed *timed, const Routine *routine, const Timed *first, Json *json) {
  if (!timed->span.count) {
    finding_fail(&timed->result.finding, json_arena(json), VERDICT_UNSUPPORTED, "no_samples",
                 "the timer saw no launch: nothing ran, or another profiler holds the GPU");
  }
  finding_write(&timed->result.finding, json);
  if (!is_running(timed)) return;
  const Summary summary = samples_summarize(timed->span);
  json_set_figure(json, "time_us", summary.median);
  json_set_figure(json, "q1_us", summary.lower_quartile);
  json_set_figure(json, "q3_us", summary.upper_quartile);
  json_set_int(json, "samples", (int64_t)timed->span.count);
  json_set_figure(json, "busy_us", samples_summarize(timed->busy).median);
  Json *stages = json_set_array(json, "stages");
  for (int i = 0; i < MAX_STAGES && timed->stage[i].count; i++) {
    Json *stage = json_push_object(stages);
    json_set_string(stage, "kernel", routine_kernel(routine, &routine->launch.stages[i])->name);
    json_set_figure(stage, "start_us", samples_summarize(timed->stage_start[i]).median);
    json_set_figure(stage, "time_us", samples_summarize(timed->stage[i]).median);
  }
  if (timed == first || !is_running(first)) return;
  const Ratio ratio = samples_ratio(timed->span, first->span);
  const Ratio of_medians = samples_ratio(timed->medians, first->medians);
  json_set_figure(json, "ratio", ratio.median);
  json_set_figure(json, "ratio_low", fmin(ratio.low, of_medians.low));
  json_set_figure(json, "ratio_high", fmax(ratio.high, of_medians.high));
}

bool judge_time(Judge *judge, const Question *question, const Contender *contenders, size_t count,
                TimingOptions options, Json *result, Error *error) {
  Executor *executor = judge->executor;
  if (!executor->ops->start_timer || count > MAX_CONTENDERS) {
    return FAIL(error, ERROR_INTERNAL, "timing needs a GPU and at most %d contenders",
                MAX_CONTENDERS);
  }
  judge_begin_job(judge);
  json_set_string(result, "timer", executor->ops->start_timer(executor));
  json_set_string(result, "cache", options.warm ? "warm" : "cold");
  json_set_string(result, "distribution",
                  distribution_name(timed_distribution(&question->problem)));
  Timing timing = {judge, question, options, .conditions = json_set_object(result, "conditions"),
                   .shuffle = random_fresh()};
  Timed *all = NEW_ARRAY(executor->arena, Timed, count);
  // It runs in another process, and has its turns between the repetitions.
  if (question->problem.live.present && count && contenders[count - 1].baseline) {
    timing.pytorch = NEW(executor->arena, PyTorchTimes);
    count--;
  }

  const bool ok = prepare_timing(&timing, error) && repeat(&timing, contenders, all, count, error);
  Json *written = json_set_array(result, "contenders");
  for (size_t i = 0; ok && i < count; i++)
    write_timed(&all[i], contenders[i].routine, all, json_push_object(written));
  if (timing.pytorch) live_write_times(judge, timing.pytorch, json_push_object(written));
  runnable_close(judge, &timing.verifier);
  return ok;
}
