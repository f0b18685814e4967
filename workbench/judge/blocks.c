// Running chosen blocks of a launch that is too large to simulate, on sparse memory.
//
// A block may need others that do not run, so only what cannot come of that is held against it: a
// stray address, a final value that is wrong, and steps that cannot reach the end of an output.
#include <inttypes.h>

#include "base/random.h"
#include "judge/coverage.h"

// What one cluster may take. An offset overflows only in a vast tensor, which is worth more.
enum { MOST_BYTES = 256 << 10, MOST_STEPS = 100000, VAST_FACTOR = 16, SETUP_FACTOR = 8 };
enum { UNWRITTEN = 0xFF };

typedef struct {
  Judge *judge;
  const Question *question;
  const Launch *launch;
  Runnable runnable;
  Fixture fixture;  // it only names the memory below, apart from listed inputs
  Paged tensors[MAX_TENSORS], expected[MAX_TENSORS], bound[MAX_TENSORS], mask[MAX_TENSORS];
  Paged scratch[MAX_BUFFERS];
  int64_t bytes_left;
  double effort;
  bool has_answers;       // the inputs are the op's own, and what the reference wrote is final
  bool has_false_floats;  // the setup or an earlier stage has not made them
  uint64_t random;
  BlocksResult *result;
} Probe;

static bool open_paged(Probe *probe, const Buffer *buffer, Paged *paged, Memory *memory) {
  paged->bytes_left = &probe->bytes_left;
  if (!paged_open(probe->judge, buffer, paged)) return false;
  *memory = paged->memory;
  return true;
}

static bool open_tensor(Probe *probe, int index) {
  const Problem *problem = &probe->question->problem;
  const Tensor *tensor = &problem->tensors[index];
  Fixture *fixture = &probe->fixture;
  Paged *paged = &probe->tensors[index];
  Error no_room;
  if (tensor->listed) {
    const bool ok = fixture_draw_input(probe->judge, problem, index, fixture, &no_room);
    paged->memory = fixture->input[index];
    return ok;
  }
  paged->byte = UNWRITTEN;
  if (tensor->buffer.role != ROLE_OUT)
    paged->fill = fixture_fill(probe->judge, tensor, 0, DRAW_NORMAL, fixture->seed);
  if (tensor->buffer.bytes >= INT32_MAX) probe->effort = VAST_FACTOR;
  return open_paged(probe, &tensor->buffer, paged, &fixture->input[index]);
}

static bool open_answer(Probe *probe, const Buffer *buffer) {
  const int i = buffer->tensor;
  Fixture *fixture = &probe->fixture;
  probe->expected[i].byte = probe->bound[i].byte = UNWRITTEN;
  switch (buffer->role) {
    case ROLE_EXPECTED:
      return open_paged(probe, buffer, &probe->expected[i], &fixture->expected[i]);
    case ROLE_BOUND: return open_paged(probe, buffer, &probe->bound[i], &fixture->bound[i]);
    case ROLE_MASK: return open_paged(probe, buffer, &probe->mask[i], &fixture->mask[i]);
    default: return true;
  }
}

// Scratch holds zeros, which suits each `init`.
static bool open_memory(Probe *probe) {
  const Launch *launch = probe->launch;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (!buffer->present) continue;
    const bool ok = buffer->role == ROLE_SCRATCH
                        ? open_paged(probe, buffer, &probe->scratch[i], &probe->runnable.scratch[i])
                        : open_tensor(probe, buffer->tensor);
    if (!ok) return false;
  }
  return true;
}

static void close_memory(Probe *probe) {
  Paged *const groups[] = {probe->tensors, probe->expected, probe->bound, probe->mask};
  for (size_t group = 0; group < COUNT_OF(groups); group++) {
    for (int i = 0; i < MAX_TENSORS; i++) paged_close(probe->judge, &groups[group][i]);
  }
  for (int i = 0; i < MAX_BUFFERS; i++) {
    paged_close(probe->judge, &probe->scratch[i]);
    probe->runnable.scratch[i] = (Memory){0};
  }
}

// Whether the stage is given integers, which may be indices. `but_inputs` leaves those out.
static bool takes_integers(const Launch *launch, const Stage *stage, bool but_inputs) {
  const uint64_t buffers = launch_stage_buffers(launch, stage);
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (buffers >> i & 1 && !dtype_is_float(buffer->dtype) &&
        !(but_inputs && buffer->role == ROLE_IN))
      return true;
  }
  return false;
}

// Then each value that a block writes to an `out` tensor is final.
static bool is_one_pass(const Launch *launch) {
  for (int i = 0; i < launch->buffer_count; i++) {
    if (launch->buffers[i].present && launch->buffers[i].role == ROLE_SCRATCH) return false;
  }
  return launch->stage_count == 1;
}

static void allow(Probe *probe, Excerpt excerpt, double effort) {
  excerpt.most_steps = (uint64_t)(effort * MOST_STEPS);
  probe->judge->executor->excerpt = excerpt;
  probe->bytes_left = (int64_t)(effort * MOST_BYTES);
}

// Indices must be set up in full. A setup of floats alone is as large as the problem, and left out.
static bool run_setup(Probe *probe) {
  const Routine *setup = probe->question->setup;
  if (!setup) return true;
  bool sets_integers = false;
  for (int i = 0; i < setup->launch.stage_count; i++)
    sets_integers |= takes_integers(&setup->launch, &setup->launch.stages[i], false);
  probe->has_answers &= sets_integers;
  probe->has_false_floats = !sets_integers;
  Error too_large;
  allow(probe, (Excerpt){0}, SETUP_FACTOR * probe->effort);
  return !sets_integers || fixture_run(probe->judge, setup, "setup", &probe->fixture, &too_large);
}

static bool run_reference(Probe *probe) {
  const Routine *reference = probe->question->reference;
  if (!reference || !is_one_pass(&reference->launch)) return false;
  const Launch *launch = &reference->launch;
  for (const Buffer *b = launch->buffers; b < launch->buffers + launch->buffer_count; b++) {
    if (b->present && b->role >= ROLE_EXPECTED && !open_answer(probe, b)) return false;
  }
  const int64_t last =
      extent_volume(launch->stages->grid) / extent_volume(launch->stages->cluster) - 1;
  Error too_large;
  for (int64_t cluster = 0; cluster <= last; cluster += MAX_OF(last, 1)) {
    allow(probe, (Excerpt){.one_cluster = true, .cluster = cluster}, probe->effort);
    if (!fixture_run(probe->judge, reference, "reference", &probe->fixture, &too_large))
      return false;
  }
  return true;
}

static void choose(Sampling *sampling, int64_t x, int64_t y, int64_t z) {
  const int64_t *extent = sampling->extent;
  bool is_new = x < extent[0] && y < extent[1] && z < extent[2];
  for (const Sample *s = sampling->samples; s < sampling->samples + sampling->count; s++)
    is_new &= s->at[0] != x || s->at[1] != y || s->at[2] != z;
  if (is_new) sampling->samples[sampling->count++] = (Sample){.at = {x, y, z}};
}

// The last comes first, since it has the largest offsets and the budget may end the sampling.
static Sampling choose_clusters(const Stage *stage, uint64_t *random) {
  enum { RANDOM_SAMPLES = 3 };
  Sampling sampling = {0};
  int64_t *extent = sampling.extent;
  for (int axis = 0; axis < 3; axis++) extent[axis] = stage->grid[axis] / stage->cluster[axis];
  choose(&sampling, extent[0] - 1, extent[1] - 1, extent[2] - 1);
  for (int axis = -1; axis < 3; axis++) choose(&sampling, axis == 0, axis == 1, axis == 2);
  for (int i = 0; i < RANDOM_SAMPLES; i++) {
    int64_t at[3];
    for (int axis = 0; axis < 3; axis++)
      at[axis] = (int64_t)(random_next(random) % (uint64_t)extent[axis]);
    choose(&sampling, at[0], at[1], at[2]);
  }
  return sampling;
}

// Where floats are not what the kernel would get, it may make a bad address of them. Only an offset
// that has turned negative strays far before a tensor's start.
static bool is_own_fault(const Probe *probe, const Finding *finding) {
  enum { FAR_BYTES = 1 << 24 };
  if (probe->has_false_floats)
    return probe->effort > 1 && json_get_int(finding->evidence, "offset_bytes", 0) < -FAR_BYTES;
  return str_equal(finding->cause, "out_of_bounds") || str_equal(finding->cause, "misaligned");
}

static bool run_cluster(Probe *probe, const Sampling *sampling, const Sample *sample) {
  Judge *judge = probe->judge;
  Executor *executor = judge->executor;
  const int64_t *at = sample->at;
  const int64_t cluster = (at[2] * sampling->extent[1] + at[1]) * sampling->extent[0] + at[0];
  uint64_t tensors[MAX_TENSORS];
  for (int i = 0; i < MAX_TENSORS; i++) {
    tensors[i] = probe->tensors[i].memory.address;
    probe->tensors[i].written = (Footprint){0};
  }
  allow(probe, (Excerpt){.one_cluster = true, .cluster = cluster}, probe->effort);
  Work *work = runnable_prepare(judge, &probe->runnable, tensors, &probe->fixture, NULL);
  executor->ops->enqueue(executor, work, false);
  const Finding finding = judge_finish(judge, PHASE_CONTENDER, NULL);
  executor->ops->discard(executor, work);
  if (is_own_fault(probe, &finding)) probe->result->finding = finding;
  // Blocks that meet through a __device__ variable may hand on values that are not final.
  const int unit = probe->runnable.routine->launch.stages->unit;
  const Digest globals = executor->ops->digest_globals(executor, probe->runnable.modules[unit]);
  probe->has_answers &=
      finding_passed(&finding) && str_equal(globals.hex, probe->runnable.globals[unit].hex);
  return finding_passed(&finding);
}

// An `inout` tensor need not be written whole, unless the reference changes its very last element.
static bool must_be_filled(Probe *probe, int index) {
  const Tensor *tensor = &probe->question->problem.tensors[index];
  const NumberFormat format = number_format(tensor->buffer.dtype);
  if (tensor->masked || (tensor->comparison == COMPARE_VERIFY && !format.has_nan)) return false;
  if (tensor->buffer.role == ROLE_OUT) return true;
  if (!probe->has_answers || !probe->expected[index].memory.handle || tensor->listed) return false;
  const NumberFormat wide = number_format(DTYPE_F64);
  const Index last = tensor->buffer.span - 1;
  const double expected = double_from_bits(paged_load(&probe->expected[index], &wide, last));
  return !double_is_nan(expected) &&
         number_encode(&format, expected) != paged_load(&probe->tensors[index], &format, last);
}

static bool has_other_writer(const Launch *launch, const Stage *stage, int index) {
  for (const Stage *other = launch->stages; other < launch->stages + launch->stage_count; other++) {
    if (other != stage && launch_stage_buffers(launch, other) >> index & 1) return true;
  }
  return false;
}

static void judge_steps(Probe *probe, const Stage *stage, int index, const Sampling *sampling) {
  Arena *arena = probe->judge->executor->arena;
  Finding *finding = &probe->result->finding;
  const Buffer *buffer = &probe->launch->buffers[index];
  int64_t due;
  const Sample *wrapped = sampling_find_wrapped(sampling, buffer->bytes, &due);
  const int64_t reach = sampling_reach(sampling);
  const int64_t needed =
      MIN_OF(buffer->elements, buffer->span) * dtype_traits(buffer->dtype)->bits / 8;
  const int64_t each = reach / (sampling->extent[0] * sampling->extent[1] * sampling->extent[2]);
  Json *evidence = NULL;
  if (wrapped) {
    evidence =
        finding_fail(finding, arena, VERDICT_WRONG, "never_written",
                     "block (%" PRId64 ", %" PRId64 ", %" PRId64 ") writes byte %" PRId64
                     " of `%s`, where the steps of the others lead to byte %" PRId64
                     ": an offset has overflowed 32 bits",
                     wrapped->at[0] * stage->cluster[0], wrapped->at[1] * stage->cluster[1],
                     wrapped->at[2] * stage->cluster[2], wrapped->written.first, buffer->name, due);
  } else if (reach > 0 && reach + each <= needed &&
             !has_other_writer(probe->launch, stage, index) && must_be_filled(probe, index)) {
    evidence = finding_fail(finding, arena, VERDICT_WRONG, "never_written",
                            "the %" PRId64 " blocks step evenly through `%s` and write %" PRId64
                            " of its %" PRId64 " bytes; the rest needs a larger grid, or a loop",
                            extent_volume(stage->grid), buffer->name, reach, needed);
  }
  if (evidence) json_set_string(evidence, "tensor", buffer->name);
}

// False if the sampling cannot go on.
static bool run_stage(Probe *probe, const Routine *routine, const Stage *stage) {
  Arena *arena = probe->judge->executor->arena;
  Routine *alone = arena_copy(arena, routine, sizeof *routine);
  alone->launch.stages[0] = *stage;
  alone->launch.stages[0].after = 0;
  alone->launch.stage_count = 1;
  probe->runnable.routine = alone;

  const int count = probe->question->problem.tensor_count;
  const Sampling chosen = choose_clusters(stage, &probe->random);
  Sampling *of_tensor = NEW_ARRAY(arena, Sampling, (size_t)count);
  for (int i = 0; i < count; i++) of_tensor[i] = chosen;
  for (int nth = 0; nth < chosen.count; nth++) {
    if (!run_cluster(probe, &chosen, &chosen.samples[nth])) return false;
    probe->result->blocks += extent_volume(stage->cluster);
    for (int i = 0; i < count; i++) of_tensor[i].samples[nth].written = probe->tensors[i].written;
  }
  for (int i = 0; i < count; i++) {
    if (role_is_output(probe->launch->buffers[i].role)) judge_steps(probe, stage, i, &of_tensor[i]);
  }
  return finding_passed(&probe->result->finding);
}

// Looks at the elements that both the reference's blocks and the contender's have written.
static void compare_output(Probe *probe, int index) {
  const Tensor *tensor = &probe->question->problem.tensors[index];
  const NumberFormat wide = number_format(DTYPE_F64);
  const Compare rule = {.format = number_format(tensor->buffer.dtype),
                        .exact = tensor->comparison == COMPARE_EXACT,
                        .rtol = tensor->rtol,
                        .atol = tensor->atol};
  const Bits poison = ~0ULL >> (64 - rule.format.bits);
  const Index per_page = PAGE_BYTES / sizeof(double);
  Paged *answers = &probe->expected[index];
  EACH (page, answers->pages) {
    const Index end = MIN_OF((*page + 1) * per_page, tensor->buffer.span);
    for (Index at = *page * per_page; at < end; at++) {
      const Bits bits = paged_load(&probe->tensors[index], &rule.format, at);
      const double expected = double_from_bits(paged_load(answers, &wide, at));
      const double bound = tensor->comparison == COMPARE_BOUND
                               ? double_from_bits(paged_load(&probe->bound[index], &wide, at))
                               : 0;
      const double got = number_decode(&rule.format, bits);
      if (bits == poison || !is_answer(&rule.format, expected, bound) ||
          excess_error(&rule, got, expected, bound) <= 1)
        continue;
      Json *evidence = finding_fail(
          &probe->result->finding, probe->judge->executor->arena, VERDICT_WRONG, "values",
          "at the full size, element %lld of `%s` is wrong: got %.6g, expected %.6g within %.2g",
          at, tensor->buffer.name, got, expected, allowed_error(&rule, expected, bound));
      json_set_string(evidence, "tensor", tensor->buffer.name);
      return;
    }
  }
}

static void run_probe(Probe *probe, const Routine *routine) {
  const Launch *launch = probe->launch;
  const Problem *problem = &probe->question->problem;
  // What only a live reference's generator can draw is missing here.
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (t->generated && t->buffer.role != ROLE_OUT && !dtype_is_float(t->buffer.dtype)) return;
  }
  if (!run_setup(probe)) return;
  probe->has_answers = probe->has_answers && is_one_pass(launch) && run_reference(probe);
  for (const Stage *s = launch->stages; s < launch->stages + launch->stage_count; s++) {
    const bool follows = s->after || launch->preparing_count;
    const bool needs_others = s->cooperative || (follows && takes_integers(launch, s, true));
    probe->has_false_floats |= follows;
    if (!needs_others && extent_volume(s->grid) && !run_stage(probe, routine, s)) return;
  }
  for (int i = 0; i < problem->tensor_count && probe->has_answers; i++) {
    const Tensor *tensor = &problem->tensors[i];
    if (tensor->buffer.role == ROLE_OUT && !tensor->masked && tensor->comparison != COMPARE_VERIFY)
      compare_output(probe, i);
  }
}

void judge_check_blocks(Judge *judge, const Question *question, const Routine *routine,
                        uint64_t seed, BlocksResult *result) {
  judge_begin_job(judge);
  *result = (BlocksResult){0};
  Probe *probe = NEW(judge->executor->arena, Probe);
  probe->judge = judge;
  probe->question = question;
  probe->launch = &routine->launch;
  probe->fixture.seed = probe->random = seed;
  probe->effort = 1;
  probe->has_answers = true;
  probe->result = result;
  if (runnable_load(judge, routine, false, &probe->runnable) && open_memory(probe))
    run_probe(probe, routine);
  judge->executor->excerpt = (Excerpt){0};
  executor_take_finding(judge->executor);
  close_memory(probe);
  runnable_close(judge, &probe->runnable);
}
