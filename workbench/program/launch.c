#include "program/launch.h"

const char *role_name(Role role) {
  static const char *const NAMES[ROLE_COUNT] = {
      [ROLE_IN] = "in",           [ROLE_OUT] = "out",           [ROLE_INOUT] = "inout",
      [ROLE_SCRATCH] = "scratch", [ROLE_EXPECTED] = "expected", [ROLE_BOUND] = "bound",
      [ROLE_MASK] = "mask",       [ROLE_WRONG] = "wrong",       [ROLE_BEFORE] = "in",
  };
  return NAMES[role];
}

uint64_t launch_stage_buffers(const Launch *launch, const Stage *stage) {
  uint64_t buffers = 0;
  for (int i = 0; i < stage->argument_count; i++) {
    const Argument *argument = &launch->arguments[stage->first_argument + i];
    if (argument->kind == ARGUMENT_BUFFER) buffers |= UINT64_C(1) << argument->index;
    if (argument->kind == ARGUMENT_MAP)
      buffers |= UINT64_C(1) << launch->maps[argument->index].buffer;
  }
  return buffers;
}

uint64_t launch_replaced_buffers(const Launch *launch) {
  uint64_t buffers = 0;
  for (int i = 0; i < launch->preparing_count; i++)
    buffers |= launch_stage_buffers(launch, &launch->stages[launch->stage_count + i]);
  for (int i = 0; buffers && i < launch->stage_count; i++)
    buffers &= ~launch_stage_buffers(launch, &launch->stages[i]);
  for (int i = 0; i < launch->fill_count; i++) buffers &= ~(UINT64_C(1) << launch->fills[i].buffer);
  return buffers;
}

void launch_preparation(const Launch *launch, Launch *preparation) {
  *preparation = *launch;
  preparation->stage_count = launch->preparing_count;
  preparation->preparing_count = preparation->map_count = preparation->fill_count = 0;
  uint64_t given = 0;
  for (int i = 0; i < launch->preparing_count; i++) {
    preparation->stages[i] = launch->stages[launch->stage_count + i];
    given |= launch_stage_buffers(launch, &preparation->stages[i]);
  }
  for (int i = 0; i < launch->buffer_count; i++) {
    Buffer *buffer = &preparation->buffers[i];
    if (buffer->init == INIT_PREPARED) {
      buffer->init = INIT_POISON;
      buffer->constant = false;
    } else if (!(given >> i & 1)) {
      *buffer = (Buffer){.role = buffer->role};
    }
  }
}

uint32_t launch_predecessors(const Launch *launch, int stage) {
  const uint32_t after = launch->stages[stage].after;
  uint32_t direct = after;
  for (int earlier = 0; earlier < stage; earlier++) {
    if (after >> earlier & 1) direct &= ~launch->stages[earlier].after;
  }
  return direct;
}

void launch_follow(Launch *launch) {
  for (int i = 0; i < launch->buffer_count; i++) {
    if (buffer_is_zeroed(&launch->buffers[i])) return;
  }
  launch->stages[0].follows = true;
}
