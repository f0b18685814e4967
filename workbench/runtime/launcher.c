#include "runtime/launcher.h"

static void place_scratch(Launcher *launcher) {
  for (int i = 0; i < launcher->launch.buffer_count; i++) {
    const Buffer *buffer = &launcher->launch.buffers[i];
    if (buffer->role != ROLE_SCRATCH) continue;
    size_t *end =
        buffer->init == INIT_KEPT_ZERO ? &launcher->zeros_bytes : &launcher->scratch_bytes;
    launcher->offsets[i] = *end;
    *end += ((size_t)buffer->bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
  }
}

static Kernel copy_interface(Arena *arena, const Kernel *kernel) {
  Kernel copy = {.name = str_copy(arena, kernel->name)};
  EACH (parameter, kernel->parameters) LIST_PUSH(arena, copy.parameters, *parameter);
  return copy;
}

const Launcher *launcher_make(Arena *arena, Host *host, const Routine *routine, Error *error) {
  Launcher *launcher = NEW(arena, Launcher);
  launcher->host = host;
  launcher->launch = routine->launch;
  place_scratch(launcher);

  uint32_t after[MAX_STAGES] = {0};
  const bool entered = host_enter(host);
  bool ok = true;
  for (int i = 0; ok && i < routine->launch.stage_count; i++) {
    const Stage *stage = &routine->launch.stages[i];
    after[i] = stage->after;
    launcher->kernels[i] = copy_interface(arena, routine_kernel(routine, stage));
    launcher->functions[i] = host_function(host, routine, stage, error);
    ok = launcher->functions[i];
  }
  host_leave(host, entered);
  launcher->lanes = lanes_assign(after, routine->launch.stage_count);
  return ok ? launcher : NULL;
}

static bool check_pointer(const char *name, uint64_t address, unsigned alignment, Error *error) {
  if (address && address % alignment == 0) return true;
  if (!address) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is missing", name);
    return HINT(error, "pass a pointer to device memory for it");
  }
  error_set(error, ERROR_BAD_INPUT, "`%s` is not aligned to %u bytes", name, alignment);
  return HINT(error, "copy it to an allocation of its own");
}

// A kernel was judged with each tensor in memory of its own. Tensors with gaps may interleave.
static bool check_apart(const Launch *launch, const uint64_t *addresses, int one, int other,
                        Error *error) {
  const Buffer *a = &launch->buffers[one];
  const Buffer *b = &launch->buffers[other];
  const bool overlap = addresses[one] < addresses[other] + (uint64_t)b->bytes &&
                       addresses[other] < addresses[one] + (uint64_t)a->bytes;
  const bool gaps = a->span > a->elements && b->span > b->elements;
  if (!overlap || !b->bytes || gaps || (!role_is_output(a->role) && !role_is_output(b->role)))
    return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` and `%s` overlap, and one is written", b->name, a->name);
  return HINT(error, "give the output memory of its own");
}

static bool place_tensors(const Launch *launch, void *const *tensors, uint64_t *addresses,
                          Error *error) {
  for (int i = 0; i < launch->buffer_count && launch->buffers[i].role != ROLE_SCRATCH; i++) {
    const Buffer *buffer = &launch->buffers[i];
    addresses[i] = (uintptr_t)tensors[i];
    if (!buffer->bytes) continue;
    if (!check_pointer(buffer->name, addresses[i], TENSOR_ALIGNMENT, error)) return false;
    for (int earlier = 0; earlier < i; earlier++) {
      if (!check_apart(launch, addresses, i, earlier, error)) return false;
    }
  }
  return true;
}

static bool prepare_scratch(const Launcher *launcher, uint64_t scratch, CUstream stream,
                            uint64_t *addresses, Error *error) {
  const Driver *driver = host_driver(launcher->host);
  uint64_t zeros = 0;
  if ((launcher->scratch_bytes && !check_pointer("scratch", scratch, SCRATCH_ALIGNMENT, error)) ||
      (launcher->zeros_bytes &&
       !host_zeros(launcher->host, stream, launcher->zeros_bytes, &zeros, error))) {
    return false;
  }
  for (int i = 0; i < launcher->launch.buffer_count; i++) {
    const Buffer *buffer = &launcher->launch.buffers[i];
    if (buffer->role != ROLE_SCRATCH) continue;
    addresses[i] = (buffer->init == INIT_KEPT_ZERO ? zeros : scratch) + launcher->offsets[i];
    if (buffer->init != INIT_ZERO || !buffer->bytes) continue;
    const CUresult result = driver->cuMemsetD8Async(addresses[i], 0, (size_t)buffer->bytes, stream);
    if (!driver_check(driver, result, "zero the scratch", error)) return false;
  }
  return true;
}

static bool record(const Driver *driver, CUevent event, CUstream stream, Error *error) {
  return driver_check(driver, driver->cuEventRecord(event, stream), "record an event", error);
}

static bool wait_for(const Driver *driver, const CUevent *events, uint32_t mask, CUstream stream,
                     Error *error) {
  for (; mask; mask &= mask - 1) {
    const CUresult result = driver->cuStreamWaitEvent(stream, events[__builtin_ctz(mask)], 0);
    if (!driver_check(driver, result, "wait for a stage", error)) return false;
  }
  return true;
}

static bool enqueue_stages(const Launcher *launcher, const uint64_t *addresses, CUstream stream,
                           Error *error) {
  const Driver *driver = host_driver(launcher->host);
  const Placement placement = {addresses, driver_encode_map, (void *)driver};
  const Lanes *lanes = &launcher->lanes;
  CUstream streams[MAX_STAGES] = {stream};
  CUevent events[MAX_STAGES + 1] = {0};
  const CUevent *start = &events[MAX_STAGES];
  bool ok = lanes->count < 2 ||
            host_lanes(launcher->host, stream, lanes->count - 1, streams + 1, events, error);
  ok = ok && (!lanes->forks || record(driver, *start, stream, error));
  for (int i = 0; ok && i < launcher->launch.stage_count; i++) {
    const Stage *stage = &launcher->launch.stages[i];
    CUstream lane = streams[lanes->of_stage[i]];
    PackedArguments packed;
    ok = wait_for(driver, start, lanes->forks >> i & 1, lane, error) &&
         wait_for(driver, events, lanes->waits[i], lane, error) &&
         arguments_pack(&launcher->launch, stage, &launcher->kernels[i], &placement, &packed,
                        error) &&
         driver_launch_stage(driver, launcher->functions[i], stage, stage->pdl && stage->after,
                             &packed, lane, error) &&
         (!(lanes->awaited >> i & 1) || record(driver, events[i], lane, error));
  }
  return ok && wait_for(driver, events, lanes->joins, stream, error);
}

bool launcher_enqueue(const Launcher *launcher, void *const *tensors, void *scratch,
                      CUstream stream, Error *error) {
  uint64_t addresses[MAX_BUFFERS];
  if (!place_tensors(&launcher->launch, tensors, addresses, error)) return false;
  const bool entered = host_enter(launcher->host);
  const bool ok = prepare_scratch(launcher, (uintptr_t)scratch, stream, addresses, error) &&
                  enqueue_stages(launcher, addresses, stream, error);
  host_leave(launcher->host, entered);
  return ok;
}
