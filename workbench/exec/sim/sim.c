// The simulator as an executor: its memory, its modules and its queue.
#include "exec/sim/sim.h"

#include "exec/sim/coverage.h"
#include "exec/sim/host.h"
#include "exec/sim/machine.h"

enum { CACHE_BUDGET_BYTES = 256 << 20 };

struct Work {
  Arena *arena;
  Assignment assignment;
};

typedef struct {
  Executor executor;
  AddressSpace space;
  Work
      *queued;  // it runs when its effects are first needed, by when the watchdog knows whose it is
  unsigned launches;
} Sim;

// Runs what is queued.
static Sim *settle(Executor *executor) {
  Sim *sim = (Sim *)executor;
  const Work *work = sim->queued;
  sim->queued = NULL;
  if (!work || !finding_passed(&executor->finding)) return sim;
  // NaN hides from fmaxf, and a large number from a factor of 0, so they take turns.
  const uint64_t turn = executor->host ? sim->launches++ : executor->order;
  const unsigned char poison = !executor->runs_op_kernels && turn % 2 ? 0x7B : 0xFF;
  machine_run(executor, &sim->space, &work->assignment, executor->clears_shared ? 0 : poison);
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    Module *module = work->assignment.modules[unit];
    if (!module) continue;
    module->has_run = true;
    module->is_contender = !executor->runs_op_kernels;
  }
  return sim;
}

AddressSpace *sim_space(Executor *executor) {
  return &settle(executor)->space;
}

static Json *describe(Executor *executor, Arena *arena) {
  (void)executor;
  Json *json = json_object(arena);
  json_set_string(json, "device", "sim");
  json_set_string(json, "name", "sim");
  capabilities_write((Capabilities){0}, json);
  return json;
}

static bool allocate(Executor *executor, const char *name, size_t bytes, Edge edge,
                     Memory *memory) {
  (void)edge;  // both ends are exact
  Sim *sim = settle(executor);
  const uint64_t address = space_allocate(&sim->space, name, bytes);
  if (address) *memory = (Memory){.address = address, .bytes = bytes, .handle = sim};
  return address;
}

static bool allocate_hosted(Executor *executor, const char *name, size_t bytes, Memory *memory) {
  return sim_share(executor, name, NULL, bytes, memory);
}

static bool allocate_sparse(Executor *executor, const char *name, size_t bytes, Pager *pager,
                            Memory *memory) {
  Sim *sim = settle(executor);
  const uint64_t address = space_allocate_sparse(&sim->space, name, bytes, pager);
  if (address) *memory = (Memory){.address = address, .bytes = bytes, .handle = sim};
  return address;
}

static void release(Executor *executor, Memory *memory) {
  if (memory->handle) space_release(&settle(executor)->space, memory->address);
  *memory = (Memory){0};
}

static void *host_pointer(Executor *executor, uint64_t address) {
  return space_bytes(&settle(executor)->space, address, 0);
}

static unsigned char *bytes_at(Executor *executor, uint64_t address, size_t bytes) {
  unsigned char *data = space_bytes(&settle(executor)->space, address, bytes);
  if (bytes && !data) {
    finding_fail(&executor->finding, executor->arena, VERDICT_FAULT, "device_error",
                 "the host named memory that the simulator does not have");
  }
  return bytes ? data : NULL;
}

static void write_memory(Executor *executor, uint64_t address, const void *data, size_t bytes) {
  unsigned char *to = bytes_at(executor, address, bytes);
  if (to) memcpy(to, data, bytes);
}

static void read_memory(Executor *executor, void *data, uint64_t address, size_t bytes) {
  const unsigned char *from = bytes_at(executor, address, bytes);
  if (from) memcpy(data, from, bytes);
}

static void fill(Executor *executor, uint64_t address, unsigned char byte, size_t bytes) {
  unsigned char *to = bytes_at(executor, address, bytes);
  if (to) memset(to, byte, bytes);
}

static void copy(Executor *executor, uint64_t to, uint64_t from, size_t bytes) {
  const unsigned char *data = bytes_at(executor, from, bytes);
  if (data) write_memory(executor, to, data, bytes);
}

static void unload(Executor *executor, Module *module) {
  if (!module) return;
  Sim *sim = settle(executor);
  if (module->is_contender && executor->lines)
    coverage_write(module->ptx, module->ran, executor->lines);
  for (size_t i = 0; module->ptx && i < module->ptx->variables.count; i++)
    space_release(&sim->space, module->addresses[i]);
  arena_close(module->arena);
}

static bool place_variables(AddressSpace *space, Module *module, Error *error) {
  const Ptx *ptx = module->ptx;
  module->addresses = NEW_ARRAY(module->arena, uint64_t, ptx->variables.count);
  for (size_t i = 0; i < ptx->variables.count; i++) {
    const Variable *variable = &ptx->variables.items[i];
    if (variable->space == SPACE_SHARED) continue;
    const char *name = report_variable(module->arena, variable->name);
    module->addresses[i] = variable->managed ? space_share(space, name, NULL, variable->bytes)
                                             : space_allocate(space, name, variable->bytes);
    Region *region = space_region(space, module->addresses[i]);
    if (!region) return FAIL(error, ERROR_MISSING, "there is no room for `%s`", name);
    region->read_only = variable->space == SPACE_CONST;
    memcpy(region->data, variable->initial.data, variable->initial.length);
    EACH (pointer, variable->pointers) {
      uint64_t address;
      memcpy(&address, region->data + pointer->offset, sizeof address);
      address += module->addresses[pointer->variable];
      memcpy(region->data + pointer->offset, &address, sizeof address);
    }
  }
  return true;
}

// A program's sources lie anywhere, where a plan's all lie in its workspace.
static void name_files_for_host(const Ptx *ptx, const Host *host) {
  EACH (file, ptx->files) file->path = host_file_name(host, file->written);
}

static Module *load(Executor *executor, const Image *image) {
  Sim *sim = settle(executor);
  Arena *arena = arena_open();
  Module *module = NEW(arena, Module);
  module->arena = arena;
  Error error;
  error_set(&error, ERROR_MISSING, "it comes without PTX");
  if (image->ptx.size) module->ptx = ptx_read(arena, image->ptx.data, image->ptx.size, &error);
  if (module->ptx) module->ran = NEW_ARRAY(arena, bool, module->ptx->code.count);
  if (module->ptx && executor->host) name_files_for_host(module->ptx, executor->host);
  if (module->ptx && place_variables(&sim->space, module, &error)) return module;
  finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "load",
               "the simulator cannot load the kernel: %s", error.message);
  unload(executor, module);
  return NULL;
}

static Digest digest_globals(Executor *executor, Module *module) {
  const Sim *sim = settle(executor);
  Hash hash = hash_open();
  for (size_t i = 0; i < module->ptx->variables.count; i++) {
    const Region *region = space_region(&sim->space, module->addresses[i]);
    if (region && !region->read_only) hash_add(&hash, region->data, region->bytes);
  }
  return hash_finish(&hash);
}

static Work *prepare(Executor *executor, const Assignment *assignment) {
  (void)executor;
  Arena *arena = arena_open();
  return arena_copy(arena, &(Work){arena, *assignment}, sizeof(Work));
}

static void discard(Executor *executor, Work *work) {
  settle(executor);
  if (work) arena_close(work->arena);
}

static void enqueue(Executor *executor, Work *work, bool timed) {
  (void)timed;
  settle(executor)->queued = work;
}

static void finish(Executor *executor, Span *spans) {
  (void)spans;
  settle(executor);
}

static void close_sim(Executor *executor) {
  Sim *sim = (Sim *)executor;
  space_close(&sim->space);
  arena_close(sim->space.arena);
}

static const ExecutorOps OPS = {
    .close = close_sim,
    .describe = describe,
    .allocate = allocate,
    .allocate_hosted = allocate_hosted,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .fill = fill,
    .copy = copy,
    .load = load,
    .unload = unload,
    .digest_globals = digest_globals,
    .prepare = prepare,
    .discard = discard,
    .enqueue = enqueue,
    .finish = finish,
    .host_pointer = host_pointer,
    .allocate_sparse = allocate_sparse,
};

Executor *sim_open(void) {
  Arena *arena = arena_open();
  Sim *sim = NEW(arena, Sim);
  sim->executor = (Executor){&OPS, .cache_budget_bytes = CACHE_BUDGET_BYTES};
  sim->space.arena = arena;
  return &sim->executor;
}
