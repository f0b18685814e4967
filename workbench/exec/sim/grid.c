// Setting up one stage: its parameters, the layout of its shared memory, and its constants.
#include "exec/sim/isa/tensor_map.h"
#include "exec/sim/memory/model.h"
#include "exec/sim/traffic.h"

enum {
  CACHE_LINE = 64,
  MAX_THREADS = 1024,
  // Variables lie this far apart, so that a step outside one shows and no alignment changes.
  SHARED_GAP = 1024,
  MAX_GAPS = 24,
  MAX_SHARED = 1 << 18,
  GRID_SYNC_BYTES = 8,
};

static const double MOST_HOST_BYTES = 2e9;

void *grid_allocate(Grid *grid, size_t count, size_t size) {
  char *start = arena_alloc(grid->arena, count * size + CACHE_LINE, 1);
  return start + (CACHE_LINE - (uintptr_t)start % CACHE_LINE) % CACHE_LINE;
}

static _Noreturn void refuse(Grid *grid, Verdict verdict, const char *why) {
  Executor *executor = grid->machine->executor;
  finding_fail(&executor->finding, executor->arena, verdict, "launch", "cannot simulate `%s`: %s",
               grid->kernel->name, why);
  machine_stop(grid->machine);
}

static uint64_t allocate_for_launch(Grid *grid, const char *name, size_t bytes, bool read_only) {
  const uint64_t address = space_allocate(grid->machine->space, name, bytes);
  if (!address) refuse(grid, VERDICT_UNSUPPORTED, "there is no memory left");
  grid->machine->own_memory[grid->machine->own_count++] = address;
  Region *region = space_region(grid->machine->space, address);
  region->visible = region->settled = true;
  region->read_only = read_only;
  return address;
}

static void pass_parameters(Grid *grid, const Assignment *assignment) {
  const Launch *launch = &assignment->routine->launch;
  NodeAddresses node;
  if (launch->ranks)
    assignment_locate(assignment, grid->stage->peer / ranks_in_node(launch), &node);
  const Placement placement = {assignment->addresses, tensor_map_encode, NULL,
                               launch->ranks ? &node : NULL};
  PackedArguments packed;
  Error error;
  if (!assignment->parameters &&
      !arguments_pack(launch, grid->stage, grid->kernel, &placement, &packed, &error))
    refuse(grid, VERDICT_INVALID, error.message);
  const PtxSlots slots = grid->function->parameters;
  if (slots.count != grid->kernel->parameters.count)
    refuse(grid, VERDICT_INVALID, "its PTX takes another number of parameters");
  grid->parameters = allocate_for_launch(grid, "parameters", grid->function->parameter_bytes, true);
  unsigned char *bytes = space_bytes(grid->machine->space, grid->parameters, 0);
  void *const *values = assignment->parameters ? assignment->parameters : packed.parameters;
  for (size_t i = 0; i < slots.count; i++) {
    memcpy(bytes + slots.items[i].offset, values[i],
           MIN_OF(slots.items[i].bytes, (size_t)grid->kernel->parameters.items[i].size));
  }
}

static void fill_symbols(Grid *grid, const Assignment *assignment) {
  SymbolCopies copies;
  Error error;
  const Launch *launch = &assignment->routine->launch;
  if (!arguments_symbols(launch, &launch->stages[task_of(grid)->number], grid->kernel, &copies,
                         &error))
    refuse(grid, VERDICT_INVALID, error.message);
  AddressSpace *space = grid->machine->space;
  const Ptx *ptx = grid->module->ptx;
  for (const SymbolCopy *copy = copies.items; copy < copies.items + copies.count; copy++) {
    for (size_t i = 0; i < ptx->variables.count; i++) {
      if (!str_equal(ptx->variables.items[i].name, copy->symbol)) continue;
      memcpy(space_bytes(space, grid->module->addresses[i], 0),
             space_bytes(space, assignment->addresses[copy->buffer], 0),
             MIN_OF((size_t)copy->bytes, ptx->variables.items[i].bytes));
    }
  }
}

static uint32_t place_shared(Grid *grid, const char *name, size_t bytes, size_t alignment) {
  size_t start = grid->shared_end;
  if (grid->variables.count && grid->variables.count <= MAX_GAPS) start += SHARED_GAP;
  start = (start + alignment - 1) / alignment * alignment;
  if (start + bytes > MAX_SHARED) refuse(grid, VERDICT_INVALID, "it has too much shared memory");
  grid->shared_end = (uint32_t)(start + bytes);
  LIST_PUSH(grid->arena, grid->variables,
            (SharedVariable){name, (uint32_t)start, grid->shared_end});
  return (uint32_t)start;
}

// Returns the offset of each variable that the kernel, or any device function, uses.
static uint32_t *lay_out_shared(Grid *grid) {
  const Ptx *ptx = grid->module->ptx;
  uint32_t *offsets = NEW_ARRAY(grid->arena, uint32_t, ptx->variables.count);
  EACH (relocation, ptx->relocations) {
    const Function *user = &ptx->functions.items[relocation->function];
    if (relocation->variable >= 0 && (user == grid->function || !user->is_kernel))
      offsets[relocation->variable] = 1;
  }
  grid->shared_start = ptx->specials_used >> SPECIAL_RESERVED_SMEM & 1 ? 0 : RESERVED_SHARED;
  grid->shared_end = RESERVED_SHARED;
  size_t dynamic_alignment = 0;
  for (size_t i = 0; i < ptx->variables.count; i++) {
    const Variable *variable = &ptx->variables.items[i];
    if (variable->space != SPACE_SHARED || !offsets[i]) continue;
    if (variable->external) {
      dynamic_alignment = MAX_OF(dynamic_alignment, variable->alignment);
    } else {
      const char *name = report_variable(grid->arena, variable->name);
      offsets[i] = place_shared(grid, str_format(grid->arena, "the shared `%s`", name),
                                variable->bytes, variable->alignment);
      // A widened load may reach into the padding, which stays out of bounds for any other use.
      const uint32_t widest = (uint32_t)MIN_OF(variable->alignment, 16);
      grid->shared_end = (grid->shared_end + widest - 1) / widest * widest;
    }
  }
  if (!dynamic_alignment && !grid->stage->smem_bytes) return offsets;
  const uint32_t dynamic = place_shared(grid, "the dynamic shared memory", grid->stage->smem_bytes,
                                        MAX_OF(dynamic_alignment, 16));
  for (size_t i = 0; i < ptx->variables.count; i++) {
    if (ptx->variables.items[i].external) offsets[i] = dynamic;
  }
  return offsets;
}

static void broadcast(Lanes *lanes, uint64_t value) {
  for (int lane = 0; lane < WARP_LANES; lane++) lanes->lane[lane] = value;
}

static Lanes *make_constants(Grid *grid, const uint32_t *shared_offsets, int rank) {
  const Ptx *ptx = grid->module->ptx;
  Lanes *constants = grid_allocate(grid, ptx->constants.count, sizeof(Lanes));
  for (size_t i = 0; i < ptx->constants.count; i++)
    broadcast(&constants[i], ptx->constants.items[i]);
  EACH (relocation, ptx->relocations) {
    const int variable = relocation->variable;
    uint64_t address = variable < 0 ? grid->parameters : grid->module->addresses[variable];
    if (variable >= 0 && ptx->variables.items[variable].space == SPACE_SHARED)
      address = ((uint64_t)rank << RANK_SHIFT) + shared_offsets[variable];
    broadcast(&constants[relocation->constant], address);
  }
  return constants;
}

static void measure(Grid *grid) {
  const Stage *stage = grid->stage;
  const int64_t threads = extent_volume(stage->block);
  const int64_t blocks = extent_volume(stage->cluster);
  bool divides = threads >= 1 && threads <= MAX_THREADS && blocks >= 1 && blocks <= MAX_CLUSTER;
  for (int i = 0; divides && i < 3; i++) divides = stage->grid[i] % stage->cluster[i] == 0;
  if (!divides) refuse(grid, VERDICT_INVALID, "its block or cluster has no valid shape");
  grid->block_warps = (int)(threads + WARP_LANES - 1) / WARP_LANES;
  grid->cluster_blocks = (int)blocks;
  grid->clusters =
      grid->machine->executor->excerpt.one_cluster ? 1 : extent_volume(stage->grid) / blocks;
  model_measure(grid);
  if (grid->module->ptx->code.count >> PC_BITS)
    refuse(grid, VERDICT_UNSUPPORTED, "it has too many instructions");

  const Target *target = grid->machine->executor->target;
  const Occupancy occupancy = target_occupancy(target, threads, grid->kernel->registers,
                                               grid->kernel->smem_bytes + stage->smem_bytes);
  grid->capacity = MAX_OF(1, target->sms * occupancy.blocks_per_sm / blocks);
  const double registers = grid->function->register_count + grid->module->ptx->function_registers;
  const double warp_bytes =
      registers * sizeof(Lanes) + 1.0 * grid->function->frame_bytes * WARP_LANES;
  if (warp_bytes * grid->block_warps * (double)blocks > MOST_HOST_BYTES)
    refuse(grid, VERDICT_UNSUPPORTED, "its registers and local memory are too large");
}

void grid_begin(Machine *machine, const Assignment *assignment, int index) {
  const Stage *stage = &machine->tasks.items[index].stage;
  Grid *grid = &machine->grids[index];
  *grid = (Grid){machine, stage, routine_kernel(assignment->routine, stage),
                 assignment->modules[stage->unit], .arena = arena_open()};
  const Ptx *ptx = grid->module->ptx;
  grid->function = ptx_find_kernel(ptx, grid->kernel->symbol);
  if (!grid->function) refuse(grid, VERDICT_UNSUPPORTED, "the PTX has no such kernel");
  measure(grid);
  sequence_open(grid);
  pass_parameters(grid, assignment);
  fill_symbols(grid, assignment);
  if (stage->cooperative)
    grid->workspace = allocate_for_launch(grid, "the grid's barrier", GRID_SYNC_BYTES, false);
  const uint32_t *shared_offsets = lay_out_shared(grid);
  for (int rank = 0; rank < grid->cluster_blocks; rank++)
    grid->constants[rank] = make_constants(grid, shared_offsets, rank);
  if (machine->executor->counts && !machine->executor->runs_op_kernels)
    grid->traffic = NEW_ARRAY(grid->arena, Traffic, ptx->code.count);
  if (machine->executor->hazards && !machine->executor->runs_op_kernels)
    grid->hazards = NEW_ARRAY(grid->arena, uint16_t, ptx->code.count);
}

void grid_end(Grid *grid) {
  if (!grid->arena) return;
  EACH (cluster, grid->made) cluster_free(*cluster);
  arena_close(grid->arena);
  // Enough stays to name its threads, whose accesses later stages may conflict with.
  *grid = (Grid){grid->machine,
                 grid->stage,
                 grid->kernel,
                 grid->module,
                 .block_warps = grid->block_warps,
                 .cluster_warps = grid->cluster_warps};
}
