#include "worker/jobs.h"

#include <errno.h>

#include "base/child.h"

static void announce(void *context, Phase phase) {
  const WorkerState *state = context;
  state->executor->runs_op_kernels = phase != PHASE_CONTENDER;
  SCRATCH(arena);
  const Packet notice = packet_open(arena);
  json_set_int(notice.head, "phase", phase);
  channel_send(state->socket, &notice);
}

static Contender read_contender(const Packet *job, const Json *json) {
  return (Contender){routine_unpack(json_arena(json), json_get(json, "routine"), job),
                     json_get_text(json, "baseline"), json_get(json, "params")};
}

static const Question *read_question(const Packet *job) {
  return question_unpack(json_arena(job->head), json_get(job->head, "question"), job);
}

// {question, contenders: [one], seed, distributions, left_out, seeks_guess}
// One node of several also has {meet, node, network_timeout_s}.
static bool run_check(WorkerState *state, const Packet *job, Json *result, Error *error) {
  const CheckOptions options = {
      .seed = (uint64_t)json_get_int(job->head, "seed", 0),
      .distributions = (unsigned)json_get_int(job->head, "distributions", 0),
      .left_out = (unsigned)json_get_int(job->head, "left_out", 0),
      .seeks_guess = json_get_bool(job->head, "seeks_guess"),
      .meeting_folder = json_get_text(job->head, "meet"),
      .node = (int)json_get_int(job->head, "node", 0),
      .network_timeout_s = json_get_number(job->head, "network_timeout_s"),
  };
  const Contender contender = read_contender(job, json_first(json_get(job->head, "contenders")));
  CheckResult checked;
  state->executor->hazards = json_set_array(result, "hazards");
  if (!judge_check(state->judge, read_question(job), contender, options, &checked, error))
    return false;
  finding_write(&checked.finding, result);
  json_set_figure(result, "error_share", checked.error_share);
  json_set_figure(result, "benchmark_share", checked.benchmark_share);
  json_set_string(result, "guess", checked.guess);
  return true;
}

// {question, contenders: [one], seed}
static bool run_blocks(WorkerState *state, const Packet *job, Json *result) {
  const Contender contender = read_contender(job, json_first(json_get(job->head, "contenders")));
  BlocksResult checked;
  judge_check_blocks(state->judge, read_question(job), contender.routine,
                     (uint64_t)json_get_int(job->head, "seed", 0), &checked);
  finding_write(&checked.finding, result);
  json_set_int(result, "blocks", checked.blocks);
  return true;
}

static TimingOptions read_timing_options(const Packet *job) {
  return (TimingOptions){
      .seed = (uint64_t)json_get_int(job->head, "seed", 0),
      .warm = json_get_bool(job->head, "warm"),
      .quick = json_get_bool(job->head, "quick"),
  };
}

// {question, contenders, seed, warm, quick}
static bool run_time(WorkerState *state, const Packet *job, Json *result, Error *error) {
  LIST(Contender) contenders = {0};
  JSON_EACH (json, json_get(job->head, "contenders"))
    LIST_PUSH(json_arena(json), contenders, read_contender(job, json));
  return judge_time(state->judge, read_question(job), contenders.items, contenders.count,
                    read_timing_options(job), result, error);
}

// {questions, contenders, seed, warm, quick}
// A contender has a routine for each question, or null where it has that of the first contender.
static bool run_chains(WorkerState *state, const Packet *job, Json *result, Error *error) {
  Arena *arena = json_arena(job->head);
  LIST(const Question *) questions = {0};
  LIST(Chain) chains = {0};
  JSON_EACH (json, json_get(job->head, "questions"))
    LIST_PUSH(arena, questions, question_unpack(arena, json, job));
  JSON_EACH (routines, json_get(job->head, "contenders")) {
    Chain *chain = LIST_ADD(arena, chains);
    for (size_t i = 0; i < questions.count; i++) {
      const Json *json = json_at(routines, i);
      const bool is_shared = json_kind(json) == JSON_NULL;
      chain->links[i] = is_shared ? chains.items->links[i] : routine_unpack(arena, json, job);
    }
  }
  return judge_time_chains(state->judge, questions.items, questions.count, chains.items,
                           chains.count, read_timing_options(job), result, error);
}

// {question, contenders: [one], seed, warm, buffer}
static bool run_capture(WorkerState *state, const Packet *job, Json *result, Error *error) {
  const Contender contender = read_contender(job, json_first(json_get(job->head, "contenders")));
  Capture capture;
  if (!judge_capture(state->judge, read_question(job), contender.routine,
                     (int)json_get_int(job->head, "buffer", 0), read_timing_options(job), &capture,
                     error))
    return false;
  finding_write(&capture.finding, result);
  if (capture.contents.size) {
    json_set(result, "contents",
             packet_attach(&state->reply, capture.contents.data, capture.contents.size));
  }
  return true;
}

static bool run_judge(WorkerState *state, const Packet *job, Json *result, Error *error) {
  const char *name = json_get_text(job->head, "job");
  if (str_equal(name, "check")) return run_check(state, job, result, error);
  if (str_equal(name, "blocks")) return run_blocks(state, job, result);
  if (str_equal(name, "time")) return run_time(state, job, result, error);
  if (str_equal(name, "capture")) return run_capture(state, job, result, error);
  if (str_equal(name, "chains")) return run_chains(state, job, result, error);
  if (str_equal(name, "ceilings")) return judge_ceilings(state->judge, result, error);
  return FAIL(error, ERROR_INTERNAL, "the worker is of another version of kwb");
}

// {target, patience_s, count}: what only the simulator is told.
static bool configure_simulator(Executor *executor, const Packet *job, Json *result, Error *error) {
  const Json *json = json_get(job->head, "target");
  Target *target = NEW(executor->arena, Target);
  executor->target = target;
  executor->hazards = NULL;
  executor->patience_s = json ? json_get_number(job->head, "patience_s") : 0;
  executor->counts = json_get_bool(job->head, "count") ? json_set_array(result, "stages") : NULL;
  executor->lines = json ? json_set_object(result, "lines") : NULL;
  return !json || target_read("the target", json, target, error);
}

// Checks hold the lock too: they would disturb another process's timing.
// The nodes of one check wait for each other, so they may share a GPU.
static int take_gpu(WorkerState *state, const Packet *job, Error *error) {
  __typeof__(file_lock) *take = json_get(job->head, "meet") ? file_lock_shared : file_lock;
  int lock = take(state->lock_path, false, error);
  if (lock >= 0 || errno != EWOULDBLOCK) return lock;
  announce(state, PHASE_WAITING);
  lock = take(state->lock_path, true, error);
  announce(state, PHASE_JUDGE);
  return lock;
}

bool jobs_run(WorkerState *state, const Packet *job, Json *result, Error *error) {
  Arena *arena = json_arena(job->head);
  Executor *executor = state->executor;
  executor->arena = arena;
  if (str_equal(json_get_text(job->head, "job"), "describe")) {
    json_merge(result, executor->ops->describe(executor, arena));
    return true;
  }
  if (!configure_simulator(executor, job, result, error)) return false;
  bool is_live = question_is_live(json_get(job->head, "question"));
  JSON_EACH (question, json_get(job->head, "questions")) is_live |= question_is_live(question);
  if (is_live && !judge_start_pytorch(&state->pytorch, error)) return false;
  AUTO_CLOSE const int lock = state->lock_path ? take_gpu(state, job, error) : -1;
  if (state->lock_path && lock < 0) return false;
  if (!state->judge) {
    const Image *scans = image_unpack(arena, json_get(job->head, "scans"), job);
    state->judge = judge_open(executor, scans, &state->pytorch, announce, state, error);
  }
  return state->judge && run_judge(state, job, result, error);
}
