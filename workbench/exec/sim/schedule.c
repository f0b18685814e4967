// Deciding what runs. One cluster at a time is fastest, so others start beside it only when it
// seems to wait for them, and only as many as the GPU would hold.

#include "base/clock.h"
#include "exec/sim/host.h"
#include "exec/sim/isa/copy.h"
#include "exec/sim/memory/model.h"
#include "exec/sim/memory/peers.h"
#include "exec/sim/network/wire.h"
#include "exec/sim/traffic.h"

enum {
  ROUNDS_BETWEEN_STARTS = 256,  // even if nothing seems to wait
  // Polling is a deadlock once nothing has changed for so many rounds and so many instructions.
  IDLE_ROUNDS = 256,
  IDLE_STEPS = 1 << 21,
  STEPS_WITHOUT_OUTPUT = 1 << 27,
  STEPS_BETWEEN_CLOCKS = 1 << 16,
};

typedef struct {
  Machine machine;
  const Assignment *assignment;
  uint64_t rounds, idle_rounds, idle_since;
  uint64_t quiet_rounds, seen_output;  // how many have passed since this output
  double deadline;
  uint64_t clock_read_at;
} Schedule;

typedef bool (*WarpVisitor)(Warp *warp);

static int turn_of(Turns turns, int index, int count) {
  return (int)((turns.first + (int64_t)index * turns.step) % count);
}

static bool visit_cluster(Cluster *cluster, WarpVisitor visit) {
  const Grid *grid = cluster->grid;
  const Turns blocks = sequence_turns(grid->machine, grid->cluster_blocks);
  const Turns turns = sequence_turns(grid->machine, grid->block_warps);
  bool any = false;
  for (int i = 0; cluster->live_blocks && i < grid->cluster_blocks; i++) {
    Warp *warps = cluster->blocks[turn_of(blocks, i, grid->cluster_blocks)].warps;
    for (int visited = 0, at = turns.first; visited < grid->block_warps; visited++) {
      any |= warps[at].live && visit(&warps[at]);
      at += turns.step - (at + turns.step < grid->block_warps ? 0 : grid->block_warps);
    }
  }
  return any;
}

static bool visit_warps(Machine *machine, WarpVisitor visit) {
  const Turns turns = sequence_turns(machine, machine->grid_count);
  bool any = false;
  for (int i = 0; i < machine->grid_count; i++) {
    const Grid *grid = &machine->grids[turn_of(turns, i, machine->grid_count)];
    EACH (cluster, grid->made) any |= (*cluster)->live_blocks && visit_cluster(*cluster, visit);
  }
  return any;
}

static bool time_out(Warp *warp) {
  if (!warp->waiting[WAIT_MBARRIER]) return false;
  warp->timed_out = true;
  warp_wake(warp, WAIT_MBARRIER, ALL_LANES, false);
  return true;
}

static void end_stage(Schedule *schedule, int stage) {
  Machine *machine = &schedule->machine;
  Grid *grid = &machine->grids[stage];
  late_writes_land(grid);
  if (grid->traffic && !task_of(grid)->round && !grid->stage->peer)
    traffic_write(grid, machine->executor->counts);
  grid_end(grid);
  task_end(&machine->tasks, &machine->tasks.items[stage]);
}

// The first round's is zeroed for all ranks at once.
static void zero_scratch_for_round(const Schedule *schedule, const Task *task) {
  const Launch *launch = schedule->machine.launch;
  for (int i = 0; task->round && !task->number && i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (!buffer->present || buffer->init != INIT_ZERO) continue;
    unsigned char *data =
        space_bytes(schedule->machine.space, schedule->assignment->addresses[i], 0);
    memset(data + task->stage.peer * buffer->slice_bytes, 0, (size_t)buffer->slice_bytes);
  }
}

// Ends the stages that are done, and opens those whose turn has come. False when all have ended.
static bool advance_stages(Schedule *schedule) {
  Machine *machine = &schedule->machine;
  bool any = false;
  for (int i = 0; i < machine->grid_count; i++) {
    Task *task = &machine->tasks.items[i];
    if (task->ended || !task_is_ready(&machine->tasks, task)) continue;
    if (!task->opened) {
      zero_scratch_for_round(schedule, task);
      grid_begin(machine, schedule->assignment, i);
    }
    task->opened = true;
    if (machine->grids[i].finished == machine->grids[i].clusters) end_stage(schedule, i);
    any |= !task->ended;
  }
  return any;
}

// Each open stage gets a cluster if it has none, or with `more`, twice as many as it has.
static bool start_clusters(Machine *machine, bool more) {
  bool any = false;
  for (Grid *grid = machine->grids; grid < machine->grids + machine->grid_count; grid++) {
    const int64_t running = grid->started - grid->finished;
    const int64_t wanted = MIN_OF(more ? MAX_OF(2 * running, 1) : 1, grid->capacity);
    while (grid->started < grid->clusters && grid->started - grid->finished < wanted) {
      cluster_start(grid);
      any = true;
    }
  }
  return any;
}

static void tell_progress(const Grid *grid, const Watch *watch) {
  watch_progress(watch, grid->kernel->name, (size_t)(grid->finished * grid->cluster_blocks),
                 (size_t)(grid->clusters * grid->cluster_blocks));
}

static void check_patience(Schedule *schedule) {
  Machine *machine = &schedule->machine;
  Executor *executor = machine->executor;
  if (executor->excerpt.most_steps && machine->steps > executor->excerpt.most_steps)
    excerpt_give_up(machine);
  if (machine->steps - machine->last_output > STEPS_WITHOUT_OUTPUT) {
    report_endless_loop(machine, str_format(executor->arena,
                                            "%d million instructions ran with no write to global "
                                            "memory",
                                            STEPS_WITHOUT_OUTPUT / 1000000));
  }
  if (machine->steps - schedule->clock_read_at < STEPS_BETWEEN_CLOCKS) return;
  schedule->clock_read_at = machine->steps;
  if (executor->host) tell_progress(&machine->grids[0], executor->host->watch);
  if (!executor->patience_s || executor->runs_op_kernels || clock_seconds() < schedule->deadline)
    return;
  report_endless_loop(machine, str_format(executor->arena,
                                          "it has run for %.3g s; if it is only slow to simulate, "
                                          "raise --timeout",
                                          executor->patience_s));
}

static bool note_reliance_on_order(Warp *warp) {
  const Grid *grid = grid_of(warp);
  const Poll *poll = &warp->poll;
  if (!grid->sequence.started || !poll->in || poll->address >> WINDOW_BITS == SHARED_WINDOW)
    return false;
  warp_note_hazard(warp, poll->in, poll->lane, HAZARD_BLOCK_ORDER,
                   "waits for a block that has room to start only if blocks start in ascending "
                   "order, which no GPU promises; number the blocks by an atomic counter");
  return true;
}

// GPUs do start blocks in ascending order. So a launch is stuck only if that would not help.
static void resolve_deadlock(Schedule *schedule) {
  Machine *machine = &schedule->machine;
  bool helped = false;
  for (int i = 0; i < machine->grid_count; i++) helped |= sequence_ascend(&machine->grids[i]);
  if (!helped || !visit_warps(machine, note_reliance_on_order)) report_deadlock(machine);
  schedule->idle_rounds = 0;
}

// Lets the network have its turn, and returns whether it may yet end a wait. A real one may deliver
// at any time, and ends the waits itself when its deadline has passed.
static bool serve_network(Schedule *schedule) {
  enum { QUIET_ROUNDS = 2 };
  static const double PAUSE_S = 2e-4;
  Machine *machine = &schedule->machine;
  schedule->quiet_rounds =
      machine->last_output == schedule->seen_output ? schedule->quiet_rounds + 1 : 0;
  schedule->seen_output = machine->last_output;
  const bool stuck = machine->polled_global && schedule->quiet_rounds >= QUIET_ROUNDS;
  if (machine->wire) return wire_advance(machine->wire, stuck);
  if (!stuck) return false;
  clock_sleep(PAUSE_S);
  schedule->clock_read_at = machine->steps - STEPS_BETWEEN_CLOCKS;
  return true;
}

// Nothing changed in the last round, so whatever may yet happen by itself now does.
static void relieve(Schedule *schedule, bool ran) {
  Machine *machine = &schedule->machine;
  if (!schedule->idle_rounds++) schedule->idle_since = machine->steps;
  if (schedule->idle_rounds > 2) {
    bool helped = start_clusters(machine, true);
    for (int i = 0; !helped && i < machine->grid_count; i++)
      helped = late_writes_land(&machine->grids[i]);
    if (helped) {
      schedule->idle_rounds = 0;
      return;
    }
  }
  if (schedule->idle_rounds > IDLE_ROUNDS && machine->steps - schedule->idle_since > IDLE_STEPS)
    resolve_deadlock(schedule);
  if (!visit_warps(machine, time_out) && !ran && schedule->idle_rounds > 2)
    report_deadlock(machine);
}

static void run_rounds(Schedule *schedule) {
  Machine *machine = &schedule->machine;
  while (advance_stages(schedule)) {
    if (start_clusters(machine,
                       machine->polled_global || schedule->rounds == ROUNDS_BETWEEN_STARTS))
      schedule->rounds = 0;
    schedule->rounds++;
    const uint64_t changes = machine->changes;
    machine->polled_global = false;
    const bool ran = visit_warps(machine, warp_run);
    if (machine->launch->nodes) machine->changes += serve_network(schedule);
    if (machine->changes == changes) {
      relieve(schedule, ran);
    } else {
      schedule->idle_rounds = 0;
    }
    check_patience(schedule);
  }
  peers_check_rank_ends(machine);
  if (machine->wire) wire_finish(machine->wire);
}

static void show_memory(AddressSpace *space, const Assignment *assignment, bool from_host) {
  const Launch *launch = &assignment->routine->launch;
  EACH (region, space->regions) region->visible = from_host;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    Region *region = buffer->present ? space_region(space, assignment->addresses[i]) : NULL;
    if (!region) continue;
    region->visible = true;
    region->settled = buffer->constant || buffer->settled;
    region->is_input =
        buffer->role == ROLE_IN || buffer->init == INIT_RING || buffer->init == INIT_PREPARED;
    region->init = buffer->init;
    region->window_bytes = (uint64_t)buffer->window_bytes;
    region->belongs_to_ranks = launch->ranks > 1 && buffer->slice_bytes &&
                               buffer->role != ROLE_SCRATCH && !buffer->constant;
    region->slice_bytes = (uint64_t)buffer->slice_bytes;
    if (buffer->role == ROLE_SCRATCH && buffer->init == INIT_ZERO && !region->pager)
      memset(region->data, 0, region->bytes);
  }
  for (int peer = 0; assignment->part && peer < ranks_in_node(launch); peer++) {
    Region *network = space_region(space, assignment->part->networks[peer]);
    network->visible = network->is_input = true;
  }
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    const Module *module = assignment->modules[unit];
    for (size_t i = 0; module && i < module->ptx->variables.count; i++) {
      Region *region = space_region(space, module->addresses[i]);
      if (region) region->visible = region->settled = true;
    }
  }
}

// The rounds of one node's part are launched one by one.
static void open_machine(Arena *arena, Machine *machine, const Assignment *assignment) {
  const int rounds =
      assignment->part ? 1 : launch_rounds(machine->launch, machine->executor->order);
  tasks_list(arena, assignment, rounds, &machine->tasks);
  machine->grid_count = machine->tasks.count;
  machine->grids = NEW_ARRAY(arena, Grid, (size_t)machine->grid_count);
  machine->own_memory = NEW_ARRAY(arena, uint64_t, 2 * (size_t)machine->grid_count);
  model_open(&machine->model, machine->launch, machine->grid_count);
  machine->wire = wire_open(machine, assignment);
}

static void run_until_failure(Schedule *schedule) {
  if (!setjmp(schedule->machine.failure)) run_rounds(schedule);
}

void machine_run(Executor *executor, AddressSpace *space, const Assignment *assignment,
                 unsigned char poison) {
  SCRATCH(arena);
  Schedule schedule = {
      .machine = {executor, space, .launch = &assignment->routine->launch, .poison = poison,
                  .random = executor->order},
      .assignment = assignment,
      .deadline = clock_seconds() + executor->patience_s,
  };
  show_memory(space, assignment, executor->host);
  open_machine(arena, &schedule.machine, assignment);
  run_until_failure(&schedule);
  model_close(&schedule.machine.model);
  if (executor->host) executor->host->printed |= schedule.machine.printed_bytes > 0;
  for (int i = 0; i < schedule.machine.grid_count; i++) grid_end(&schedule.machine.grids[i]);
  for (int i = 0; i < schedule.machine.own_count; i++)
    space_release(space, schedule.machine.own_memory[i]);
}
