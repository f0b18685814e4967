// A call's work, on a thread of its own, so that the connection's thread can pass on what it writes
// and notice when the client has gone.
#pragma once

#include <sys/types.h>

#include "front/http/server.h"

typedef struct {
  const HttpCall *call;
  const Json *message;  // the body, if it is JSON
  bool heavy;           // it compiles or runs, so it waits for a warm lab
  bool outlives_client;
  double deadline;  // as in a Watch
  // Runs on the job's thread. The context has no lab if none could be had, and `error` says why.
  void (*work)(Job *job, const Context *context, const Error *error);
} JobOrder;

// NULL if no thread can be started.
Job *job_start(JobOrder order);

// Waits for the thread, after cancelling what is left of its work. Accepts NULL.
void job_close(Job *job);

const JobOrder *job_order(const Job *job);
void job_write(Job *job, const char *text);

// Waits for the next bytes. Returns 0 if none came for `patience_s`, and -1 at the end.
ssize_t job_read(Job *job, char *buffer, size_t size, double patience_s);

// Runs an order to its end, and returns all that it wrote; or NULL.
const char *job_run(JobOrder order);

Response response_busy(const HttpCall *call);
