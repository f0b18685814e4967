#include "runtime/preparer.h"

#include <inttypes.h>
#include <stdlib.h>

bool preparer_make(Arena *arena, Host *host, const Build *build, Preparer *preparer, Error *error) {
  *preparer = (Preparer){0};
  const Launch *launch = &build->routine->launch;
  int64_t bytes = 0;
  for (int i = 0; i < launch->buffer_count; i++)
    bytes += launch->buffers[i].init == INIT_PREPARED ? launch->buffers[i].bytes : 0;
  if (!bytes) return true;

  SCRATCH(scratch);
  Routine *routine = arena_copy(scratch, build->routine, sizeof *routine);
  launch_preparation(launch, &routine->launch);
  const Digest digest = program_digest(build->form.program, &routine->launch);
  preparer->form = strtoull(str_format(scratch, "%.16s", digest.hex), NULL, 16) | 1;
  preparer->launcher = launcher_make(arena, host, routine, false, error);
  return preparer->launcher;
}

void preparer_describe(const Preparer *preparer, Json *info) {
  if (!preparer->launcher) return;
  const Launch *launch = &preparer->launcher->pipeline.launch;
  Json *prepared = json_set_object(info, "prepared");
  json_set_format(prepared, "form", "%016" PRIx64, preparer->form);
  Json *from = json_set_array(prepared, "from");
  for (const Buffer *b = launch->buffers; b < launch->buffers + launch->buffer_count; b++) {
    if (b->present && b->role == ROLE_IN) json_push(from, json_string(json_arena(info), b->name));
  }
}

static bool check_memory(const kwb_prepared *prepared, Error *error) {
  if (prepared && prepared->memory && (uintptr_t)prepared->memory % SCRATCH_ALIGNMENT == 0)
    return true;
  error_set(error, ERROR_BAD_INPUT,
            "the memory for the prepared weights is missing, or not aligned to %d bytes",
            SCRATCH_ALIGNMENT);
  return HINT(error, "allocate kwb_kernel_prepared_bytes of device memory for it");
}

// In a graph it would run again with every launch of that graph.
static bool check_not_capturing(const Driver *driver, CUstream stream, Error *error) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result =
      driver->cuStreamGetCaptureInfo_v2(stream, &status, NULL, NULL, NULL, NULL);
  if (!driver_check(driver, result, "use the stream", error)) return false;
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return true;
  error_set(error, ERROR_BAD_INPUT, "weights cannot be prepared while the stream captures a graph");
  return HINT(error, "prepare them before the capture");
}

// A dependent launch reads what was prepared at once, so that must be complete by then.
bool preparer_run(const Preparer *preparer, void *const *tensors, kwb_prepared *prepared,
                  CUstream stream, Error *error) {
  if (!preparer->launcher) return true;
  Host *host = preparer->launcher->host;
  const Driver *driver = host_driver(host);
  const bool entered = host_enter(host);
  bool ok = check_memory(prepared, error) && check_not_capturing(driver, stream, error);
  if (ok) {
    ok = launcher_enqueue(preparer->launcher, tensors, prepared->memory, NULL, stream, error) &&
         driver_check(driver, driver->cuStreamSynchronize(stream), "prepare the weights", error);
    prepared->form = ok ? preparer->form : 0;
  }
  host_leave(host, entered);
  return ok;
}

bool preparer_check(const Preparer *preparer, const kwb_prepared *prepared, Error *error) {
  if (!preparer->launcher) return true;
  if (prepared && prepared->form == preparer->form) return check_memory(prepared, error);
  error_set(error, ERROR_BAD_INPUT,
            prepared && prepared->form ? "the weights were prepared for another shape or plan"
                                       : "this plan needs its weights prepared");
  return HINT(
      error,
      "call kwb_kernel_prepare with this kernel, and launch with kwb_kernel_launch_prepared");
}
