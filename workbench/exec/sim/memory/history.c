#include "exec/sim/memory/history.h"

#include "exec/sim/memory/flags.h"
#include "exec/sim/memory/peers.h"
#include "exec/sim/memory/races.h"
#include "exec/sim/network/puts.h"

enum {
  GRANULE_BITS = 4,
  GRANULE_BYTES = 1 << GRANULE_BITS,
  PAGE_BYTES = 4096,
  // Beyond this, global memory that nothing has touched yet is not watched.
  MOST_HISTORY_BYTES = 1 << 30,
};

#define INLINED static inline __attribute__((always_inline))

Accessor accessor_async(Warp *warp, const Instruction *in, int lane, int agent, uint32_t time) {
  const Stamp stamp = {
      .time = time,
      .who = warp->block->cluster->serial << AGENT_BITS | (uint32_t)agent,
      .pc = pc_of(warp, in),
      .lane = lane < 0 ? WHOLE_WARP : (uint32_t)lane,
      .scope = scope_of(in),
  };
  return (Accessor){warp, in, warp->order.clock, stamp, .lane = lane};
}

Accessor accessor_thread(Warp *warp, const Instruction *in, int lane) {
  WarpOrder *order = &warp->order;
  const bool polls_again = in == order->last_access && in->flags & FLAG_STRONG;
  if (!polls_again) order->accessed_at = order->time;
  order->last_access = in;
  return accessor_async(warp, in, lane, order->number, MIN_OF(order->accessed_at, order->time));
}

// An accessor at work, with what makes the commonest checks quick.
typedef struct {
  const Accessor *accessor;
  Stamp own;
  const uint32_t *times;
  uint32_t first_who;  // of its cluster
  bool exacting;       // more than order may be asked of an earlier access
  Block *block;        // whose shared memory it touches; NULL for global memory
  const Region *region;
  Stamp passed;  // the last that needed a closer look
  uint64_t page_number;
  Granule *page;
} Pass;

INLINED Pass pass_open(const Accessor *accessor) {
  const Warp *warp = accessor->warp;
  const Cluster *cluster = warp->block->cluster;
  return (Pass){
      .accessor = accessor,
      .own = accessor->stamp,
      .times = accessor->clock->times,
      .first_who = cluster->serial << AGENT_BITS,
      .exacting = accessor->async_proxy || model_of(warp)->has_ranks ||
                  accessor->in->flags & FLAG_NONCOHERENT ||
                  model_of(warp)->origins.items[cluster->serial].has_lapses,
  };
}

static void look_closely(Pass *pass, const Stamp *other, bool other_wrote, bool writes,
                         uint64_t at) {
  Accessor accessor = *pass->accessor;
  accessor.stamp = pass->own;
  if (pass->own.lane < WARP_LANES) accessor.lane = pass->own.lane;
  races_judge(&(Conflict){&accessor, writes, *other, other_wrote, pass->block, at});
  pass->passed = *other;
}

INLINED void check(Pass *pass, const Stamp *other, bool other_wrote, bool writes, uint64_t at) {
  if (!other->time) return;
  const uint32_t agent = other->who - pass->first_who;
  if (!pass->exacting && agent < MAX_AGENTS && other->time <= pass->times[agent]) return;
  if (memcmp(other, &pass->passed, sizeof *other) != 0)
    look_closely(pass, other, other_wrote, writes, at);
}

// A block's history serves each block that runs in its place, and ends with the grid.
static void *allocate(const Pass *pass, size_t count, size_t size) {
  const Warp *warp = pass->accessor->warp;
  if (pass->block) return arena_alloc(grid_of(warp)->arena, count, size);
  model_of(warp)->history_bytes += count * size;
  return arena_alloc(model_of(warp)->arena, count, size);
}

static void split(const Pass *pass, Granule *granule, int splits) {
  const Granule old = *granule;
  const size_t cells = (size_t)1 << splits;
  const int finer = splits - old.splits;
  granule->splits = (uint8_t)splits;
  if (old.writes) {
    granule->writes = allocate(pass, cells, sizeof(Stamp));
    for (size_t i = 0; i < cells; i++) granule->writes[i] = old.writes[i >> finer];
  }
  if (old.later) {
    granule->later = allocate(pass, cells, sizeof(Later));
    for (size_t i = 0; i < cells; i++) granule->later[i] = old.later[i >> finer];
  }
}

// Of the readers, one of another cluster is the likeliest to be in a race, and is kept longest.
INLINED void note_read(Later *later, const Stamp *own) {
  Stamp *newest = &later->reads[0];
  if (newest->who == own->who && newest->time == own->time && newest->scope == own->scope) {
    if (newest->lane != own->lane) newest->lane = SEVERAL_LANES;
    return;
  }
  const bool newest_is_near = (newest->who ^ own->who) < MAX_AGENTS;
  const bool older_is_far = later->reads[1].time && (later->reads[1].who ^ own->who) >= MAX_AGENTS;
  if (newest->who != own->who && !(newest_is_near && older_is_far)) later->reads[1] = *newest;
  *newest = *own;
}

INLINED void read_cell(Pass *pass, Granule *granule, uint32_t cell, uint64_t at) {
  Later *later = &granule->later[cell];
  if (granule->writes) check(pass, &granule->writes[cell], true, false, at);
  if (later->update.time) {
    check(pass, &later->update, true, false, at);
    // What comes after this read comes after the write that it saw.
    if (pass->own.scope) later->update.time = 0;
  }
  note_read(later, &pass->own);
}

INLINED void write_cell(Pass *pass, Granule *granule, uint32_t cell, uint64_t at) {
  Later *later = granule->later ? &granule->later[cell] : NULL;
  if (granule->writes) check(pass, &granule->writes[cell], true, true, at);
  if (later) {
    check(pass, &later->update, true, true, at);
    check(pass, &later->reads[0], false, true, at);
    check(pass, &later->reads[1], false, true, at);
  }
  if (later && pass->own.scope) {
    later->update = pass->own;
  } else if (granule->writes) {
    granule->writes[cell] = pass->own;
    if (later) memset(later, 0, sizeof *later);
  }
}

// Whoever has seen either of two equal writes may read the value, so neither stamp can stand for
// both.
static void rewrite_cell(const Pass *pass, Granule *granule, uint32_t cell) {
  Stamp *write = granule->writes ? &granule->writes[cell] : NULL;
  Stamp *update = granule->later ? &granule->later[cell].update : NULL;
  Accessor accessor = *pass->accessor;
  accessor.stamp = pass->own;
  if (write && write->time && !races_is_ordered(&accessor, write)) write->time = 0;
  if (update && update->time && !races_is_ordered(&accessor, update)) update->time = 0;
}

// Each round has the same inputs, where a real next launch would write other values than those that
// an earlier one may still be reading.
static void check_earlier_rounds(Pass *pass, const Granule *granule, uint32_t cell, uint64_t at) {
  const Warp *warp = pass->accessor->warp;
  const int round = task_of(grid_of(warp))->round;
  if (!round || pass->block || pass->region->init != INIT_POISON || !granule->later) return;
  const Later *later = &granule->later[cell];
  for (const Stamp *read = later->reads; read < later->reads + COUNT_OF(later->reads); read++) {
    if (read->time && task_of(author_of(warp->machine, *read).grid)->round < round)
      check(pass, read, false, true, at);
  }
}

// The bytes lie within one granule.
INLINED void touch_granule(Pass *pass, Granule *granule, uint64_t at, uint32_t bytes, Touch touch) {
  const uint32_t start = at % GRANULE_BYTES;
  const int splits = GRANULE_BITS - __builtin_ctz(start | bytes | GRANULE_BYTES);
  if (splits > granule->splits) split(pass, granule, splits);
  if (touch == TOUCH_READ || (touch == TOUCH_WRITE && pass->own.scope)) {
    if (!granule->later) granule->later = allocate(pass, 1u << granule->splits, sizeof(Later));
  } else if (touch == TOUCH_WRITE && !granule->writes) {
    granule->writes = allocate(pass, 1u << granule->splits, sizeof(Stamp));
  }
  const int shift = GRANULE_BITS - granule->splits;
  for (uint32_t cell = start >> shift; cell < (start + bytes) >> shift; cell++) {
    const uint64_t place = at - start + (cell << shift);
    if (touch == TOUCH_READ) read_cell(pass, granule, cell, place);
    if (touch == TOUCH_WRITE) write_cell(pass, granule, cell, place);
    if (touch != TOUCH_UNCHANGED) continue;
    check_earlier_rounds(pass, granule, cell, place);
    rewrite_cell(pass, granule, cell);
  }
}

// Right kernels load unwritten bytes and throw them away, so that is only noted.
static void meet_unwritten(const Pass *pass, Granule *granule, uint32_t at, uint32_t bytes,
                           uint16_t touched, bool writes) {
  const Accessor *accessor = pass->accessor;
  const Warp *warp = accessor->warp;
  const int lane = pass->own.lane < WARP_LANES ? pass->own.lane : accessor->lane;
  if (granule->gap & touched) access_fail_shared(warp, accessor->in, lane, at, bytes, writes);
  if (writes) {
    granule->written |= touched;
  } else if (warp_suspects_nothing(warp)) {
    warp_suspect(warp, accessor->in, lane, "uninitialized_shared",
                 str_format(report_arena(warp), "reads %s, which nothing has written",
                            report_shared(warp, at)));
  }
}

INLINED uint32_t bytes_in_granule(uint64_t at, uint64_t end) {
  return (uint32_t)MIN_OF(end - at, GRANULE_BYTES - at % GRANULE_BYTES);
}

INLINED void touch_shared(Pass *pass, Block *block, uint32_t at, uint32_t bytes, Touch touch) {
  if (block != pass->accessor->warp->block) peers_visit_block(pass->accessor, pass->own, block);
  pass->block = block;
  for (const uint32_t end = at + bytes; at < end; at += bytes) {
    bytes = bytes_in_granule(at, end);
    Granule *granule = &block->history[at / GRANULE_BYTES];
    const uint16_t touched = (uint16_t)(((1u << bytes) - 1) << at % GRANULE_BYTES);
    const bool unwritten = touched & ~granule->written;
    if (unwritten) meet_unwritten(pass, granule, at, end - at, touched, touch != TOUCH_READ);
    touch_granule(pass, granule, at, bytes,
                  unwritten && touch == TOUCH_UNCHANGED ? TOUCH_WRITE : touch);
  }
}

static void turn_to_page(Pass *pass, uint64_t number) {
  Model *model = model_of(pass->accessor->warp);
  pass->page_number = number;
  pass->page = (Granule *)table_get(&model->pages, number, 0);
  if (pass->page || model->history_bytes > MOST_HISTORY_BYTES) return;
  pass->page = allocate(pass, PAGE_BYTES / GRANULE_BYTES, sizeof(Granule));
  table_set(model->arena, &model->pages, number, 0, pass->page);
}

INLINED void touch_global(Pass *pass, uint64_t at, uint32_t bytes, Touch touch) {
  const Warp *warp = pass->accessor->warp;
  if (!pass->region || at - pass->region->address >= pass->region->bytes)
    pass->region = space_region(warp->machine->space, at);
  if (!pass->region) return;  // it is an empty range at the very end
  if (warp->machine->launch->nodes)
    touch = puts_screen_access(pass->accessor, pass->own, pass->region, at, touch);
  if (pass->region->belongs_to_ranks)
    peers_visit_rank(pass->accessor, pass->own, pass->region, at, touch != TOUCH_READ);
  if (pass->region->is_input || pass->region->read_only) return;
  pass->block = NULL;
  for (const uint64_t end = at + bytes; at < end; at += bytes) {
    bytes = bytes_in_granule(at, end);
    if (at / PAGE_BYTES != pass->page_number) turn_to_page(pass, at / PAGE_BYTES);
    if (pass->page)
      touch_granule(pass, &pass->page[at % PAGE_BYTES / GRANULE_BYTES], at, bytes, touch);
  }
}

void history_shared(const Accessor *accessor, Block *block, uint32_t offset, uint32_t bytes,
                    Touch touch) {
  if (!block->cluster->watched) return;
  Pass pass = pass_open(accessor);
  touch_shared(&pass, block, offset, bytes, touch);
}

void history_global(const Accessor *accessor, uint64_t address, uint32_t bytes, Touch touch) {
  if (!accessor->warp->block->cluster->watched_globally) return;
  Pass pass = pass_open(accessor);
  touch_global(&pass, address, bytes, touch);
}

// What one lane may take for granted of its own warp, the next may not.
INLINED void turn_to_lane(Pass *pass, uint32_t lane) {
  pass->own.lane = lane;
  pass->passed.time = 0;
}

static uint32_t watched_global_lanes(const Cluster *cluster, const Access *access) {
  return cluster->watched_globally && !access->only_inputs ? access->global : 0;
}

// Records the commonest read, and returns whether it was such a one: of exactly one cell of the
// block's own shared memory, whose latest write is a weak one that the warp knows of.
INLINED bool note_plain_read(const Pass *pass, const Block *block, uint64_t address, int splits,
                             Stamp own) {
  const uint64_t at = address - shared_address(block, 0);
  if (at >> RANK_SHIFT) return false;
  const Granule *granule = &block->history[at / GRANULE_BYTES];
  if (granule->splits != splits || !granule->later || !granule->writes) return false;
  const uint32_t cell = at % GRANULE_BYTES >> (GRANULE_BITS - splits);
  const Stamp *write = &granule->writes[cell];
  const uint32_t agent = write->who - pass->first_who;
  Later *later = &granule->later[cell];
  if (!write->time || agent >= MAX_AGENTS || write->time > pass->times[agent] || later->update.time)
    return false;
  note_read(later, &own);
  return true;
}

// Returns the lanes whose read of shared memory is still to be recorded.
static uint32_t note_plain_reads(const Pass *pass, const Access *access, uint32_t bytes) {
  const Block *block = pass->accessor->warp->block;
  const bool may_be_a_cell = !pass->exacting && (bytes & (bytes - 1)) == 0;
  const int splits = !may_be_a_cell ? -1 : GRANULE_BITS - __builtin_ctz(bytes);
  Stamp own = pass->own;
  uint32_t left = 0;
  uint64_t previous = 0;
  int repeats = 0;
  EACH_LANE (lane, access->shared) {
    // Two readers of one address stand for any number.
    const uint64_t address = access->address[lane];
    repeats = address == previous ? repeats + 1 : 0;
    previous = address;
    own.lane = lane;
    if (repeats <= 1 && !note_plain_read(pass, block, address, splits, own)) left |= 1u << lane;
  }
  return left;
}

void history_read_lanes(const Accessor *accessor, const Access *access, uint32_t bytes) {
  const Cluster *cluster = accessor->warp->block->cluster;
  if (!cluster->watched) return;
  Pass pass = pass_open(accessor);
  EACH_LANE (lane, note_plain_reads(&pass, access, bytes)) {
    const SharedPlace place = shared_place(accessor->warp, access->address[lane]);
    turn_to_lane(&pass, lane);
    touch_shared(&pass, place.block, place.offset, bytes, TOUCH_READ);
  }
  EACH_LANE (lane, watched_global_lanes(cluster, access)) {
    turn_to_lane(&pass, lane);
    touch_global(&pass, access->address[lane], bytes, TOUCH_READ);
  }
}

void history_write_lanes(const Accessor *accessor, const Access *access, uint32_t bytes,
                         uint32_t unchanged) {
  Warp *warp = accessor->warp;
  const Cluster *cluster = warp->block->cluster;
  if (!cluster->watched) return;
  Pass pass = pass_open(accessor);
  const uint32_t lanes = access->shared | watched_global_lanes(cluster, access);
  EACH_LANE (lane, lanes) {
    const Touch touch = unchanged >> lane & 1 ? TOUCH_UNCHANGED : TOUCH_WRITE;
    turn_to_lane(&pass, lane);
    if (access->shared >> lane & 1) {
      const SharedPlace place = shared_place(warp, access->address[lane]);
      touch_shared(&pass, place.block, place.offset, bytes, touch);
    } else {
      touch_global(&pass, access->address[lane], bytes, touch);
    }
  }
  if (pass.own.who - pass.first_who == (uint32_t)warp->order.number) warp->order.writers |= lanes;
}

void history_use_mbarrier(const Accessor *accessor, Block *block, uint32_t offset) {
  if (!block->cluster->watched) return;
  if (block != accessor->warp->block) peers_visit_block(accessor, accessor->stamp, block);
  const Granule *granule = &block->history[offset / GRANULE_BYTES];
  if (!granule->writes) return;
  const Stamp *init = &granule->writes[offset % GRANULE_BYTES >> (GRANULE_BITS - granule->splits)];
  if (!init->time || init->time <= accessor->clock->times[init->who % MAX_AGENTS]) return;
  races_judge_mbarrier(&(Conflict){accessor, false, *init, true, block, offset});
}

static void mark_bytes(Block *block, uint32_t at, uint32_t end, bool as_gap) {
  for (uint32_t bytes; at < end; at += bytes) {
    bytes = bytes_in_granule(at, end);
    Granule *granule = &block->history[at / GRANULE_BYTES];
    *(as_gap ? &granule->gap : &granule->written) |= ((1u << bytes) - 1) << at % GRANULE_BYTES;
  }
}

static void make_history(Block *block) {
  const Grid *grid = block->cluster->grid;
  block->history = NEW_ARRAY(grid->arena, Granule, grid->shared_end / GRANULE_BYTES + 1);
  for (size_t i = 1; i < grid->variables.count; i++) {
    const SharedVariable *next = &grid->variables.items[i];
    mark_bytes(block, next[-1].end, next->start, true);
  }
  if (grid->variables.count)
    mark_bytes(block, grid->variables.items[grid->variables.count - 1].end, grid->shared_end, true);
}

void history_start_block(Block *block) {
  const Grid *grid = block->cluster->grid;
  if (!block->history) make_history(block);
  for (uint32_t at = grid->shared_start; at < grid->shared_end; at += GRANULE_BYTES) {
    Granule *granule = &block->history[at / GRANULE_BYTES];
    if (granule->writes) memset(granule->writes, 0, sizeof(Stamp) << granule->splits);
    if (granule->later) memset(granule->later, 0, sizeof(Later) << granule->splits);
    granule->written = 0;
  }
  mark_bytes(block, grid->shared_start, RESERVED_SHARED, false);
}
