// What a worker does with each kind of job.
#pragma once

#include "base/packet.h"
#include "judge/judge.h"

typedef struct {
  int socket;
  Executor *executor;
  PyTorch pytorch;
  Judge *judge;           // opened by the first job that needs it
  const char *lock_path;  // NULL for the simulator
  Packet reply;           // to the present job, which may attach bytes to it
} WorkerState;

// Fills `result`, which lives in the job's arena.
bool jobs_run(WorkerState *state, const Packet *job, Json *result, Error *error);
