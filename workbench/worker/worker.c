#include "worker/worker.h"

#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/install.h"
#include "judge/judge.h"

enum { TRUSTED_TIMEOUT_S = 600 };

struct Worker {
  Arena *arena;
  Strings argv;
  Child child;
  int log;
};

static bool start(Worker *worker, Error *error) {
  return child_start(&worker->child, worker->argv.items, worker->log, error);
}

Worker *worker_open(const char *device, Strings wrapper, Error *error) {
  Arena *arena = arena_open();
  Worker *worker = NEW(arena, Worker);
  worker->arena = arena;
  worker->log = child_log_open();
  EACH (word, wrapper) LIST_PUSH(arena, worker->argv, str_copy(arena, *word));
  LIST_PUSH(arena, worker->argv, install_path(arena, "libexec/kwb-worker"));
  LIST_PUSH(arena, worker->argv, str_copy(arena, device));
  LIST_PUSH(arena, worker->argv, NULL);
  if (start(worker, error)) return worker;
  worker_close(worker);
  return NULL;
}

void worker_close(Worker *worker) {
  if (!worker) return;
  child_stop(&worker->child);
  if (worker->log >= 0) close(worker->log);
  arena_close(worker->arena);
}

void worker_rest(Worker *worker) {
  child_stop(&worker->child);
}

void worker_wake(Worker *worker) {
  Error reported_later;
  if (!worker->child.pid) start(worker, &reported_later);
}

void worker_finish(Worker *worker, double timeout_s, const Watch *watch) {
  child_finish(&worker->child, timeout_s, watch);
}

bool answer_passed(const Answer *answer) {
  return answer->result && finding_read(answer->result).verdict == VERDICT_PASS;
}

static bool send_job(Worker *worker, const Packet *job, Error *error) {
  if (worker->child.pid && channel_send(worker->child.socket, job)) return true;
  child_stop(&worker->child);
  if (!start(worker, error)) return false;
  channel_send(worker->child.socket, job);  // a failure shows when receiving
  return true;
}

static bool blame(Arena *arena, Phase phase, Reception reception, const char *ending,
                  double timeout_s, Answer *answer, Error *error) {
  const bool hung = reception == RECEIVE_TIMEOUT;
  if (phase == PHASE_CONTENDER && hung) {
    finding_fail(&answer->finding, arena, VERDICT_TIMEOUT, "hang",
                 "the kernel was still running after %g s; look for a barrier that is never "
                 "reached or a loop that never ends, or raise --timeout",
                 timeout_s);
    return true;
  }
  if (phase == PHASE_CONTENDER) {
    finding_fail(&answer->finding, arena, VERDICT_FAULT, "crash",
                 "the worker ended with %s while the kernel ran", ending);
    return true;
  }
  if (phase == PHASE_OP) {
    error_set(error, ERROR_BAD_INPUT, "the op's own kernels %s",
              hung ? "did not end in time" : "ended the worker");
    return HINT(error, "mend the op's reference, choose a smaller problem, or raise --timeout");
  }
  error_set(error, ERROR_INTERNAL, "the worker %s%s: %.1000s",
            hung ? "stopped answering" : "ended with ", hung ? "" : ending, answer->output);
  return HINT(error, "run `kwb doctor`, and check that the machine has memory to spare");
}

static double seconds_allowed(Phase phase, double timeout_s) {
  if (phase == PHASE_CONTENDER) return timeout_s;
  return phase == PHASE_OP ? 12 * timeout_s : MAX_OF(timeout_s, TRUSTED_TIMEOUT_S);
}

bool worker_run(Worker *worker, Arena *arena, const Packet *job, double timeout_s,
                const Watch *watch, Answer *answer, Error *error) {
  *answer = (Answer){.output = ""};
  if (!watch_continue(watch, error) || !send_job(worker, job, error)) return false;
  Phase phase = PHASE_JUDGE;
  Packet reply = {0};
  Reception reception;
  for (;;) {
    const bool waiting = phase == PHASE_WAITING;
    if (waiting) watch_progress(watch, "waiting for the GPU, which another kwb is using", 0, 0);
    const double deadline = waiting ? 0 : clock_seconds() + seconds_allowed(phase, timeout_s);
    reception = channel_receive(worker->child.socket, arena, deadline, watch, &reply);
    if (reception != RECEIVED || !json_get(reply.head, "phase")) break;
    phase = (Phase)json_get_int(reply.head, "phase", 0);
  }

  const bool lost = reception != RECEIVED || json_get_bool(reply.head, "lost");
  const char *ending = lost ? child_examine(&worker->child, arena, error) : "";
  answer->output = child_log_take(arena, worker->log, MAX_OUTPUT_BYTES);
  if (!ending) return false;
  if (reception == RECEIVE_CANCELLED) return watch_continue(watch, error);
  if (reception != RECEIVED)
    return blame(arena, phase, reception, ending, timeout_s, answer, error);
  answer->reply = reply;
  answer->result = json_get(reply.head, "result");
  if (!answer->result) error_from_json(json_get(reply.head, "error"), error);
  return answer->result;
}
