// Running a plan's `prepare`, which is not timed. The linker gives it no pointer to an input that
// is not constant, and those hold poison meanwhile, so it can do none of the work on them. What it
// makes is set aside and put back before each launch, so no launch can leave a result there.
#include "judge/internal.h"

static void poison_the_rest(Judge *judge, const Trial *trial) {
  Executor *executor = judge->executor;
  const Launch *launch = &trial->runnable->routine->launch;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    const bool is_tensor = buffer->role != ROLE_SCRATCH;
    const bool wanted = is_tensor ? !buffer->constant : buffer->init == INIT_PREPARED;
    if (!buffer->present || !wanted) continue;
    const Memory *memory = is_tensor ? trial_tensor(trial, i) : &trial->runnable->scratch[i];
    executor->ops->fill(executor, memory->address, poison_of(trial->side), memory->bytes);
  }
}

static Finding run_stages(Judge *judge, const Trial *trial) {
  Executor *executor = judge->executor;
  Routine *routine = arena_copy(executor->arena, trial->runnable->routine, sizeof *routine);
  launch_preparation(&trial->runnable->routine->launch, &routine->launch);
  Runnable preparer = *trial->runnable;
  preparer.routine = routine;
  uint64_t tensors[MAX_TENSORS];
  for (int i = 0; i < MAX_TENSORS; i++) tensors[i] = trial_tensor(trial, i)->address;

  Json *counts = executor->counts;  // a profile is of the timed stages
  executor->counts = NULL;
  Work *work = runnable_prepare(judge, &preparer, tensors, trial->fixture, NULL);
  if (work) executor->ops->enqueue(executor, work, false);
  const Finding finding = judge_finish(judge, PHASE_CONTENDER, NULL);
  executor->ops->discard(executor, work);
  executor->counts = counts;
  return finding;
}

Finding preparation_run(Judge *judge, const Trial *trial) {
  Executor *executor = judge->executor;
  const Runnable *runnable = trial->runnable;
  bool has_prepared = false;
  for (int i = 0; i < MAX_BUFFERS; i++) has_prepared |= runnable->prepared[0][i].handle != NULL;
  if (!has_prepared) return (Finding){0};
  poison_the_rest(judge, trial);
  const Finding finding = run_stages(judge, trial);
  for (int i = 0; i < MAX_BUFFERS; i++) {
    const Memory *copy = &runnable->prepared[trial->side][i];
    if (copy->handle)
      executor->ops->copy(executor, copy->address, runnable->scratch[i].address, copy->bytes);
  }
  return finding;
}
