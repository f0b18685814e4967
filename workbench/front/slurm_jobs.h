// Talking to Slurm, through sbatch, squeue and scancel.
#pragma once

#include <stdint.h>
#include "base/watch.h"

#include "base/text.h"

// One task of a job: kwb-task on FOLDER/STEP.parcel. It leaves FOLDER/STEP-N.answer and .log.
typedef struct {
  const char *folder;
  const char *step;  // "shard" or "final"
  int64_t count;     // of tasks, numbered from 1
  bool needs_gpu;
  Strings options;
} SlurmStep;

const char *slurm_task_path(Arena *arena, const SlurmStep *step, int64_t task, const char *ending);

// Waits for a job that an earlier command left in the queue, submits the tasks that have no answer
// as one array, and waits until it has ended. Tasks that were lost still have no answer then.
// Cancelling the watch cancels the job.
bool slurm_step_run(Arena *arena, const SlurmStep *step, const Watch *watch, Error *error);

// The numbers of the tasks that have no answer.
Strings slurm_step_missing(Arena *arena, const SlurmStep *step);
