#include "front/slurm_jobs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/install.h"

enum { COMMAND_TIMEOUT_S = 120, MOST_SILENT_POLLS = 20, FILE_SYSTEM_LAG_S = 2, LONGEST_JOB = 256 };

// Paths reach it as arguments, so that nothing has to be quoted.
static const char SCRIPT[] = "#!/bin/sh\n"
                             "exec \"$1\" \"$2.parcel\" \"$2-$SLURM_ARRAY_TASK_ID.answer\" "
                             "${3:+\"$SLURM_ARRAY_TASK_ID/$3\"}\n";

const char *slurm_task_path(Arena *arena, const SlurmStep *step, int64_t task, const char *ending) {
  return str_format(arena, "%s/%s-%lld.%s", step->folder, step->step, (long long)task, ending);
}

// Listing the folder makes NFS look again, where asking for one name may be answered from a cache.
Strings slurm_step_missing(Arena *arena, const SlurmStep *step) {
  const Strings names = folder_list(arena, step->folder);
  Strings missing = {0};
  for (int64_t task = 1; task <= step->count; task++) {
    if (!strings_contain(names, path_name(slurm_task_path(arena, step, task, "answer"))))
      LIST_PUSH(arena, missing, str_format(arena, "%lld", (long long)task));
  }
  return missing;
}

static bool run_command(Arena *arena, Strings words, ProgramResult *result, Error *error) {
  const char *program = path_find_program(arena, words.items[0]);
  if (!program) {
    error_set(error, ERROR_MISSING, "Slurm's %s is not on PATH", words.items[0]);
    return HINT(error, "run this on a login node of the cluster, or leave out --slurm");
  }
  words.items[0] = program;
  LIST_PUSH(arena, words, NULL);
  return child_run(arena, words.items, COMMAND_TIMEOUT_S, NULL, result, error);
}

// In a pattern of Slurm's, a percent sign is doubled.
static const char *log_pattern(Arena *arena, const SlurmStep *step) {
  const char *folder = str_replace(arena, step->folder, "%", "%%");
  return str_format(arena, "--output=%s/%s-%%a.log", folder, step->step);
}

static bool asks_for_gpus(Strings options) {
  EACH (option, options) {
    if (str_starts(*option, "--gres") || str_starts(*option, "--gpus") || str_starts(*option, "-G"))
      return true;
  }
  return false;
}

// With --parsable, sbatch prints "ID", or "ID;CLUSTER" if it was told where to submit, perhaps
// after some warnings. A job goes by that line here.
static const char *job_in(Arena *arena, const char *output) {
  const Strings lines = str_split(arena, output, '\n');
  EACH (line, lines) {
    const size_t digits = strspn(*line, "0123456789");
    if (digits && (!(*line)[digits] || (*line)[digits] == ';')) return *line;
  }
  return NULL;
}

static const char *id_of(Arena *arena, const char *job) {
  return arena_copy(arena, job, strcspn(job, ";"));
}

// Each cluster numbers its own jobs, so the same id elsewhere is another job.
static bool run_on_job(Arena *arena, const char *const *command, const char *job,
                       ProgramResult *result, Error *error) {
  Strings words = {0};
  LIST_PUSH(arena, words, *command);
  const char *cluster = strchr(job, ';');
  if (cluster) LIST_PUSH(arena, words, str_format(arena, "--clusters=%s", cluster + 1));
  while (*++command) LIST_PUSH(arena, words, *command);
  LIST_PUSH(arena, words, id_of(arena, job));
  return run_command(arena, words, result, error);
}

static const char *submit(Arena *arena, const SlurmStep *step, Strings tasks, Error *error) {
  const char *script = path_join(arena, step->folder, "task.sh");
  if (!file_write(script, SCRIPT, strlen(SCRIPT), error)) return NULL;
  Strings words = {0};
  LIST_PUSH(arena, words, "sbatch");
  LIST_PUSH(arena, words, str_format(arena, "--job-name=kwb-%s", step->step));
  if (step->needs_gpu && !asks_for_gpus(step->options)) LIST_PUSH(arena, words, "--gres=gpu:1");
  EACH (option, step->options) LIST_PUSH(arena, words, *option);
  LIST_PUSH(arena, words, "--parsable");
  LIST_PUSH(arena, words, str_format(arena, "--array=%s", str_join(arena, tasks, ",")));
  LIST_PUSH(arena, words, log_pattern(arena, step));
  LIST_PUSH(arena, words, script);
  LIST_PUSH(arena, words, install_path(arena, "libexec/kwb-task"));
  LIST_PUSH(arena, words, path_join(arena, step->folder, step->step));
  if (str_equal(step->step, "shard"))
    LIST_PUSH(arena, words, str_format(arena, "%lld", (long long)step->count));
  ProgramResult sbatch;
  if (!run_command(arena, words, &sbatch, error)) return NULL;
  const char *job = sbatch.status == 0 ? job_in(arena, sbatch.output) : NULL;
  if (job) return job;
  error_set(error, ERROR_MISSING, "Slurm did not take the job: %s", str_trim(arena, sbatch.output));
  return HINT_NULL(error,
                   "give what your cluster asks for, as in --sbatch '--partition=gpu --time=30'");
}

typedef enum { JOB_QUEUED, JOB_GONE, JOB_UNKNOWN } JobState;

// A line such as "CLUSTER: a100" may come first.
static bool lists_job(Arena *arena, const char *queue, const char *job) {
  const Strings lines = str_split(arena, queue, '\n');
  EACH (line, lines) {
    if (str_starts(str_trim(arena, *line), id_of(arena, job))) return true;
  }
  return false;
}

// Slurm forgets a job some minutes after its end, and then calls its id invalid.
static JobState ask_queue(Arena *arena, const char *job, Error *error) {
  const char *const words[] = {"squeue", "--noheader", "--format=%i", "--jobs", NULL};
  ProgramResult squeue;
  if (!run_on_job(arena, words, job, &squeue, error)) return JOB_UNKNOWN;
  if (squeue.status == 0) return lists_job(arena, squeue.output, job) ? JOB_QUEUED : JOB_GONE;
  if (strstr(squeue.output, "Invalid job id")) return JOB_GONE;
  error_set(error, ERROR_MISSING, "Slurm does not say how job %s stands: %s", job,
            str_trim(arena, squeue.output));
  error_hint(error, "the job goes on; the same command collects it later");
  return JOB_UNKNOWN;
}

// The folder is looked at often. The controller serves a whole cluster, and is asked ever less.
static bool await_job(const SlurmStep *step, const char *job, const Watch *watch, Error *error) {
  static const double GLANCE_S = 0.1, LONGEST_PAUSE_S = 30;
  const double start = clock_seconds();
  double ask_at = start;
  double give_up_at = INFINITY;
  int silent = 0;
  for (size_t missing = 1; missing && clock_seconds() < give_up_at; clock_sleep(GLANCE_S)) {
    if (!watch_continue(watch, error)) return false;
    SCRATCH(arena);
    missing = slurm_step_missing(arena, step).count;
    watch_progress(watch, str_format(arena, "Job %s", job), (size_t)step->count - missing,
                   (size_t)step->count);
    if (missing && isinf(give_up_at) && clock_seconds() >= ask_at) {
      const JobState state = ask_queue(arena, job, error);
      if (state == JOB_GONE) give_up_at = clock_seconds() + FILE_SYSTEM_LAG_S;
      silent = state == JOB_UNKNOWN ? silent + 1 : 0;
      ask_at = clock_seconds() + fmin(1 + (clock_seconds() - start) / 10, LONGEST_PAUSE_S);
    }
    if (silent == MOST_SILENT_POLLS) return false;
  }
  return true;
}

static bool follow_job(Arena *arena, const SlurmStep *step, const char *job, const char *marker,
                       const Watch *watch, Error *error) {
  if (await_job(step, job, watch, error)) {
    unlink(marker);
    return true;
  }
  if (!watch_cancelled(watch)) return false;
  const char *const words[] = {"scancel", NULL};
  ProgramResult scancel;
  Error left_running;
  if (!run_on_job(arena, words, job, &scancel, &left_running) || scancel.status != 0) return false;
  return HINT(error, "job %s was cancelled; the same command goes on where it was", job);
}

bool slurm_step_run(Arena *arena, const SlurmStep *step, const Watch *watch, Error *error) {
  const char *marker = str_format(arena, "%s/%s.job", step->folder, step->step);
  Bytes earlier;
  Error absent;
  const char *job =
      file_read(arena, marker, LONGEST_JOB, &earlier, &absent) ? job_in(arena, earlier.data) : NULL;
  if (job && ask_queue(arena, job, &absent) != JOB_GONE &&
      !follow_job(arena, step, job, marker, watch, error))
    return false;
  const Strings missing = slurm_step_missing(arena, step);
  if (!missing.count) return true;
  job = submit(arena, step, missing, error);
  return job && file_write(marker, job, strlen(job), error) &&
         follow_job(arena, step, job, marker, watch, error);
}
