// The judge's lasting state: its scans, its working and its memory.
#include "judge/internal.h"

const char *distribution_name(Distribution distribution) {
  static const char *const NAMES[] = {
      [DRAW_NORMAL] = "normal",
      [DRAW_INTEGERS] = "integers",
      [DRAW_ROWS] = "mixed_rows",
      [DRAW_POSITIVE] = "positive",
      [DRAW_OFFSET] = "offset",
      [DRAW_TINY] = "tiny",
      [DRAW_HUGE] = "huge",
      [DRAW_BROAD] = "broad",
      [DRAW_FAR_ROWS] = "far_rows",
      [DRAW_OPPOSED] = "opposed",
      [DRAW_WHOLE_RANGE] = "whole_range",
      [DRAW_RECORDED] = "recorded",
      [DRAW_GENERATED] = "generated",
  };
  return NAMES[distribution];
}

Judge *judge_open(Executor *executor, const Image *scans, PyTorch *pytorch, PhaseListener listener,
                  void *context, Error *error) {
  Arena *arena = arena_open();
  Judge *judge = NEW(arena, Judge);
  judge->arena = arena;
  judge->executor = executor;
  judge->scanner = (Scanner){executor, scans ? executor->ops->load(executor, scans) : NULL};
  judge->pytorch = pytorch;
  judge->listener = listener;
  judge->context = context;
  const size_t tally_bytes = sizeof(Tally) * MAX_TENSORS * (MAX_CONTENDERS + 1);
  const Finding loaded = executor_take_finding(executor);
  if (!finding_passed(&loaded)) {
    error_set(error, ERROR_MISSING, "the judge's own kernels do not run here: %s", loaded.reason);
    error_hint(error, "--target must describe this GPU; leave it out, or use --device sim");
  } else if (judge_require(judge, "the judge's tallies", tally_bytes, &judge->tallies, error)) {
    return judge;
  }
  judge_close(judge);
  return NULL;
}

void working_set_close(Judge *judge, WorkingSet *working) {
  Executor *executor = judge->executor;
  for (int i = 0; i < MAX_TENSORS; i++) {
    for (int side = 0; side < SIDES; side++)
      executor->ops->release(executor, &working->tensors[side][i]);
    executor->ops->release(executor, &working->flagged[i]);
  }
  working->problem = (Digest){{0}};
}

static void unload_kept(Judge *judge) {
  while (judge->kept_count)
    judge->executor->ops->unload(judge->executor, judge->kept[--judge->kept_count].module);
}

void judge_close(Judge *judge) {
  if (!judge) return;
  Executor *executor = judge->executor;
  baseline_close(judge->baseline);
  live_close(judge);
  working_set_close(judge, &judge->working);
  unload_kept(judge);
  for (int i = 0; i < MAX_FIXTURES; i++) fixture_release(judge, &judge->fixtures[i]);
  executor->ops->release(executor, &judge->tallies);
  executor->ops->release(executor, &judge->flush);
  executor->ops->unload(executor, judge->scanner.module);
  arena_close(judge->arena);
}

void judge_begin_job(Judge *judge) {
  enum { PIPELINES_OF_OP = 3 };
  judge->job++;
  if (judge->kept_count + (size_t)PIPELINES_OF_OP * MAX_LINKS > MAX_KEPT_MODULES)
    unload_kept(judge);
}

Finding judge_finish(Judge *judge, Phase phase, Span *spans) {
  if (phase != PHASE_JUDGE) judge->listener(judge->context, phase);
  judge->executor->ops->finish(judge->executor, spans);
  judge->listener(judge->context, PHASE_JUDGE);
  return executor_take_finding(judge->executor);
}

bool judge_blame_op(const Finding *finding, const char *pipeline, Error *error) {
  if (finding_passed(finding)) return true;
  error_set(error, finding->verdict == VERDICT_UNSUPPORTED ? ERROR_MISSING : ERROR_BAD_INPUT,
            "the op's %s failed (%s): %s", pipeline, verdict_name(finding->verdict),
            finding->reason);
  return HINT(error, "mend the op; no plan can be judged until then");
}

static bool allocate_after(Judge *judge, const char *name, Lead lead, size_t bytes, int side,
                           Memory *memory) {
  Executor *executor = judge->executor;
  const Edge edge = side == NO_SIDE ? EDGE_NONE : side == 0 ? EDGE_END : EDGE_START;
  while (lead.bytes ? !executor->ops->allocate_after(executor, lead, bytes, edge, memory)
                    : !executor->ops->allocate(executor, name, bytes, edge, memory)) {
    if (!fixture_evict_one(judge)) return false;
  }
  if (lead.bytes)
    executor->ops->fill(executor, memory->address - lead.bytes, poison_of(side), lead.mapped_bytes);
  const size_t before = MIN_OF(memory->before, GUARD_BYTES);
  executor->ops->fill(executor, memory->address - before, poison_of(side), before);
  executor->ops->fill(executor, memory->address + bytes, poison_of(side),
                      MIN_OF(memory->after, GUARD_BYTES));
  return true;
}

bool judge_allocate(Judge *judge, const char *name, size_t bytes, int side, Memory *memory) {
  return allocate_after(judge, name, (Lead){0}, bytes, side, memory);
}

bool judge_no_room(const char *name, size_t bytes, Error *error) {
  error_set(error, ERROR_MISSING, "the device has no room for %s (%.3g GB)", name,
            (double)bytes / 1e9);
  return HINT(error,
              "free the memory that other programs hold, or choose a smaller problem: judging "
              "needs each tensor thrice, and 16 bytes per output element");
}

bool judge_require(Judge *judge, const char *name, size_t bytes, Memory *memory, Error *error) {
  return judge_allocate(judge, name, bytes, NO_SIDE, memory) || judge_no_room(name, bytes, error);
}

bool judge_provide_flush(Judge *judge, Error *error) {
  const size_t bytes = 2 * judge->executor->l2_bytes;
  return judge->flush.handle ||
         judge_require(judge, "flushing the cache", bytes, &judge->flush, error);
}

bool working_set_open(Judge *judge, const Problem *problem, unsigned sides, WorkingSet *working,
                      Error *error) {
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    bool ok = true;
    for (int side = 0; side < SIDES && buffer->present; side++) {
      if (!(sides >> side & 1)) continue;
      ok = ok && allocate_after(judge, buffer->name, pool_lead(problem, i), (size_t)buffer->bytes,
                                side, &working->tensors[side][i]);
    }
    if (buffer->present && problem->tensors[i].comparison == COMPARE_VERIFY) {
      ok = ok &&
           judge_allocate(judge, buffer->name, (size_t)buffer->span, NO_SIDE, &working->flagged[i]);
    }
    if (ok) continue;
    working_set_close(judge, working);
    return judge_no_room(buffer->name, (size_t)buffer->bytes, error);
  }
  working->problem = problem->digest;
  return true;
}

bool judge_set_working_set(Judge *judge, const Problem *problem, Error *error) {
  if (str_equal(judge->working.problem.hex, problem->digest.hex)) return true;
  working_set_close(judge, &judge->working);
  return working_set_open(judge, problem, (1U << SIDES) - 1, &judge->working, error);
}

uint64_t judge_clear_tallies(Judge *judge, int slot) {
  const size_t bytes = sizeof(Tally) * MAX_TENSORS;
  const uint64_t address = judge->tallies.address + bytes * (size_t)slot;
  judge->executor->ops->fill(judge->executor, address, 0, bytes);
  return address;
}
