// Fixtures: drawing the inputs, running the op's setup and reference, and keeping the results.
#include <float.h>

#include "judge/internal.h"

void fixture_release(Judge *judge, Fixture *fixture) {
  Executor *executor = judge->executor;
  for (int i = 0; i < MAX_TENSORS; i++) {
    executor->ops->release(executor, &fixture->input[i]);
    executor->ops->release(executor, &fixture->expected[i]);
    executor->ops->release(executor, &fixture->bound[i]);
    executor->ops->release(executor, &fixture->mask[i]);
  }
  fixture->valid = false;
}

void fixture_unpin(Judge *judge, const Fixture *fixture) {
  judge->fixtures[fixture - judge->fixtures].last_job = judge->job - 1;
}

bool fixture_evict_one(Judge *judge) {
  Fixture *oldest = NULL;
  for (Fixture *fixture = judge->fixtures; fixture < judge->fixtures + MAX_FIXTURES; fixture++) {
    const bool idle = fixture->valid && fixture->last_job < judge->job;
    if (idle && (!oldest || fixture->last_job < oldest->last_job)) oldest = fixture;
  }
  if (oldest) fixture_release(judge, oldest);
  return oldest;
}

static size_t bytes_held(const Judge *judge) {
  size_t bytes = 0;
  for (const Fixture *f = judge->fixtures; f < judge->fixtures + MAX_FIXTURES; f++) {
    for (int i = 0; f->valid && i < MAX_TENSORS; i++) {
      bytes += f->input[i].bytes + f->expected[i].bytes + f->bound[i].bytes + f->mask[i].bytes;
    }
  }
  return bytes;
}

static Fixture *free_slot(Judge *judge) {
  while (bytes_held(judge) > judge->executor->cache_budget_bytes && fixture_evict_one(judge)) {
  }
  for (;;) {
    for (int i = 0; i < MAX_FIXTURES; i++) {
      if (!judge->fixtures[i].valid) return &judge->fixtures[i];
    }
    fixture_evict_one(judge);  // a job pins only a few, so this frees one
  }
}

Fill fixture_fill(const Judge *judge, const Tensor *tensor, uint64_t address,
                  Distribution distribution, uint64_t seed) {
  const Buffer *buffer = &tensor->buffer;
  // Seeded by name, so that a seed replays the same inputs after the op has gained a tensor.
  for (const char *c = buffer->name; *c; c++) seed = scramble(seed + (Bits)*c);
  return (Fill){
      .data = scan_pointer(&judge->scanner, address),
      .format = number_format(buffer->dtype),
      .count = buffer->span,
      .row_length = buffer->rank > 1 ? buffer->shape[buffer->rank - 1] : 0,
      .distribution = distribution,
      .seed = scramble(seed + distribution),
      .ranged = tensor->ranged,
      .low = tensor->low,
      .high = tensor->high,
  };
}

static bool is_drawn(const Tensor *tensor) {
  return tensor->buffer.present && tensor->buffer.role != ROLE_OUT && !tensor->listed &&
         !tensor->generated;
}

// NULL if the op has no floating input.
static const Tensor *leading_input(const Problem *problem) {
  const Tensor *leader = NULL;
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (!is_drawn(t) || !dtype_is_float(t->buffer.dtype)) continue;
    if (!leader || t->buffer.rank > leader->buffer.rank) leader = t;
  }
  return leader;
}

unsigned distributions_for(const Problem *problem) {
  enum { NARROW_RANGE = 64 };  // within which `huge` and `offset` reach as far
  unsigned kinds = ((1 << DRAW_COUNT) - 1) & ~EXTREME_DISTRIBUTIONS;
  if (problem->recording.samples) return kinds;
  const Tensor *leader = leading_input(problem);
  if (problem->live.present) kinds = (leader ? kinds : 1 << DRAW_NORMAL) | 1 << DRAW_GENERATED;
  if (leader && (!leader->ranged || MAX_OF(leader->high, -leader->low) > NARROW_RANGE))
    kinds |= 1 << DRAW_FAR_ROWS | 1 << DRAW_OPPOSED;
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (is_drawn(t) && !dtype_is_float(t->buffer.dtype)) kinds |= 1 << DRAW_WHOLE_RANGE;
  }
  return kinds;
}

// An integer is exact in the reference's f64, and in f32 too if all outputs are floating.
static int significant_bits(const Problem *problem) {
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    const Buffer *buffer = &t->buffer;
    if (buffer->present && role_is_output(buffer->role) && !dtype_is_float(buffer->dtype))
      return DBL_MANT_DIG;
  }
  return FLT_MANT_DIG;
}

static void write_listed(Judge *judge, const Problem *problem, const Tensor *tensor,
                         const Memory *memory) {
  const NumberFormat format = number_format(tensor->buffer.dtype);
  const size_t bytes = ((size_t)tensor->listed_count * (size_t)format.bits + 7) / 8;
  void *data = arena_alloc(judge->executor->arena, bytes, 1);
  for (int i = 0; i < tensor->listed_count; i++) {
    number_store(&format, data, i,
                 number_encode(&format, (double)problem->listed[tensor->first_listed + i]));
  }
  judge->executor->ops->write(judge->executor, memory->address, data, MIN_OF(bytes, memory->bytes));
}

bool fixture_draw_input(Judge *judge, const Problem *problem, int index, Fixture *fixture,
                        Error *error) {
  const Tensor *tensor = &problem->tensors[index];
  const Buffer *buffer = &tensor->buffer;
  Memory *memory = &fixture->input[index];
  if (!judge_require(judge, buffer->name, (size_t)buffer->bytes, memory, error)) return false;
  Fill fill = fixture_fill(judge, tensor, memory->address, fixture->distribution, fixture->seed);
  fill.leads = tensor == leading_input(problem);
  fill.significant_bits = significant_bits(problem);
  scan_fill(&judge->scanner, fill);
  if (tensor->listed) write_listed(judge, problem, tensor, memory);
  return true;
}

static bool draw_inputs(Judge *judge, const Problem *problem, Fixture *fixture, Error *error) {
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    if (!buffer->present || buffer->role == ROLE_OUT) continue;
    if (!fixture_draw_input(judge, problem, i, fixture, error)) return false;
  }
  return true;
}

// Values and bounds start as NaN, so that one which the reference leaves out is noticed.
static bool allocate_answers(Judge *judge, const Launch *reference, Fixture *fixture,
                             Error *error) {
  for (const Buffer *buffer = reference->buffers;
       buffer < reference->buffers + reference->buffer_count; buffer++) {
    Memory *memories = buffer->role == ROLE_EXPECTED ? fixture->expected : NULL;
    if (buffer->role == ROLE_BOUND) memories = fixture->bound;
    if (buffer->role == ROLE_MASK) memories = fixture->mask;
    if (!memories || !buffer->present) continue;
    Memory *memory = &memories[buffer->tensor];
    if (!judge_require(judge, buffer->name, (size_t)buffer->bytes, memory, error)) return false;
    judge->executor->ops->fill(judge->executor, memory->address, 0xFF, memory->bytes);
  }
  return true;
}

bool fixture_run(Judge *judge, const Routine *routine, const char *name, const Fixture *fixture,
                 Error *error) {
  Executor *executor = judge->executor;
  Routine *seeded = arena_copy(executor->arena, routine, sizeof *routine);
  for (int i = 0; i < seeded->launch.argument_count; i++) {
    Argument *argument = &seeded->launch.arguments[i];
    if (argument->kind != ARGUMENT_SEED) continue;
    argument->integer = (int64_t)(scramble(fixture->seed + fixture->distribution) >> 33);
    argument->real = (double)argument->integer;
  }
  uint64_t tensors[MAX_TENSORS];
  for (int i = 0; i < MAX_TENSORS; i++) tensors[i] = fixture->input[i].address;

  Runnable runnable;
  Work *work = runnable_open(judge, seeded, true, &runnable)
                   ? runnable_prepare(judge, &runnable, tensors, fixture, NULL)
                   : NULL;
  if (work) executor->ops->enqueue(executor, work, false);
  const Finding finding = judge_finish(judge, PHASE_OP, NULL);
  executor->ops->discard(executor, work);
  runnable_close(judge, &runnable);
  return judge_blame_op(&finding, name, error);
}

static bool fill(Judge *judge, const Question *question, Fixture *fixture, Error *error) {
  const Problem *problem = &question->problem;
  if (problem->live.present) return fixture_load_live(judge, question, fixture, error);
  if (problem->recording.samples) return fixture_load_recorded(judge, problem, fixture, error);
  return draw_inputs(judge, problem, fixture, error);
}

const Fixture *fixture_get(Judge *judge, const Question *question, Distribution distribution,
                           uint64_t seed, Error *error) {
  const uint64_t samples = (uint64_t)question->problem.recording.samples;
  if (samples) {
    seed = (seed + distribution) % samples;
    distribution = DRAW_RECORDED;
  }
  for (Fixture *kept = judge->fixtures; kept < judge->fixtures + MAX_FIXTURES; kept++) {
    if (!kept->valid || kept->distribution != distribution || kept->seed != seed) continue;
    if (!str_equal(kept->problem.hex, question->problem.digest.hex)) continue;
    kept->last_job = judge->job;
    return kept;
  }
  Fixture *fixture = free_slot(judge);
  *fixture = (Fixture){.valid = true,
                       .problem = question->problem.digest,
                       .distribution = distribution,
                       .seed = seed,
                       .last_job = judge->job};
  bool ok = fill(judge, question, fixture, error);
  if (ok && question->setup) ok = fixture_run(judge, question->setup, "setup", fixture, error);
  if (ok && question->reference) {
    ok = allocate_answers(judge, &question->reference->launch, fixture, error) &&
         fixture_run(judge, question->reference, "reference", fixture, error);
  }
  if (ok) return fixture;
  fixture_release(judge, fixture);
  return NULL;
}

const Fixture *fixture_get_timed(Judge *judge, const Question *question, uint64_t seed,
                                 Error *error) {
  const bool is_live = question->problem.live.present;
  return fixture_get(judge, question, is_live ? DRAW_GENERATED : DRAW_NORMAL, seed, error);
}
