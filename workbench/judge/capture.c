// Capturing: running a routine as a timing would, to read what it leaves in a scratch buffer.
#include "judge/internal.h"

// Launches that show what time is usual, and the most further ones in search of such a time.
enum { TYPICAL_OF = 9, MOST_TRIES = 8 };

static double launch_once(Judge *judge, const Trial *trial, bool warm, Finding *finding) {
  Executor *executor = judge->executor;
  const bool timed = executor->ops->start_timer;
  Span span = {0};
  trial_reset_outputs(judge, trial);
  if (timed) trials_set_cache(judge, trial, 1, warm);
  executor->ops->enqueue(executor, trial->work, timed);
  *finding = judge_finish(judge, PHASE_CONTENDER, timed ? &span : NULL);
  return span.span_us;
}

// The last launch takes a time between the quartiles of those before, unless none comes to.
static void launch_until_typical(Judge *judge, const Trial *trial, bool warm, Finding *finding) {
  Samples spans = {0};
  for (int i = 0; i < TYPICAL_OF + MOST_TRIES; i++) {
    const double span_us = launch_once(judge, trial, warm, finding);
    if (!finding_passed(finding) || !judge->executor->ops->start_timer) return;
    const Summary usual = samples_summarize(spans);
    if (i >= TYPICAL_OF && !(span_us < usual.lower_quartile || span_us > usual.upper_quartile))
      return;
    LIST_PUSH(judge->executor->arena, spans, span_us);
  }
}

static bool run_trial(Judge *judge, Trial *trial, bool warm, CheckResult *result, Error *error) {
  trial->tallies = judge_clear_tallies(judge, 0);
  result->finding = trial_load_inputs(judge, trial);
  if (!finding_passed(&result->finding)) return true;
  trial_prepare(judge, trial);
  launch_until_typical(judge, trial, warm, &result->finding);
  bool ok = true;
  if (finding_passed(&result->finding)) {
    trial_compare_outputs(judge, trial);
    const Finding verified = judge_finish(judge, PHASE_OP, NULL);
    ok = judge_blame_op(&verified, "verifier", error) &&
         trial_read_outputs(judge, trial, true, result, error);
    trial_find_side_effects(judge, trial, &result->finding);
  }
  trial_discard(judge, trial);
  return ok;
}

bool judge_capture(Judge *judge, const Question *question, const Routine *routine, int buffer,
                   TimingOptions options, Capture *capture, Error *error) {
  Executor *executor = judge->executor;
  judge_begin_job(judge);
  if (executor->ops->start_timer) {
    executor->ops->start_timer(executor);
    if (!judge_provide_flush(judge, error)) return false;
  }
  if (!judge_set_working_set(judge, &question->problem, error)) return false;
  Runnable verifier = {0};
  Runnable runnable = {0};
  CheckResult result = {0};
  Trial trial = {.question = question,
                 .runnable = &runnable,
                 .verifier = &verifier,
                 .working = &judge->working};
  trial.fixture = fixture_get_timed(judge, question, options.seed, error);
  bool ok = trial.fixture && runnable_open_verifier(judge, question, &verifier, error);
  if (ok && !runnable_open(judge, routine, false, &runnable)) {
    result.finding = executor_take_finding(executor);
  } else if (ok) {
    ok = run_trial(judge, &trial, options.warm, &result, error);
  }
  *capture = (Capture){.finding = result.finding};
  if (ok && finding_passed(&result.finding)) {
    const Memory *scratch = &runnable.scratch[buffer];
    char *contents = NEW_ARRAY(executor->arena, char, scratch->bytes);
    executor->ops->read(executor, contents, scratch->address, scratch->bytes);
    capture->contents = (Bytes){contents, scratch->bytes};
  }
  runnable_close(judge, &runnable);
  runnable_close(judge, &verifier);
  return ok;
}
