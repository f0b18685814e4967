#include "worker/jobs.h"

#include <errno.h>
#include <unistd.h>

#include "base/child.h"

static void announce(const Workshop *workshop, const char *phase) {
  Arena *arena = arena_open();
  const Packet notice = packet_open(arena);
  json_set_string(notice.head, "phase", phase);
  channel_send(workshop->socket, &notice);
  arena_close(arena);
}

static void on_phase(void *context, Phase phase) {
  static const char *const NAMES[] = {
      [PHASE_JUDGE] = "judge", [PHASE_OP] = "op", [PHASE_CONTENDER] = "contender"};
  const Workshop *workshop = context;
  workshop->executor->trusting = phase != PHASE_CONTENDER;
  announce(workshop, NAMES[phase]);
}

static Contender read_contender(const Packet *job, const Json *json) {
  return (Contender){routine_unpack(json_arena(json), json_get(json, "routine"), job),
                     json_get_text(json, "baseline"), json_get(json, "params")};
}

static const Question *read_question(const Packet *job) {
  return question_unpack(json_arena(job->head), json_get(job->head, "question"), job);
}

// {question, contenders: [one], seed, distributions}
static bool run_check(Workshop *workshop, const Packet *job, Json *result, Error *error) {
  const CheckOptions options = {
      .seed = (uint64_t)json_get_int(job->head, "seed", 0),
      .distributions = (unsigned)json_get_int(job->head, "distributions", 0),
  };
  const Contender contender = read_contender(job, json_first(json_get(job->head, "contenders")));
  CheckResult checked;
  if (!judge_check(workshop->judge, read_question(job), contender, options, &checked, error))
    return false;
  finding_write(&checked.finding, result);
  json_set_figure(result, "headroom", checked.headroom);
  json_set_string(result, "guess", checked.guess);
  return true;
}

// {question, contenders, seed, warm, quick}
static bool run_time(Workshop *workshop, const Packet *job, Json *result, Error *error) {
  const TimingOptions options = {
      .seed = (uint64_t)json_get_int(job->head, "seed", 0),
      .warm = json_get_bool(job->head, "warm"),
      .quick = json_get_bool(job->head, "quick"),
  };
  LIST(Contender) contenders = {0};
  JSON_EACH (json, json_get(job->head, "contenders"))
    LIST_PUSH(json_arena(json), contenders, read_contender(job, json));
  return judge_time(workshop->judge, read_question(job), contenders.items, contenders.count,
                    options, result, error);
}

static bool run_ceilings(Workshop *workshop, const Packet *job, Json *result, Error *error) {
  (void)job;
  return judge_ceilings(workshop->judge, result, error);
}

static const struct {
  const char *name;
  bool (*run)(Workshop *workshop, const Packet *job, Json *result, Error *error);
} JUDGING_JOBS[] = {{"check", run_check}, {"time", run_time}, {"ceilings", run_ceilings}};

// {target, patience_s, count}: what only the simulator is told.
static bool brief_simulator(Executor *executor, const Packet *job, Json *result, Error *error) {
  const Json *json = json_get(job->head, "target");
  Target *target = NEW(executor->arena, Target);
  executor->target = target;
  executor->patience_s = json ? json_get_number(job->head, "patience_s") : 0;
  executor->counts = json_get_bool(job->head, "count") ? json_set_array(result, "stages") : NULL;
  return !json || target_read("the target", json, target, error);
}

// Checks hold the lock too: they would disturb another process's timing.
static int take_gpu(const Workshop *workshop, Error *error) {
  int lock = file_lock(workshop->lock_path, false, error);
  if (lock >= 0 || errno != EWOULDBLOCK) return lock;
  announce(workshop, "waiting");
  lock = file_lock(workshop->lock_path, true, error);
  announce(workshop, "judge");
  return lock;
}

bool jobs_run(Workshop *workshop, const Packet *job, Json *result, Error *error) {
  Arena *arena = json_arena(job->head);
  Executor *executor = workshop->executor;
  const char *name = json_get_text(job->head, "job");
  executor->arena = arena;
  if (str_equal(name, "describe")) {
    json_merge(result, executor->ops->describe(executor, arena));
    return true;
  }
  size_t index = 0;
  while (index < COUNT_OF(JUDGING_JOBS) && !str_equal(JUDGING_JOBS[index].name, name)) index++;
  if (index == COUNT_OF(JUDGING_JOBS))
    return FAIL(error, ERROR_INTERNAL, "the worker is of another version of kwb");

  if (!brief_simulator(executor, job, result, error)) return false;
  const int lock = workshop->lock_path ? take_gpu(workshop, error) : -1;
  if (workshop->lock_path && lock < 0) return false;
  if (!workshop->judge) {
    const Image *scans = image_unpack(arena, json_get(job->head, "scans"), job);
    workshop->judge = judge_open(executor, scans, on_phase, workshop, error);
  }
  const bool ok = workshop->judge && JUDGING_JOBS[index].run(workshop, job, result, error);
  if (lock >= 0) close(lock);
  return ok;
}
