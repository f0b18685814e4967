// The worker: a child process that holds an executor and a judge, and is the only place where
// unjudged code runs. If it faults or hangs, that is a finding, and the next job starts another.
//
// A job is a packet that holds all that it needs. Its head has `job` and that job's fields; see
// jobs.c. The worker answers with any number of {"phase": ...} notices, then {"result": ...} or
// {"error": ...}.
#pragma once

#include "base/packet.h"
#include "base/watch.h"
#include "program/verdict.h"

typedef struct Worker Worker;

// `device` is "cuda:N" or "sim". `wrapper` is a command to run the worker under; it may be empty.
// The process starts at once, and opens its device while the caller goes on.
Worker *worker_open(const char *device, Strings wrapper, Error *error);
void worker_close(Worker *worker);

// Lets the process end by itself, for a wrapper that reports only then. Waits up to `timeout_s`.
void worker_finish(Worker *worker, double timeout_s, const Watch *watch);

// Ends the process, which gives its device memory back. The next job starts another.
void worker_rest(Worker *worker);

// Starts the process if it has ended, so that it is ready when a job comes.
void worker_wake(Worker *worker);

enum { MAX_OUTPUT_BYTES = 4000 };

typedef struct {
  Json *result;        // NULL if the worker died or was stopped while a contender ran
  Finding finding;     // says so, in that case
  const char *output;  // what was printed meanwhile, by a kernel or the wrapper
  Packet reply;        // with the attachments that the result refers to
} Answer;

// For the answer to a job that gives a verdict.
bool answer_passed(const Answer *answer);

// `timeout_s` is how long a contender's code may run at a stretch.
bool worker_run(Worker *worker, Arena *arena, const Packet *job, double timeout_s,
                const Watch *watch, Answer *answer, Error *error);
