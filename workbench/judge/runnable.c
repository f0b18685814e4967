// Runnables: loading a routine, giving it scratch, and binding its buffers to memory.
#include "judge/node.h"

static Module *load_kept(Judge *judge, const Image *image) {
  for (size_t i = 0; i < judge->kept_count; i++) {
    if (str_equal(judge->kept[i].key.hex, image->key.hex)) return judge->kept[i].module;
  }
  Module *module = judge->executor->ops->load(judge->executor, image);
  if (!module) return NULL;
  judge->kept[judge->kept_count].key = image->key;
  judge->kept[judge->kept_count++].module = module;
  return module;
}

// Only before the first launch: after that, it holds what the last one left.
static bool starts_as_zero(const Buffer *buffer) {
  return buffer->init == INIT_KEPT_ZERO || init_is_of_ring(buffer->init);
}

static bool allocate_scratch(Judge *judge, Runnable *runnable) {
  Executor *executor = judge->executor;
  const Launch *launch = &runnable->routine->launch;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (buffer->role != ROLE_SCRATCH || !buffer->present) continue;
    const size_t bytes = (size_t)buffer->bytes;
    bool has_room = judge_allocate(judge, buffer->name, bytes, 0, &runnable->scratch[i]);
    for (int side = 0; has_room && buffer->init == INIT_PREPARED && side < SIDES; side++)
      has_room = judge_allocate(judge, buffer->name, bytes, NO_SIDE, &runnable->prepared[side][i]);
    if (!has_room) {
      finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "no_room",
                   "the device has no room for the scratch `%s` (%.3g GB)", buffer->name,
                   (double)buffer->bytes / 1e9);
      return false;
    }
    if (starts_as_zero(buffer))
      executor->ops->fill(executor, runnable->scratch[i].address, 0, bytes);
  }
  return true;
}

bool runnable_load(Judge *judge, const Routine *routine, bool of_op, Runnable *runnable) {
  Executor *executor = judge->executor;
  *runnable = (Runnable){.routine = routine, .borrows_modules = of_op};
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    const Image *image = routine->images[unit];
    if (!image) continue;
    runnable->modules[unit] =
        of_op ? load_kept(judge, image) : executor->ops->load(executor, image);
    if (!runnable->modules[unit]) return false;
    if (!of_op)
      runnable->globals[unit] = executor->ops->digest_globals(executor, runnable->modules[unit]);
  }
  return true;
}

bool runnable_open(Judge *judge, const Routine *routine, bool of_op, Runnable *runnable) {
  return runnable_load(judge, routine, of_op, runnable) && allocate_scratch(judge, runnable);
}

bool runnable_open_twin(Judge *judge, const Runnable *first, Runnable *twin) {
  *twin = (Runnable){.routine = first->routine, .borrows_modules = true};
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    twin->modules[unit] = first->modules[unit];
    twin->globals[unit] = first->globals[unit];
  }
  return allocate_scratch(judge, twin);
}

bool runnable_open_verifier(Judge *judge, const Question *question, Runnable *verifier,
                            Error *error) {
  if (!question->verify || runnable_open(judge, question->verify, true, verifier)) return true;
  const Finding finding = executor_take_finding(judge->executor);
  return judge_blame_op(&finding, "verifier", error);
}

bool runnable_open_baseline(Judge *judge, const Problem *problem, Contender library,
                            Runnable *runnable, Error *error) {
  *runnable = (Runnable){0};
  if (problem->live.present) {
    runnable->pytorch = library.baseline;
    return true;
  }
  if (!judge->baseline || !str_equal(judge->baseline_problem.hex, problem->digest.hex)) {
    baseline_close(judge->baseline);
    judge->baseline =
        baseline_open(library.baseline, library.params, problem, judge->executor, error);
    judge->baseline_problem = problem->digest;
    judge->baseline_variant = -1;
  }
  runnable->baseline = judge->baseline;
  runnable->variant = MAX_OF(judge->baseline_variant, 0);
  return judge->baseline;
}

void runnable_close(Judge *judge, Runnable *runnable) {
  Executor *executor = judge->executor;
  node_close(judge, runnable->node);
  for (int i = 0; i < MAX_BUFFERS; i++) {
    executor->ops->release(executor, &runnable->scratch[i]);
    for (int side = 0; side < SIDES; side++)
      executor->ops->release(executor, &runnable->prepared[side][i]);
  }
  for (int unit = 0; unit < MAX_UNITS && !runnable->borrows_modules; unit++)
    executor->ops->unload(executor, runnable->modules[unit]);
  *runnable = (Runnable){0};
}

static uint64_t address_of(const Runnable *runnable, int index, const uint64_t *tensors,
                           const Fixture *fixture, const Memory *flagged) {
  const Buffer *buffer = &runnable->routine->launch.buffers[index];
  switch (buffer->role) {
    case ROLE_SCRATCH: return runnable->scratch[index].address;
    case ROLE_EXPECTED: return fixture->expected[buffer->tensor].address;
    case ROLE_BOUND: return fixture->bound[buffer->tensor].address;
    case ROLE_MASK: return fixture->mask[buffer->tensor].address;
    case ROLE_BEFORE: return fixture->input[buffer->tensor].address;
    case ROLE_WRONG: return flagged[buffer->tensor].address;
    default: return tensors[buffer->tensor];
  }
}

Work *runnable_prepare(Judge *judge, const Runnable *runnable, const uint64_t *tensors,
                       const Fixture *fixture, const Memory *flagged) {
  Executor *executor = judge->executor;
  if (runnable->baseline) return baseline_prepare(runnable->baseline, runnable->variant, tensors);
  Assignment *assignment = NEW(executor->arena, Assignment);
  assignment->routine = runnable->routine;
  assignment->part = runnable->node ? node_part(runnable->node) : NULL;
  for (int unit = 0; unit < MAX_UNITS; unit++) assignment->modules[unit] = runnable->modules[unit];
  for (int i = 0; i < runnable->routine->launch.buffer_count; i++) {
    assignment->addresses[i] = address_of(runnable, i, tensors, fixture, flagged);
  }
  return executor->ops->prepare(executor, assignment);
}

void runnable_reset_scratch(Judge *judge, Runnable *runnable, int side) {
  Executor *executor = judge->executor;
  runnable->restored_side = side;
  for (int i = 0; i < MAX_BUFFERS; i++) {
    const Memory *scratch = &runnable->scratch[i];
    if (!scratch->handle || starts_as_zero(&runnable->routine->launch.buffers[i])) continue;
    const Memory *prepared = &runnable->prepared[side][i];
    if (prepared->handle) {
      executor->ops->copy(executor, scratch->address, prepared->address, scratch->bytes);
    } else {
      executor->ops->fill(executor, scratch->address, poison_of(side), scratch->bytes);
    }
  }
}
