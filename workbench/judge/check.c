// Checking: one loaded contender, run on new values again and again.
#include <math.h>

#include "judge/node.h"

static bool run_once(Judge *judge, Trial *trial, CheckResult *result, Error *error) {
  Executor *executor = judge->executor;
  trial->tallies = judge_clear_tallies(judge, 0);
  result->finding = trial_load_inputs(judge, trial);
  const bool is_ready = finding_passed(&result->finding);
  trial_reset_outputs(judge, trial);
  pool_renumber(judge, trial, 1);
  const bool is_skewed = trial->side == 1 && trial_skew_inputs(judge, trial);
  if (is_ready) trial_prepare(judge, trial);
  if (trial->runnable->pytorch && !live_run_baseline(judge, trial, error)) return false;
  Node *node = trial->runnable->node;
  if (trial->work && !node) executor->ops->enqueue(executor, trial->work, false);
  if (is_ready && !node) result->finding = judge_finish(judge, PHASE_CONTENDER, NULL);

  bool ok = !node || node_run(judge, node, trial, &result->finding, error);
  if (ok && finding_passed(&result->finding)) {
    pool_renumber(judge, trial, -1);
    trial_compare_outputs(judge, trial);
    const Finding verified = judge_finish(judge, PHASE_OP, NULL);
    ok = judge_blame_op(&verified, "verifier", error) &&
         trial_read_outputs(judge, trial, true, result, error);
    const bool is_telling =
        trial->fixture->distribution == DRAW_GENERATED || !finding_passed(&result->finding);
    if (ok && is_telling && trial->question->problem.live.has_tolerance)
      result->benchmark_share = trial_benchmark_share(judge, trial);
    // A stray write explains wrong values better than they explain themselves.
    Finding side_effect = {0};
    trial_find_side_effects(judge, trial, &side_effect);
    if (!finding_passed(&side_effect)) result->finding = side_effect;
    ok = ok && (!node || node_agree(judge, node, &result->finding, error));
  }
  trial_discard(judge, trial);
  if (is_skewed && result->finding.verdict == VERDICT_FAULT) {
    result->finding.reason = str_format(executor->arena,
                                        "%s; in this run, the inputs in `any_alignment` started "
                                        "one element past an aligned address",
                                        result->finding.reason);
  }
  if (!finding_passed(&result->finding)) {
    json_set_string(result->finding.evidence, "distribution",
                    distribution_name(trial->fixture->distribution));
  }
  return ok;
}

// A failure is blamed on unwritten shared memory if it changes with what that memory holds.
static bool run_trial(Judge *judge, Trial *trial, CheckResult *result, Error *error) {
  Executor *executor = judge->executor;
  executor->unwritten_read = (Finding){0};
  if (!run_once(judge, trial, result, error)) return false;
  const Finding unwritten_read = executor->unwritten_read;
  if (finding_passed(&result->finding) || finding_passed(&unwritten_read) ||
      result->finding.verdict == VERDICT_TIMEOUT || trial->runnable->node)
    return true;
  CheckResult again = {0};
  executor->clears_shared = true;
  const bool ok = run_once(judge, trial, &again, error);
  executor->clears_shared = false;
  if (!ok || str_equal(again.finding.reason, result->finding.reason)) return ok;
  json_set_string(unwritten_read.evidence, "effect", result->finding.reason);
  result->finding = unwritten_read;
  return true;
}

// Answers with zeros, or with a copy of the input `source`, and marks the outputs that pass.
static void try_guess(Judge *judge, Trial *trial, int source, bool *guessed) {
  Executor *executor = judge->executor;
  const Problem *problem = &trial->question->problem;
  bool applies = false;
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *output = &problem->tensors[i].buffer;
    const Memory *memory = trial_tensor(trial, i);
    if (!output->present || !role_is_output(output->role)) continue;
    const Buffer *input = source < 0 ? NULL : &problem->tensors[source].buffer;
    const bool alike = input && input->dtype == output->dtype && input->bytes == output->bytes;
    if (alike)
      executor->ops->copy(executor, memory->address, trial->fixture->input[source].address,
                          memory->bytes);
    if (!alike) executor->ops->fill(executor, memory->address, 0, memory->bytes);
    applies |= alike || !input;
  }
  if (!applies) return;
  trial->tallies = judge_clear_tallies(judge, 0);
  trial_compare_outputs(judge, trial);
  const Finding finding = judge_finish(judge, PHASE_OP, NULL);
  Tally tallies[MAX_TENSORS] = {0};
  executor->ops->read(executor, tallies, trial->tallies,
                      sizeof(Tally) * (size_t)problem->tensor_count);
  for (int i = 0; i < problem->tensor_count; i++)
    guessed[i] |= finding_passed(&finding) && !tallies[i].counts.wrong;
}

static const char *find_guess(Judge *judge, Trial trial) {
  const Problem *problem = &trial.question->problem;
  bool guessed[MAX_TENSORS] = {0};
  const char *guess = NULL;
  trial.runnable = NULL;
  trial_prepare(judge, &trial);
  for (int source = -1; source < problem->tensor_count && !guess; source++) {
    if (source >= 0 && !trial.fixture->input[source].handle) continue;
    try_guess(judge, &trial, source, guessed);
    bool all = true;
    for (int i = 0; i < problem->tensor_count; i++) all &= guessed[i];
    if (all && source < 0) guess = "zeros";
    if (all && source >= 0)
      guess = str_format(judge->executor->arena, "a copy of `%s`",
                         problem->tensors[source].buffer.name);
  }
  trial_discard(judge, &trial);
  return guess;
}

// The simulator runs blocks and warps in ascending order, then in descending order, and then in
// orders that the seed chooses.
static uint64_t order_of_trial(uint64_t index, uint64_t seed) {
  return index <= ORDER_DESCENDING ? index : seed * DRAW_COUNT + index;
}

static bool run_trials(Judge *judge, Trial trial, CheckOptions options, CheckResult *result,
                       Error *error) {
  uint64_t trials = 0;
  for (int distribution = 0; distribution <= DRAW_GENERATED; distribution++) {
    if (!(options.distributions >> distribution & 1)) continue;
    const uint64_t index = trials++;
    if (options.left_out >> distribution & 1) continue;
    judge->executor->order = order_of_trial(index, options.seed);
    trial.side = (int)(index % SIDES);
    trial.fixture =
        fixture_get(judge, trial.question, (Distribution)distribution, options.seed, error);
    if (!trial.fixture || !run_trial(judge, &trial, result, error)) return false;
    if (!finding_passed(&result->finding)) break;
    if (options.seeks_guess && !index) result->guess = find_guess(judge, trial);
    fixture_unpin(judge, trial.fixture);
  }
  return true;
}

bool judge_check(Judge *judge, const Question *question, Contender contender, CheckOptions options,
                 CheckResult *result, Error *error) {
  judge_begin_job(judge);
  *result = (CheckResult){.benchmark_share = NAN};
  Runnable verifier = {0};
  Runnable runnable = {0};
  bool ok = judge_set_working_set(judge, &question->problem, error) &&
            runnable_open_verifier(judge, question, &verifier, error);
  if (ok && contender.baseline) {
    ok = runnable_open_baseline(judge, &question->problem, contender, &runnable, error);
  } else if (ok && !runnable_open(judge, contender.routine, false, &runnable)) {
    result->finding = executor_take_finding(judge->executor);
  }
  if (ok && finding_passed(&result->finding) && options.meeting_folder) {
    runnable.node = node_open(judge, question, contender.routine, &options, error);
    ok = runnable.node;
  }
  if (ok && finding_passed(&result->finding)) {
    const Trial trial = {.question = question,
                         .runnable = &runnable,
                         .verifier = &verifier,
                         .working = &judge->working};
    ok = run_trials(judge, trial, options, result, error);
  }
  judge->executor->order = ORDER_ASCENDING;
  runnable_close(judge, &runnable);
  runnable_close(judge, &verifier);
  return ok;
}
