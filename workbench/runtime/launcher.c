#include "runtime/launcher.h"

static void keep_one_slice(Launch *launch) {
  for (Buffer *buffer = launch->buffers; buffer < launch->buffers + launch->buffer_count; buffer++)
    buffer->bytes = (int64_t)ranks_slice_bytes(launch, buffer);
}

// No pointer is asked for a tensor that only `prepare` reads.
static void drop_replaced(Launch *launch) {
  const uint64_t replaced = launch_replaced_buffers(launch);
  for (int i = 0; i < launch->buffer_count; i++) {
    if (replaced >> i & 1 && launch->buffers[i].role == ROLE_IN) launch->buffers[i].bytes = 0;
  }
}

static void place_scratch(Launcher *launcher) {
  launcher->network_bytes = ranks_network_bytes(&launcher->pipeline.launch);
  for (int i = 0; i < launcher->pipeline.launch.buffer_count; i++) {
    const Buffer *buffer = &launcher->pipeline.launch.buffers[i];
    if (buffer->init == INIT_PREPARED)
      launcher->offsets[i] = scratch_reserve(&launcher->prepared_bytes, buffer->bytes);
    if (buffer->role != ROLE_SCRATCH || buffer->init > INIT_KEPT_ZERO) continue;
    size_t *end =
        buffer->init == INIT_KEPT_ZERO ? &launcher->zeros_bytes : &launcher->scratch_bytes;
    launcher->offsets[i] = scratch_reserve(end, buffer->bytes);
  }
}

static Kernel copy_interface(Arena *arena, const Kernel *kernel) {
  Kernel copy = {.name = str_copy(arena, kernel->name)};
  EACH (parameter, kernel->parameters) LIST_PUSH(arena, copy.parameters, *parameter);
  EACH (variable, kernel->variables) {
    LIST_PUSH(arena, copy.variables,
              (ConstantVariable){str_copy(arena, variable->name), str_copy(arena, variable->symbol),
                                 variable->bytes});
  }
  return copy;
}

const Launcher *launcher_make(Arena *arena, Host *host, const Routine *routine, bool chained,
                              Error *error) {
  Launcher *launcher = NEW(arena, Launcher);
  launcher->host = host;
  launcher->alignment = routine_alignment(routine);
  pipeline_set(&launcher->pipeline, &routine->launch);
  if (routine->launch.ranks) keep_one_slice(&launcher->pipeline.launch);
  if (chained) launch_follow(&launcher->pipeline.launch);
  drop_replaced(&launcher->pipeline.launch);
  place_scratch(launcher);

  const bool entered = host_enter(host);
  bool ok = !launcher->zeros_bytes || routine->launch.ranks || host_stock_zeros(host, error);
  for (int i = 0; ok && i < routine->launch.stage_count; i++) {
    const Stage *stage = &routine->launch.stages[i];
    launcher->pipeline.kernels[i] = copy_interface(arena, routine_kernel(routine, stage));
    launcher->pipeline.functions[i] = host_function(host, routine, stage, error);
    ok = launcher->pipeline.functions[i];
  }
  host_leave(host, entered);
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

static uint64_t bytes_of(const Buffer *buffer, int64_t elements) {
  return (uint64_t)elements * (uint64_t)dtype_traits(buffer->dtype)->bits / 8;
}

// From the start of one of its outermost slices to the end of that.
static uint64_t slice_bytes(const Buffer *buffer) {
  return bytes_of(buffer, buffer->span - (buffer->shape[0] - 1) * buffer->strides[0]);
}

// Whether two tensors whose spans overlap are sure to share an element, as far as their outermost
// slices tell. Those of one pitch are apart if one's lie in the other's gaps, as q, k and v do.
static bool are_entangled(const Buffer *a, uint64_t a_start, const Buffer *b, uint64_t b_start) {
  if (a_start > b_start) return are_entangled(b, b_start, a, a_start);
  if (a->span == a->elements || b->span == b->elements || a_start == b_start) return true;
  const uint64_t pitch = bytes_of(a, a->strides[0]);
  const bool have_whole_slices = slice_bytes(a) == bytes_of(a, a->elements / a->shape[0]) &&
                                 slice_bytes(b) == bytes_of(b, b->elements / b->shape[0]);
  if (!pitch || pitch != bytes_of(b, b->strides[0]) || !have_whole_slices) return false;
  const uint64_t offset = (b_start - a_start) % pitch;
  return offset < slice_bytes(a) || offset + slice_bytes(b) > pitch;
}

// A kernel was judged with each tensor in memory of its own.
static bool check_apart(const Launch *launch, const uint64_t *addresses, int one, int other,
                        Error *error) {
  const Buffer *a = &launch->buffers[one];
  const Buffer *b = &launch->buffers[other];
  const bool overlap = addresses[one] < addresses[other] + (uint64_t)b->bytes &&
                       addresses[other] < addresses[one] + (uint64_t)a->bytes;
  if (!overlap || !b->bytes || (!role_is_output(a->role) && !role_is_output(b->role)) ||
      !are_entangled(a, addresses[one], b, addresses[other]))
    return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` and `%s` overlap, and one is written", b->name, a->name);
  return HINT(error, "give the output memory of its own");
}

bool launcher_check_buffer(const Launcher *launcher, const Buffer *buffer, uint64_t address,
                           Error *error) {
  if (buffer->role != ROLE_SCRATCH)
    return check_pointer(buffer->name, address, buffer_alignment(buffer, launcher->alignment),
                         error);
  return check_pointer(buffer->init == INIT_KEPT_ZERO ? "zeros" : "scratch", address,
                       SCRATCH_ALIGNMENT, error);
}

static bool check_buffers(const Launcher *launcher, const uint64_t *addresses, Error *error) {
  const Launch *launch = &launcher->pipeline.launch;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (!buffer->bytes) continue;
    if (!launcher_check_buffer(launcher, buffer, addresses[i], error)) return false;
    for (int earlier = 0; buffer->role != ROLE_SCRATCH && earlier < i; earlier++) {
      if (!check_apart(launch, addresses, i, earlier, error)) return false;
    }
  }
  return true;
}

bool launcher_enqueue_at(const Launcher *launcher, const uint64_t *addresses,
                         const RankPlace *place, CUstream stream, Error *error) {
  if (!check_buffers(launcher, addresses, error)) return false;
  const Lanes *lanes = &launcher->pipeline.lanes;
  Host *host = launcher->host;
  Streams streams;
  streams.of_lane[0] = stream;
  const bool entered = host_enter(host);
  const bool ok =
      (lanes->count < 2 || host_streams(host, stream, lanes, &streams, error)) &&
      pipeline_enqueue(host_driver(host), &launcher->pipeline, addresses, place, &streams, error);
  host_leave(host, entered);
  return ok;
}

static bool find_zeros(const Launcher *launcher, CUstream stream, uint64_t *zeros, Error *error) {
  if (!launcher->zeros_bytes) return true;
  const bool entered = host_enter(launcher->host);
  const bool ok = host_zeros(launcher->host, stream, launcher->zeros_bytes, zeros, error);
  host_leave(launcher->host, entered);
  return ok;
}

uint64_t launcher_address(const Launcher *launcher, const kwb_peer *memory, int index) {
  const Buffer *buffer = &launcher->pipeline.launch.buffers[index];
  if (buffer->role != ROLE_SCRATCH) return memory->tensors ? (uintptr_t)memory->tensors[index] : 0;
  const void *region = buffer->init == INIT_KEPT_ZERO ? memory->zeros : memory->scratch;
  return region ? (uintptr_t)region + launcher->offsets[index] : 0;
}

bool launcher_enqueue(const Launcher *launcher, void *const *tensors, void *scratch,
                      const void *prepared, CUstream stream, Error *error) {
  const Launch *launch = &launcher->pipeline.launch;
  if (launch->ranks) {
    error_set(error, ERROR_BAD_INPUT, "the plan has ranks, and needs the addresses of its peers");
    return HINT(error, "launch each rank with kwb_kernel_launch_rank, from C");
  }
  uint64_t zeros = 0;
  if (!find_zeros(launcher, stream, &zeros, error)) return false;
  const kwb_peer memory = {tensors, scratch, (void *)(uintptr_t)zeros};
  uint64_t addresses[MAX_BUFFERS];
  for (int i = 0; i < launch->buffer_count; i++) {
    addresses[i] = launch->buffers[i].init == INIT_PREPARED
                       ? (uintptr_t)prepared + launcher->offsets[i]
                       : launcher_address(launcher, &memory, i);
  }
  return launcher_enqueue_at(launcher, addresses, NULL, stream, error);
}
