#include "exec/sim/isa/barrier.h"

#include "exec/sim/isa/decode.h"
#include "exec/sim/memory/clock.h"

enum { SYNC, ARRIVE, REDUCE };

static void join_exited(const Block *block, Clock *into) {
  const int warps = block->cluster->grid->block_warps;
  for (int i = 0; block->live_warps < warps && i < warps; i++) {
    if (!block->warps[i].live) clock_join(block->cluster, into, block->warps[i].order.clock);
  }
}

static void deliver_votes(const Warp *warp, const NamedBarrier *barrier) {
  EACH_LANE (lane, warp->waiting[WAIT_BARRIER]) {
    const Instruction *in = &warp->code[warp->pcs[lane]];
    if (in->variant != REDUCE) continue;
    if (in->combine == COMBINE_POPC) {
      lanes_of(warp, in->first[0])[lane] = (uint64_t)barrier->votes;
    } else {
      const bool holds =
          in->combine == COMBINE_AND ? barrier->votes == barrier->voters : barrier->votes;
      predicate_set(warp, in->first[0], 1u << lane, holds ? ALL_LANES : 0);
    }
  }
}

static void open_if_full(Block *block, int id) {
  NamedBarrier *barrier = &block->barriers[id];
  const int expected = barrier->expected ? barrier->expected : block->live_warps * WARP_LANES;
  if (!barrier->arrived || barrier->arrived < expected) return;
  if (!barrier->expected) join_exited(block, barrier->clock);
  for (Warp *warp = block->warps; warp < block->warps + block->cluster->grid->block_warps; warp++) {
    if (!warp->waiting[WAIT_BARRIER] || warp->barrier != id) continue;
    if (barrier->voters) deliver_votes(warp, barrier);
    clock_acquire(warp, barrier->clock);
    warp_wake(warp, WAIT_BARRIER, ALL_LANES, true);
  }
  clock_clear(block->cluster, barrier->clock);
  *barrier = (NamedBarrier){.clock = barrier->clock};
  block->cluster->grid->machine->changes++;
}

static void check_together(const Warp *warp, const Instruction *in, uint32_t others) {
  EACH_LANE (lane, in->flags & FLAG_ALIGNED ? others : 0) {
    const Instruction *other = &warp->code[warp->pcs[lane]];
    if (other == in || !hazard_is_new(warp, in, HAZARD_DIVERGENT_COLLECTIVE)) continue;
    warp_note_hazard(
        warp, in, -1, HAZARD_DIVERGENT_COLLECTIVE,
        str_format(report_arena(warp),
                   "reaches this barrier with only some of its lanes, and the one at %s "
                   "with the others; all must reach the same __syncthreads()",
                   report_line(warp, other)));
  }
}

// A warp arrives as a whole, once all its lanes have come.
static void arrive(Warp *warp, const Instruction *in, uint32_t mask) {
  const int lane = first_lane(mask);
  const uint32_t present = mask | warp_waiting_alike(warp, in);
  if (present != warp->live) {
    warp_park(warp, mask, pc_of(warp, in), WAIT_LANES);
    return;
  }
  check_together(warp, in, present & ~mask);
  const size_t reduces = in->variant == REDUCE;
  const uint32_t id = (uint32_t)lanes_of(warp, in->first[reduces])[lane];
  const bool counted = in->terms.count > 1 + 2 * reduces;
  const uint32_t threads = counted ? (uint32_t)lanes_of(warp, in->first[reduces + 1])[lane] : 0;
  if (id >= NAMED_BARRIERS || threads % WARP_LANES || threads > INT16_MAX) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "bad_operand",
              "names barrier %u and %u threads; there are 16 barriers, and they count whole warps",
              id, threads);
  }
  NamedBarrier *barrier = &warp->block->barriers[id];
  barrier->arrived += WARP_LANES;
  barrier->expected = (int)threads;
  clock_release(warp, barrier->clock);
  if (in->variant == ARRIVE) {
    warp_wake(warp, WAIT_LANES, present, true);
  } else {
    warp_park(warp, mask, pc_of(warp, in), WAIT_BARRIER);
    warp->waiting[WAIT_LANES] = 0;
    warp->waiting[WAIT_BARRIER] = present;
    warp->barrier = (int)id;
  }
  EACH_LANE (voter, reduces ? present : 0) {
    const Instruction *own = &warp->code[warp->pcs[voter]];
    barrier->votes += (int)(predicate_of(warp, own->first[own->terms.count - 1]) >> voter & 1);
    barrier->voters++;
  }
  open_if_full(warp->block, (int)id);
}

static void open_cluster_if_full(Cluster *cluster) {
  const Grid *grid = cluster->grid;
  Block *const end = cluster->blocks + grid->cluster_blocks;
  bool any = false;
  for (const Block *block = cluster->blocks; block < end; block++) {
    for (const Warp *warp = block->warps; warp < block->warps + grid->block_warps; warp++) {
      if (warp->live & ~warp->cluster_arrived) return;
      any |= warp->cluster_arrived != 0;
    }
  }
  if (!any) return;
  cluster->phase++;
  grid->machine->changes++;
  clock_join(cluster, cluster->completed, cluster->gathering);
  for (Block *block = cluster->blocks; block < end; block++) {
    join_exited(block, cluster->completed);
    for (Warp *warp = block->warps; warp < block->warps + grid->block_warps; warp++) {
      warp->cluster_arrived = 0;
      warp_wake(warp, WAIT_CLUSTER, ALL_LANES, false);
    }
  }
}

static void arrive_at_cluster(Warp *warp, const Instruction *in, uint32_t mask) {
  Cluster *cluster = warp->block->cluster;
  warp->cluster_arrived |= mask;
  EACH_LANE (lane, mask) warp->cluster_phases[lane] = cluster->phase;
  if (warp->cluster_arrived == warp->live) clock_meet(warp, ALL_LANES);
  if (in->flags & FLAG_STRONG && !(in->flags & FLAG_RELEASE)) {
    clock_offer_relaxed(warp, cluster->gathering, SCOPE_CLUSTER);
  } else {
    clock_offer(warp, cluster->gathering);
    warp->order.wide_at = warp->order.time;
  }
  warp->order.time++;
  open_cluster_if_full(cluster);
}

static void wait_for_cluster(Warp *warp, const Instruction *in, uint32_t mask) {
  const Cluster *cluster = warp->block->cluster;
  uint32_t early = 0;
  EACH_LANE (lane, mask) early |= (uint32_t)(warp->cluster_phases[lane] == cluster->phase) << lane;
  if (early) warp_park(warp, early, pc_of(warp, in), WAIT_CLUSTER);
  if (early != mask) clock_acquire(warp, cluster->completed);
}

void barriers_note_exit(Warp *warp) {
  for (int id = 0; !warp->live && id < NAMED_BARRIERS; id++) open_if_full(warp->block, id);
  open_cluster_if_full(warp->block->cluster);
}

// `bar` is another name for `barrier.aligned`.
static bool align(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  in->flags |= FLAG_ALIGNED;
  return true;
}

#define VOTES (ONLY(U32) | ONLY(PRED))

const Opcode BARRIER_OPCODES[] = {
    {"bar", "s?s", 0, "cta sync", .execute = arrive, .variant = SYNC, .refine = align},
    {"bar", "ss", 0, "cta arrive", .execute = arrive, .variant = ARRIVE, .refine = align},
    {"bar", "dss?s", VOTES, "cta red popc and or", .execute = arrive, .variant = REDUCE,
     .refine = align},
    {"barrier", "s?s", 0, "cta sync aligned", .execute = arrive, .variant = SYNC},
    {"barrier", "ss", 0, "cta arrive aligned", .execute = arrive, .variant = ARRIVE},
    {"barrier", "dss?s", VOTES, "cta red popc and or aligned", .execute = arrive,
     .variant = REDUCE},
    {"barrier.cluster.arrive", "", 0, "release relaxed aligned", .execute = arrive_at_cluster},
    {"barrier.cluster.wait", "", 0, "acquire aligned", .execute = wait_for_cluster},
    {0},
};
