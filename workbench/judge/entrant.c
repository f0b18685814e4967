// Entrants: loading a routine, giving it scratch, and binding its buffers to memory.
#include "judge/court.h"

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

static bool allocate_scratch(Judge *judge, Entrant *entrant) {
  Executor *executor = judge->executor;
  const Launch *launch = &entrant->routine->launch;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (buffer->role != ROLE_SCRATCH || !buffer->present) continue;
    if (!judge_allocate(judge, buffer->name, (size_t)buffer->bytes, 0, &entrant->scratch[i])) {
      finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "no_room",
                   "the device has no room for the scratch `%s` (%.3g GB)", buffer->name,
                   (double)buffer->bytes / 1e9);
      return false;
    }
    if (buffer->init == INIT_KEPT_ZERO)
      executor->ops->fill(executor, entrant->scratch[i].address, 0, (size_t)buffer->bytes);
  }
  return true;
}

bool entrant_open(Judge *judge, const Routine *routine, bool of_op, Entrant *entrant) {
  Executor *executor = judge->executor;
  *entrant = (Entrant){.routine = routine, .of_op = of_op};
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    const Image *image = routine->images[unit];
    if (!image) continue;
    entrant->modules[unit] = of_op ? load_kept(judge, image) : executor->ops->load(executor, image);
    if (!entrant->modules[unit]) return false;
    if (!of_op)
      entrant->globals[unit] = executor->ops->digest_globals(executor, entrant->modules[unit]);
  }
  return allocate_scratch(judge, entrant);
}

bool entrant_open_baseline(Judge *judge, const Problem *problem, Contender library,
                           Entrant *entrant, Error *error) {
  *entrant = (Entrant){0};
  if (!judge->baseline || !str_equal(judge->baseline_problem.hex, problem->digest.hex)) {
    baseline_close(judge->baseline);
    judge->baseline =
        baseline_open(library.baseline, library.params, problem, judge->executor, error);
    judge->baseline_problem = problem->digest;
    judge->baseline_variant = -1;
  }
  entrant->baseline = judge->baseline;
  entrant->variant = MAX_OF(judge->baseline_variant, 0);
  return judge->baseline;
}

void entrant_close(Judge *judge, Entrant *entrant) {
  Executor *executor = judge->executor;
  for (int i = 0; i < MAX_BUFFERS; i++) executor->ops->release(executor, &entrant->scratch[i]);
  for (int unit = 0; unit < MAX_UNITS && !entrant->of_op; unit++)
    executor->ops->unload(executor, entrant->modules[unit]);
  *entrant = (Entrant){0};
}

static uint64_t address_of(const Judge *judge, const Entrant *entrant, int index,
                           const uint64_t *tensors, const Fixture *fixture) {
  const Buffer *buffer = &entrant->routine->launch.buffers[index];
  switch (buffer->role) {
    case ROLE_SCRATCH: return entrant->scratch[index].address;
    case ROLE_EXPECTED: return fixture->expected[buffer->tensor].address;
    case ROLE_BOUND: return fixture->bound[buffer->tensor].address;
    case ROLE_MASK: return fixture->mask[buffer->tensor].address;
    case ROLE_BEFORE: return fixture->input[buffer->tensor].address;
    case ROLE_WRONG: return judge->rig.flagged[buffer->tensor].address;
    default: return tensors[buffer->tensor];
  }
}

Work *entrant_prepare(Judge *judge, const Entrant *entrant, const uint64_t *tensors,
                      const Fixture *fixture) {
  Executor *executor = judge->executor;
  if (entrant->baseline) return baseline_prepare(entrant->baseline, entrant->variant, tensors);
  Assignment *assignment = NEW(executor->arena, Assignment);
  assignment->routine = entrant->routine;
  for (int unit = 0; unit < MAX_UNITS; unit++) assignment->modules[unit] = entrant->modules[unit];
  for (int i = 0; i < entrant->routine->launch.buffer_count; i++) {
    assignment->addresses[i] = address_of(judge, entrant, i, tensors, fixture);
  }
  return executor->ops->prepare(executor, assignment);
}

void entrant_poison_scratch(Judge *judge, const Entrant *entrant, int side) {
  for (int i = 0; i < MAX_BUFFERS; i++) {
    const Memory *scratch = &entrant->scratch[i];
    if (!scratch->handle || entrant->routine->launch.buffers[i].init == INIT_KEPT_ZERO) continue;
    judge->executor->ops->fill(judge->executor, scratch->address, poison_of(side), scratch->bytes);
  }
}
