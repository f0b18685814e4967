// One run of a runnable: setting up its side of the working set, and comparing what it wrote.
#include <float.h>
#include <math.h>

#include "judge/internal.h"

static unsigned skew_bytes(const Trial *trial, int index) {
  return buffer_alignment(&trial->runnable->routine->launch.buffers[index], 0);
}

bool trial_skew_inputs(Judge *judge, Trial *trial) {
  Executor *executor = judge->executor;
  bool any = false;
  for (int i = 0; trial->runnable->routine && i < trial->question->problem.tensor_count; i++) {
    const Memory *memory = trial_tensor(trial, i);
    const unsigned skew = skew_bytes(trial, i);
    if (!skew || !memory->bytes) continue;
    const char *name = trial->question->problem.tensors[i].buffer.name;
    if (!judge_allocate(judge, name, skew + memory->bytes, NO_SIDE, &trial->skewed[i])) {
      finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "no_room",
                   "the device has no room for a misaligned copy of `%s`", name);
      break;
    }
    executor->ops->copy(executor, trial->skewed[i].address + skew, memory->address, memory->bytes);
    any = true;
  }
  return any;
}

void trial_prepare(Judge *judge, Trial *trial) {
  uint64_t tensors[MAX_TENSORS];
  uint64_t contenders[MAX_TENSORS];
  const Problem *problem = &trial->question->problem;
  const bool is_plan = trial->runnable && trial->runnable->routine;
  for (int i = 0; i < MAX_TENSORS; i++) {
    tensors[i] = trial_tensor(trial, i)->address;
    contenders[i] = tensors[i] - (is_plan ? pool_lead(problem, i).bytes : 0);
    if (is_plan && trial->skewed[i].handle)
      contenders[i] = trial->skewed[i].address + skew_bytes(trial, i);
  }
  if (trial->runnable && !trial->runnable->pytorch)
    trial->work = runnable_prepare(judge, trial->runnable, contenders, trial->fixture, NULL);
  if (!trial->verifier->routine) return;

  // The verifier reads the inputs as they were drawn, whatever the contender did to its copies.
  for (int i = 0; i < problem->tensor_count; i++) {
    if (problem->tensors[i].buffer.role == ROLE_IN) tensors[i] = trial->fixture->input[i].address;
  }
  trial->verify =
      runnable_prepare(judge, trial->verifier, tensors, trial->fixture, trial->working->flagged);
}

void trial_discard(Judge *judge, Trial *trial) {
  judge->executor->ops->discard(judge->executor, trial->work);
  judge->executor->ops->discard(judge->executor, trial->verify);
  trial->work = trial->verify = NULL;
  for (int i = 0; i < MAX_TENSORS; i++)
    judge->executor->ops->release(judge->executor, &trial->skewed[i]);
}

typedef enum { GROUP_CONSTANTS, GROUP_OTHER_INPUTS, GROUP_OUTPUTS } Group;

static Group group_of(const Buffer *buffer) {
  if (role_is_output(buffer->role)) return GROUP_OUTPUTS;
  return buffer->constant ? GROUP_CONSTANTS : GROUP_OTHER_INPUTS;
}

static void set_tensors(Judge *judge, const Trial *trial, Group group) {
  Executor *executor = judge->executor;
  const Problem *problem = &trial->question->problem;
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    const Memory *memory = trial_tensor(trial, i);
    if (!buffer->present || group_of(buffer) != group) continue;
    if (buffer->role == ROLE_OUT) {
      executor->ops->fill(executor, memory->address, poison_of(trial->side), memory->bytes);
    } else {
      executor->ops->copy(executor, memory->address, trial->fixture->input[i].address,
                          memory->bytes);
    }
  }
}

Finding trial_load_inputs(Judge *judge, const Trial *trial) {
  set_tensors(judge, trial, GROUP_CONSTANTS);
  const Finding finding = preparation_run(judge, trial);
  set_tensors(judge, trial, GROUP_OTHER_INPUTS);
  return finding;
}

void trial_reset_outputs(Judge *judge, const Trial *trial) {
  set_tensors(judge, trial, GROUP_OUTPUTS);
  if (trial->runnable) runnable_reset_scratch(judge, trial->runnable, trial->side);
}

// What `prepare` made stands in for the tensors that only it reads.
static void bring_into_cache(Judge *judge, const Trial *trial) {
  const Runnable *runnable = trial->runnable;
  const uint64_t unread =
      runnable->routine ? launch_replaced_buffers(&runnable->routine->launch) : 0;
  for (int i = 0; i < trial->question->problem.tensor_count; i++) {
    const Memory *memory = trial_tensor(trial, i);
    if (memory->handle && !(unread >> i & 1)) scan_touch(&judge->scanner, memory);
  }
  for (int i = 0; i < MAX_BUFFERS; i++) {
    if (runnable->prepared[0][i].handle) scan_touch(&judge->scanner, &runnable->scratch[i]);
  }
}

// Cold means reading twice the size of L2: writing it would leave dirty lines for the kernel to pay
// for.
void trials_set_cache(Judge *judge, const Trial *trials, size_t count, bool warm) {
  if (!warm) scan_flush(&judge->scanner, &judge->flush);
  for (size_t i = 0; warm && i < count; i++) bring_into_cache(judge, &trials[i]);
}

static Geometry geometry_of(const Buffer *buffer) {
  Geometry geometry = {.rank = buffer->rank, .dense = true, .elements = buffer->elements};
  int64_t dense_stride = 1;
  for (int i = buffer->rank - 1; i >= 0; i--) {
    geometry.shape[i] = buffer->shape[i];
    geometry.strides[i] = buffer->strides[i];
    geometry.dense &= buffer->strides[i] == dense_stride;
    dense_stride *= buffer->shape[i];
  }
  return geometry;
}

// Many a bound was written for inputs near zero. Far from it, the judge adds what f32 loses in a
// difference of such numbers; the defects that these inputs are for err by much more.
static void allow_for_extremes(Distribution distribution, Compare *compare) {
  static const double LOST_PER_OFFSET = 16 * 0x1p-24;
  compare->extreme = EXTREME_DISTRIBUTIONS >> distribution & 1;
  if (!compare->extreme) return;
  if (distribution == DRAW_WHOLE_RANGE) {
    // Sums of large integers are no longer exact in f32, nor in the reference's f64.
    const bool is_float = compare->format.exponent_bits;
    if (is_float || compare->format.bits > DBL_MANT_DIG) compare->exact = false;
    compare->rtol += is_float ? 0x1p-16 : 0x1p-50;
    return;
  }
  compare->atol += 0x1p-6;
  compare->rtol += LOST_PER_OFFSET * (distribution == DRAW_OPPOSED ? OPPOSED_OFFSET : FAR_OFFSET);
}

Compare trial_comparison(const Judge *judge, const Trial *trial, int index) {
  const Scanner *scanner = &judge->scanner;
  const Problem *problem = &trial->question->problem;
  const Tensor *tensor = &problem->tensors[index];
  const Fixture *fixture = trial->fixture;
  const NumberFormat format = number_format(tensor->buffer.dtype);
  const bool sums_are_exact = problem->exact_on_integers && fixture->distribution == DRAW_INTEGERS;
  Compare compare = {
      .got = scan_pointer(scanner, trial_tensor(trial, index)->address),
      .expected = scan_pointer(scanner, fixture->expected[index].address),
      .bound = tensor->comparison == COMPARE_BOUND
                   ? scan_pointer(scanner, fixture->bound[index].address)
                   : NULL,
      .mask = scan_pointer(scanner, fixture->mask[index].address),
      .flagged = scan_pointer(scanner, trial->working->flagged[index].address),
      .format = format,
      .geometry = geometry_of(&tensor->buffer),
      .exact = tensor->comparison == COMPARE_EXACT || sums_are_exact,
      .rtol = tensor->rtol,
      .atol = tensor->atol,
      .poison = poison_of(trial->side) * 0x0101010101010101ULL >> (64 - format.bits),
      .before = scan_pointer(scanner, fixture->input[index].address),
      .tally = scan_pointer(scanner, trial->tallies + sizeof(Tally) * (size_t)index),
  };
  allow_for_extremes(fixture->distribution, &compare);
  return compare;
}

static bool is_compared(const Tensor *tensor) {
  return tensor->buffer.present && role_is_output(tensor->buffer.role);
}

void trial_compare_outputs(Judge *judge, const Trial *trial) {
  Executor *executor = judge->executor;
  const Problem *problem = &trial->question->problem;
  if (trial->verify) {
    for (const Memory *flags = trial->working->flagged;
         flags < trial->working->flagged + MAX_TENSORS; flags++) {
      if (flags->handle) executor->ops->fill(executor, flags->address, 0, flags->bytes);
    }
    executor->ops->enqueue(executor, trial->verify, false);
  }
  for (int i = 0; i < problem->tensor_count; i++) {
    if (is_compared(&problem->tensors[i]))
      scan_compare(&judge->scanner, trial_comparison(judge, trial, i));
  }
}

static double worst_share(const Counts *counts) {
  return double_from_bits(counts->worst >> WORST_INDEX_BITS << WORST_INDEX_BITS);
}

double trial_benchmark_share(Judge *judge, const Trial *trial) {
  const Problem *problem = &trial->question->problem;
  judge_clear_tallies(judge, 0);
  for (int i = 0; i < problem->tensor_count; i++) {
    if (!is_compared(&problem->tensors[i])) continue;
    Compare compare = trial_comparison(judge, trial, i);
    compare.bound = NULL;
    compare.rtol = problem->live.rtol;
    compare.atol = problem->live.atol;
    scan_compare(&judge->scanner, compare);
  }
  Tally tallies[MAX_TENSORS] = {0};
  judge->executor->ops->read(judge->executor, tallies, trial->tallies,
                             sizeof(Tally) * (size_t)problem->tensor_count);
  double share = 0;
  for (int i = 0; i < problem->tensor_count; i++)
    share = fmax(share, worst_share(&tallies[i].counts));
  return fmin(share, DBL_MAX);
}

bool trial_read_outputs(Judge *judge, const Trial *trial, bool present, CheckResult *result,
                        Error *error) {
  Executor *executor = judge->executor;
  const Problem *problem = &trial->question->problem;
  Tally tallies[MAX_TENSORS] = {0};
  executor->ops->read(executor, tallies, trial->tallies,
                      sizeof(Tally) * (size_t)problem->tensor_count);
  for (int i = 0; i < problem->tensor_count; i++) {
    const Counts *counts = &tallies[i].counts;
    if (counts->undefined) {
      error_set(error, ERROR_BAD_INPUT,
                "on %s inputs, the op's reference leaves %llu elements of `%s` or its bound "
                "unwritten, NaN or negative",
                distribution_name(trial->fixture->distribution), counts->undefined,
                problem->tensors[i].buffer.name);
      return HINT(
          error, "write every element, give the inputs a `range`, or exempt padding with a `mask`");
    }
    if (counts->wrong) mismatch_describe(judge, trial, i, &tallies[i], present, &result->finding);
    result->error_share = fmax(result->error_share, worst_share(counts));
  }
  return true;
}
