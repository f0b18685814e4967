// Timing contenders at one problem, each launched by itself.
#include <math.h>

#include "judge/turns.h"

static const StoppingRule QUICK = {6, 6, 60, 0.01, 0.05};
static const StoppingRule CAREFUL = {6, 6, 120, 0.005, 0.12};

// A contender's code, and a trial of it for each side.
typedef struct {
  Runnable runnable;
  Trial trials[SIDES];
} Loaded;

typedef struct {
  Judge *judge;
  const Question *question;
  Turns turns;
  const Fixture *fixtures[SIDES];
  Runnable verifier;
  PyTorchTimes *pytorch;  // NULL unless it is the baseline
} Timing;

static void prepare_trials(Timing *timing, Loaded *loaded, Timed *timed, int slot) {
  Judge *judge = timing->judge;
  const uint64_t tallies = judge_clear_tallies(judge, slot);
  for (int side = 0; side < SIDES; side++) timed->turns[side] = (Turn){0};
  for (int side = 0; side < SIDES && timed_is_running(timed); side++) {
    Trial *trial = &loaded->trials[side];
    *trial = (Trial){timing->question,
                     &loaded->runnable,
                     &timing->verifier,
                     timing->fixtures[side],
                     side,
                     .tallies = tallies,
                     .working = &judge->working};
    trial_prepare(judge, trial);
    timed->turns[side] = (Turn){trial->work, trial, 1};
    timed->result.finding = executor_take_finding(judge->executor);
    if (timed_is_running(timed)) timed->result.finding = trial_load_inputs(judge, trial);
  }
}

static bool run_repetition(Timing *timing, Loaded *loaded, Timed *all, size_t count,
                           const StoppingRule *rule, Error *error) {
  for (size_t nth = 0; nth < count; nth++) {
    const size_t i = turns_load_order(&timing->turns, nth, count);
    prepare_trials(timing, &loaded[i], &all[i], (int)i);
  }
  const bool ok = turns_take(&timing->turns, all, count, rule, error);
  for (size_t i = 0; i < count; i++) {
    for (int side = 0; side < SIDES; side++) trial_discard(timing->judge, &loaded[i].trials[side]);
  }
  return ok;
}

// The library offers several kernels for a problem. The fastest right one stands for it.
static bool choose_variant(Timing *timing, Runnable *runnable, Error *error) {
  Judge *judge = timing->judge;
  if (judge->baseline_variant < 0) {
    const size_t count = MIN_OF((size_t)baseline_variants(runnable->baseline), MAX_CONTENDERS);
    Loaded *loaded = NEW_ARRAY(judge->executor->arena, Loaded, count);
    Timed *all = NEW_ARRAY(judge->executor->arena, Timed, count);
    for (size_t i = 0; i < count; i++)
      loaded[i].runnable = (Runnable){.baseline = runnable->baseline, .variant = (int)i};
    const StoppingRule rule = {6, 12, 60, 0.005, 0.3};
    if (!run_repetition(timing, loaded, all, count, &rule, error)) return false;
    double fastest = INFINITY;
    judge->baseline_variant = 0;
    for (size_t i = 0; i < count; i++) {
      const double time_us = samples_summarize(all[i].span).median;
      if (!timed_is_running(&all[i]) || !(time_us < fastest)) continue;
      fastest = time_us;
      judge->baseline_variant = (int)i;
    }
  }
  runnable->variant = judge->baseline_variant;
  return true;
}

static bool open_contender(Timing *timing, Contender contender, Runnable *runnable, Timed *timed,
                           Error *error) {
  Judge *judge = timing->judge;
  if (!timed_is_running(timed)) return true;
  if (!contender.baseline) {
    if (!runnable_open(judge, contender.routine, false, runnable))
      timed->result.finding = executor_take_finding(judge->executor);
    return true;
  }
  Error absent;
  if (runnable_open_baseline(judge, &timing->question->problem, contender, runnable, &absent))
    return choose_variant(timing, runnable, error);
  finding_fail(&timed->result.finding, judge->executor->arena, VERDICT_UNSUPPORTED, "no_baseline",
               "%s", absent.message);
  return true;
}

static Distribution timed_distribution(const Problem *problem) {
  if (problem->live.present) return DRAW_GENERATED;
  return problem->recording.samples ? DRAW_RECORDED : DRAW_NORMAL;
}

static void give_pytorch_its_turn(const Timing *timing) {
  if (timing->pytorch)
    live_time_baseline(timing->judge, timing->question, timing->turns.options, timing->pytorch);
}

static bool repeat(Timing *timing, const Contender *contenders, Timed *all, size_t count,
                   Error *error) {
  const StoppingRule *rule = timing->turns.options.quick ? &QUICK : &CAREFUL;
  Loaded *loaded = NEW_ARRAY(timing->judge->executor->arena, Loaded, count);
  // Its first turn compiles, which must not count against the time for repetitions.
  give_pytorch_its_turn(timing);
  bool ok = true;
  while (ok && turns_repeat(&timing->turns)) {
    for (size_t nth = 0; ok && nth < count; nth++) {
      const size_t i = turns_load_order(&timing->turns, nth, count);
      ok = open_contender(timing, contenders[i], &loaded[i].runnable, &all[i], error);
    }
    ok = ok && run_repetition(timing, loaded, all, count, rule, error);
    for (size_t i = 0; i < count; i++) runnable_close(timing->judge, &loaded[i].runnable);
    if (ok) give_pytorch_its_turn(timing);
  }
  return ok;
}

static void write_stages(const Timed *timed, const Routine *routine, Json *stages) {
  for (int i = 0; i < MAX_STAGES && timed->stage[i].count; i++) {
    Json *stage = json_push_object(stages);
    json_set_string(stage, "kernel", routine_kernel(routine, &routine->launch.stages[i])->name);
    json_set_figure(stage, "start_us", samples_summarize(timed->stage_start[i]).median);
    json_set_figure(stage, "time_us", samples_summarize(timed->stage[i]).median);
  }
}

bool judge_time(Judge *judge, const Question *question, const Contender *contenders, size_t count,
                TimingOptions options, Json *result, Error *error) {
  Executor *executor = judge->executor;
  Timing timing = {.judge = judge, .question = question};
  if (!turns_open(judge, options, count, result, &timing.turns, error)) return false;
  json_set_string(result, "distribution",
                  distribution_name(timed_distribution(&question->problem)));
  Timed *all = NEW_ARRAY(executor->arena, Timed, count);
  // It runs in another process, and has its turns between the repetitions.
  if (question->problem.live.present && count && contenders[count - 1].baseline) {
    timing.pytorch = NEW(executor->arena, PyTorchTimes);
    count--;
  }

  const bool ok = judge_set_working_set(judge, &question->problem, error) &&
                  turns_get_fixtures(&timing.turns, question, timing.fixtures, error) &&
                  runnable_open_verifier(judge, question, &timing.verifier, error) &&
                  repeat(&timing, contenders, all, count, error);
  Json *written = json_set_array(result, "contenders");
  for (size_t i = 0; ok && i < count; i++) {
    Json *json = json_push_object(written);
    if (timed_write(&all[i], all, json))
      write_stages(&all[i], contenders[i].routine, json_set_array(json, "stages"));
  }
  if (timing.pytorch) live_write_times(judge, timing.pytorch, json_push_object(written));
  runnable_close(judge, &timing.verifier);
  return ok;
}
