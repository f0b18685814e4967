#include "exec/sim/access.h"

#include <inttypes.h>

#include "exec/sim/memory/history.h"
#include "exec/sim/traffic.h"

static const char *verb(Use use) {
  return use & USE_WRITE ? "writes" : "reads";
}

static _Noreturn void fail_outside(const Warp *warp, const Instruction *in, int lane, Use use,
                                   const char *name, int64_t offset, uint64_t bytes,
                                   uint64_t size) {
  Text text = text_open(report_arena(warp));
  text_printf(&text, "%s %" PRIu64 " bytes ", verb(use), bytes);
  text_printf(&text, "at byte %" PRId64 " of %s, which has %" PRIu64 ": ", offset, name, size);
  if (offset < 0) {
    text_printf(&text, "%" PRId64 " bytes before its start", -offset);
  } else {
    text_printf(&text, "%" PRIu64 " bytes past its end", (uint64_t)offset + bytes - size);
  }
  Json *evidence = warp_report(warp, in, lane, &warp->machine->executor->finding, VERDICT_FAULT,
                               "out_of_bounds", text.data);
  json_set_int(evidence, "offset_bytes", offset);
  json_set_int(evidence, "size_bytes", (int64_t)size);
  machine_stop(warp->machine);
}

void access_fail_shared(const Warp *warp, const Instruction *in, int lane, int64_t offset,
                        uint64_t bytes, bool writes) {
  const SharedVariable *nearest = NULL;
  int64_t least = INT64_MAX;
  EACH (variable, grid_of(warp)->variables) {
    const int64_t distance = MAX_OF(variable->start - offset, offset - variable->end);
    if (distance >= least) continue;
    least = distance;
    nearest = variable;
  }
  const Use use = writes ? USE_WRITE : USE_READ;
  if (!nearest) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds",
              "%s shared memory, and the block has none; set the stage's `smem`", verb(use));
  }
  fail_outside(warp, in, lane, use, nearest->name, offset - nearest->start, bytes,
               nearest->end - nearest->start);
}

void excerpt_give_up(Machine *machine) {
  Executor *executor = machine->executor;
  finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "too_large",
               "this part of the launch is too large to simulate");
  machine_stop(machine);
}

static void check_alignment(const Warp *warp, const Instruction *in, int lane, Use use,
                            uint64_t address, uint32_t alignment) {
  if (address % alignment == 0) return;
  const Region *region = space_region(warp->machine->space, address);
  const char *where = "local memory";
  if (address >> WINDOW_BITS == SHARED_WINDOW)
    where = report_shared(warp, (uint32_t)low_bits(address, RANK_SHIFT));
  if (region) {
    where = str_format(report_arena(warp), "byte %" PRId64 " of `%s`",
                       (int64_t)(address - region->address), region->name);
  }
  warp_fail(warp, in, lane, VERDICT_FAULT, "misaligned",
            "%s %s with `%s`, whose address must be aligned to %u bytes", verb(use), where,
            in->mnemonic, alignment);
}

static bool comes_too_early(const Warp *warp, const Region *region) {
  const Grid *grid = grid_of(warp);
  return grid->stage->pdl && !region->settled &&
         !warp->order.clock->times[previous_kernel_agent(grid)];
}

static void note_use(Machine *machine, Use use, bool is_global) {
  if (use != USE_WRITE) return;  // an atomic counts only if it changes something
  machine->changes++;
  if (is_global) machine->last_output = machine->steps;
}

static const char *describe_stray(const Warp *warp, uint64_t address) {
  enum { NEAR_NULL = 1 << 22 };  // where no program of the host has anything
  if (!warp->machine->executor->host)
    return address >> WINDOW_BITS ? "which is near no tensor" : "through a null pointer";
  if (address < NEAR_NULL) return "through a null pointer";
  return address_is_hosts(address) ? "an address of the host that is neither pinned nor managed"
                                   : "which is near no allocation";
}

unsigned char *access_global(Warp *warp, const Instruction *in, int lane, uint64_t address,
                             uint64_t bytes, uint32_t alignment, Use use) {
  const Region *region = space_region(warp->machine->space, address);
  if (address & MULTICAST_BIT && space_region(warp->machine->space, address ^ MULTICAST_BIT)) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "bad_operand",
              "%s a multicast address with `%s`; only multimem instructions may", verb(use),
              in->mnemonic);
  }
  if (!region || !region->visible) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds",
              "%s global memory at 0x%" PRIx64 ", %s", verb(use), address,
              describe_stray(warp, address));
  }
  if (region->freed) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds", "%s `%s`, which has been freed",
              verb(use), region->name);
  }
  if (!region_holds(region, address, bytes)) {
    fail_outside(warp, in, lane, use, str_format(report_arena(warp), "`%s`", region->name),
                 (int64_t)(address - region->address), bytes, region->bytes);
  }
  check_alignment(warp, in, lane, use, address, alignment);
  if (region->read_only && use & USE_WRITE) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds", "writes `%s`, which is read-only",
              region->name);
  }
  if (comes_too_early(warp, region)) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "early_access",
              "%s `%s` before griddepcontrol.wait, while the previous kernel may be using it; "
              "wait first, or drop the stage's `pdl`%s",
              verb(use), region->name,
              region->is_input
                  ? ". No stage writes it, so if no kernel before the plan does either, "
                    "mark it `constant` in the op"
                  : "");
  }
  Pager *pager = region->pager;
  if (pager && !pager->touch(pager, address - region->address, bytes, use & USE_WRITE))
    excerpt_give_up(warp->machine);
  note_use(warp->machine, use, true);
  return region->data + (address - region->address);
}

SharedPlace access_shared(Warp *warp, const Instruction *in, int lane, uint64_t address,
                          uint64_t bytes, uint32_t alignment, Use use) {
  const Grid *grid = grid_of(warp);
  if (address - SHARED_BASE >= (uint64_t)grid->cluster_blocks << RANK_SHIFT) {
    const int64_t offset = (int32_t)(address - shared_address(warp->block, 0));
    if (address >> WINDOW_BITS <= SHARED_WINDOW)
      access_fail_shared(warp, in, lane, offset, bytes, use & USE_WRITE);
    warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds",
              "gives `%s` an address that is not in shared memory", in->mnemonic);
  }
  const SharedPlace place = shared_place(warp, address);
  if (place.offset < grid->shared_start || place.offset + bytes > grid->shared_end)
    access_fail_shared(warp, in, lane, place.offset, bytes, use & USE_WRITE);
  check_alignment(warp, in, lane, use, address, alignment);
  if (!place.block->live_warps) {
    warp_fail(warp, in, lane, VERDICT_FAULT, "block_exited",
              "%s the shared memory of %s, which has ended; end with a cluster barrier", verb(use),
              report_block(place.block));
  }
  note_use(warp->machine, use, false);
  return place;
}

unsigned char *access_range(Warp *warp, const Instruction *in, int lane, uint64_t address,
                            uint32_t bytes, uint32_t alignment, Use use) {
  const Accessor accessor = accessor_thread(warp, in, lane);
  const Touch touch = use == USE_READ ? TOUCH_READ : TOUCH_WRITE;
  if (address >> WINDOW_BITS != SHARED_WINDOW) {
    unsigned char *data = access_global(warp, in, lane, address, bytes, alignment, use);
    history_global(&accessor, address, bytes, touch);
    return data;
  }
  const SharedPlace place = access_shared(warp, in, lane, address, bytes, alignment, use);
  history_shared(&accessor, place.block, place.offset, bytes, touch);
  return place.block->shared + place.offset;
}

// In the block's own space, the rank in an address does not matter. An address of a parameter or of
// local memory may have been cut to 32 bits.
static inline uint64_t to_generic(const Warp *warp, Space space, uint64_t address) {
  if (space == SPACE_SHARED && (uint32_t)address >> RANK_SHIFT == 0)
    return shared_address(warp->block, (uint32_t)address);
  if (space == SPACE_PARAM && address <= UINT32_MAX)
    return address | (grid_of(warp)->parameters >> 32 << 32);
  if (space == SPACE_LOCAL && address <= UINT32_MAX) return address | LOCAL_BASE;
  return is_shared_space(space) ? SHARED_BASE + (uint32_t)address : address;
}

uint64_t access_address(const Warp *warp, const PtxTerm *term, Space space, int lane) {
  return to_generic(warp, space, lanes_of(warp, term->items[0])[lane] + (uint64_t)term->offset);
}

static unsigned char *access_local(const Warp *warp, const Instruction *in, int lane,
                                   uint64_t address, uint32_t bytes, Use use) {
  const uint64_t offset = address - LOCAL_BASE;
  if (offset > warp->local_bytes || offset + bytes > warp->local_bytes)
    fail_outside(warp, in, lane, use, "its local memory", (int64_t)offset, bytes,
                 warp->local_bytes);
  if (in->spaces[0] != SPACE_PARAM) check_alignment(warp, in, lane, use, address, bytes);
  return warp->local + (size_t)lane * warp->local_bytes + offset;
}

// A range of addresses that lies in one piece of the host's memory.
typedef struct {
  uint64_t start, bytes;
  unsigned char *host;
} Stretch;

// Fills in every lane, and returns those for which the access does not fit the stretch.
VECTORIZED static uint32_t resolve_within(const Stretch *stretch, const uint64_t *base,
                                          uint64_t offset, bool narrow, uint32_t bytes,
                                          Access *access) {
  const uint64_t kept = narrow ? UINT32_MAX : UINT64_MAX;
  const uint64_t window = narrow ? SHARED_BASE : 0;
  const uint64_t start = stretch->start;
  const uint64_t last = stretch->bytes - bytes;
  const uintptr_t host = (uintptr_t)stretch->host;
  uint64_t strays = 0;
  INDEPENDENT
  for (uint64_t lane = 0; lane < WARP_LANES; lane++) {
    const uint64_t address = ((base[lane] + offset) & kept) + window;
    const uint64_t within = address - start;
    access->address[lane] = address;
    access->host[lane] = (unsigned char *)(host + within);
    strays |= (uint64_t)((within > last) | ((address & (bytes - 1)) != 0)) << lane;
  }
  return (uint32_t)strays;
}

// Nearly always, all lanes access the same tensor, or their own block's shared memory.
static bool resolve_together(Warp *warp, const PtxTerm *term, Space space, uint32_t mask,
                             uint32_t bytes, Use use, Access *access) {
  const Grid *grid = grid_of(warp);
  const uint64_t first = access_address(warp, term, space, first_lane(mask));
  const bool shared = first >> WINDOW_BITS == SHARED_WINDOW && space != SPACE_GLOBAL;
  Stretch stretch = {shared_address(warp->block, grid->shared_start),
                     grid->shared_end - grid->shared_start,
                     warp->block->shared + grid->shared_start};
  const Region *region = shared ? NULL : space_region(warp->machine->space, first);
  if (!shared) {
    if (!region || !region->visible || region->pager || (region->read_only && use & USE_WRITE) ||
        comes_too_early(warp, region) || space == SPACE_LOCAL)
      return false;
    stretch = (Stretch){region->address, region->bytes, region->data};
  }
  if (stretch.bytes < bytes ||
      mask & resolve_within(&stretch, lanes_of(warp, term->items[0]), (uint64_t)term->offset,
                            is_shared_space(space), bytes, access))
    return false;
  access->shared = shared ? mask : 0;
  access->global = shared || region->read_only ? 0 : mask;
  access->only_inputs = !shared && region->is_input && !region->belongs_to_ranks;
  note_use(warp->machine, use, !shared);
  return true;
}

static void resolve_lane(Warp *warp, const Instruction *in, Space space, int lane, uint32_t bytes,
                         Use use, Access *access) {
  const uint64_t address = access->address[lane];
  const uint64_t window = space == SPACE_GLOBAL ? FIRST_REGION : address >> WINDOW_BITS;
  if (window == SHARED_WINDOW) {
    const SharedPlace place = access_shared(warp, in, lane, address, bytes, bytes, use);
    if (space == SPACE_SHARED && place.block != warp->block) {
      warp_fail(warp, in, lane, VERDICT_FAULT, "out_of_bounds",
                "gives `%s` an address in another block; that needs .shared::cluster",
                in->mnemonic);
    }
    access->host[lane] = place.block->shared + place.offset;
    access->shared |= 1u << lane;
  } else if (window == LOCAL_WINDOW || space == SPACE_LOCAL) {
    access->host[lane] = access_local(warp, in, lane, address, bytes, use);
  } else if (!space_bytes(warp->machine->space, address, bytes) &&
             bytes <= sizeof warp->machine->nowhere && warp_waives(warp, in, "out_of_bounds")) {
    access->host[lane] = memset(warp->machine->nowhere, 0, bytes);
  } else {
    access->host[lane] = access_global(warp, in, lane, address, bytes, bytes, use);
    access->global |= 1u << lane;
  }
}

void access_resolve(Warp *warp, const Instruction *in, const PtxTerm *term, Space space,
                    uint32_t mask, uint32_t bytes, Use use, Access *access) {
  if (!resolve_together(warp, term, space, mask, bytes, use, access)) {
    access->shared = access->global = 0;
    access->only_inputs = false;
    EACH_LANE (lane, mask) {
      access->address[lane] = access_address(warp, term, space, (int)lane);
      resolve_lane(warp, in, space, (int)lane, bytes, use, access);
    }
  }
  if (grid_of(warp)->traffic) traffic_count(warp, in, access, bytes, use);
}
