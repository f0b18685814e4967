// What a kernel changes outside its outputs. There must be nothing.
#include "judge/internal.h"

typedef enum {
  REGION_BEFORE,
  REGION_AFTER,
  REGION_INPUT,
  REGION_PREPARED,
  REGION_BETWEEN,
  REGION_NOT_ZERO
} RegionKind;

typedef struct {
  RegionKind kind;
  const Buffer *buffer;
  uint64_t address;
  size_t bytes;
  uint64_t original;  // 0 to compare with `byte`
  unsigned char byte;
} Region;

typedef LIST(Region) Regions;

static void add_guards(Arena *arena, Regions *regions, const Buffer *buffer, const Memory *memory,
                       int side) {
  const size_t before = MIN_OF(memory->before, GUARD_BYTES);
  const size_t after = MIN_OF(memory->after, GUARD_BYTES);
  if (before)
    LIST_PUSH(
        arena, *regions,
        (Region){REGION_BEFORE, buffer, memory->address - before, before, 0, poison_of(side)});
  if (after)
    LIST_PUSH(
        arena, *regions,
        (Region){REGION_AFTER, buffer, memory->address + memory->bytes, after, 0, poison_of(side)});
}

static Regions list_regions(Judge *judge, const Trial *trial) {
  Arena *arena = judge->executor->arena;
  const Problem *problem = &trial->question->problem;
  Regions regions = {0};
  for (int i = 0; i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    const Memory *memory = trial_tensor(trial, i);
    if (!buffer->present) continue;
    add_guards(arena, &regions, buffer, memory, trial->side);
    const bool has_gaps = buffer->span > buffer->elements && dtype_traits(buffer->dtype)->bits >= 8;
    if (buffer->role != ROLE_IN && !has_gaps) continue;
    if (buffer->role != ROLE_IN) scan_erase(&judge->scanner, trial_comparison(judge, trial, i));
    LIST_PUSH(
        arena, regions,
        (Region){buffer->role == ROLE_IN ? REGION_INPUT : REGION_BETWEEN, buffer, memory->address,
                 memory->bytes, trial->fixture->input[i].address, poison_of(trial->side)});
  }
  for (int i = 0; i < MAX_BUFFERS; i++) {
    const Memory *memory = &trial->runnable->scratch[i];
    if (!memory->handle) continue;
    const Buffer *buffer = &trial->runnable->routine->launch.buffers[i];
    add_guards(arena, &regions, buffer, memory, 0);
    if (buffer->init == INIT_PREPARED) {
      const Memory *original = &trial->runnable->prepared[trial->runnable->restored_side][i];
      LIST_PUSH(
          arena, regions,
          (Region){REGION_PREPARED, buffer, memory->address, memory->bytes, original->address, 0});
    }
    if (buffer->init != INIT_KEPT_ZERO) continue;
    LIST_PUSH(arena, regions,
              (Region){REGION_NOT_ZERO, buffer, memory->address, memory->bytes, 0, 0});
  }
  return regions;
}

static void report(Arena *arena, const Region *region, const Counts *counts, Finding *finding) {
  const char *name = region->buffer->name;
  const Bits first = ~counts->not_first;
  const Bits element = first * 8 / (Bits)dtype_traits(region->buffer->dtype)->bits;
  Json *evidence;
  if (region->kind == REGION_BEFORE) {
    evidence = finding_fail(finding, arena, VERDICT_WRONG, "out_of_bounds",
                            "the kernel wrote up to %llu bytes before the start of `%s`",
                            region->bytes - first, name);
  } else if (region->kind == REGION_AFTER) {
    evidence = finding_fail(finding, arena, VERDICT_WRONG, "out_of_bounds",
                            "the kernel wrote up to %llu bytes past the end of `%s`",
                            counts->last + 1, name);
  } else if (region->kind == REGION_INPUT) {
    evidence =
        finding_fail(finding, arena, VERDICT_WRONG, "input_changed",
                     "the kernel changed its input `%s`, first at element %llu", name, element);
  } else if (region->kind == REGION_PREPARED) {
    evidence =
        finding_fail(finding, arena, VERDICT_WRONG, "prepared_changed",
                     "a stage changed `%s`, first at element %llu, and only `prepare` may write it",
                     name, element);
  } else if (region->kind == REGION_BETWEEN) {
    evidence =
        finding_fail(finding, arena, VERDICT_WRONG, "out_of_bounds",
                     "the kernel wrote into the gaps of the layout of `%s`, first at offset %llu",
                     name, element);
  } else {
    evidence = finding_fail(
        finding, arena, VERDICT_WRONG, "scratch_not_zero",
        "the scratch `%s` is `kept_zero`, and the kernel left element %llu nonzero", name, element);
  }
  json_set_string(evidence, "tensor", name);
  json_set_int(evidence, "changed_bytes", (int64_t)counts->wrong);
}

static void match_regions(Judge *judge, const Region *regions, size_t count, Finding *finding) {
  Executor *executor = judge->executor;
  const Scanner *scanner = &judge->scanner;
  const uint64_t address = judge_clear_tallies(judge, MAX_CONTENDERS);
  for (size_t i = 0; i < count; i++) {
    scan_match(scanner, (Match){scan_pointer(scanner, regions[i].address),
                                scan_pointer(scanner, regions[i].original), regions[i].byte,
                                (Index)regions[i].bytes,
                                scan_pointer(scanner, address + sizeof(Tally) * i)});
  }
  Tally tallies[MAX_TENSORS] = {0};
  executor->ops->read(executor, tallies, address, sizeof(Tally) * count);
  for (size_t i = 0; i < count; i++) {
    if (!tallies[i].counts.wrong) continue;
    report(executor->arena, &regions[i], &tallies[i].counts, finding);
    // The working set outlives this contender, and the next one must not be blamed.
    if (regions[i].kind <= REGION_AFTER)
      executor->ops->fill(executor, regions[i].address, regions[i].byte, regions[i].bytes);
  }
}

void trial_find_side_effects(Judge *judge, const Trial *trial, Finding *finding) {
  Executor *executor = judge->executor;
  const Regions regions = list_regions(judge, trial);
  for (size_t done = 0; done < regions.count; done += MAX_TENSORS) {
    match_regions(judge, regions.items + done, MIN_OF(regions.count - done, MAX_TENSORS), finding);
  }
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    Module *module = trial->runnable->modules[unit];
    if (!module) continue;
    const Digest now = executor->ops->digest_globals(executor, module);
    if (str_equal(now.hex, trial->runnable->globals[unit].hex)) continue;
    finding_fail(finding, executor->arena, VERDICT_WRONG, "global_changed",
                 "the launch left a __device__ variable changed, so one launch can affect the "
                 "next; keep such state in `scratch`");
  }
}
