// Loads and stores.
#include <stdatomic.h>

#include "exec/sim/access.h"
#include "exec/sim/isa/decode.h"
#include "exec/sim/memory/flags.h"
#include "exec/sim/memory/history.h"
#include "exec/sim/network/wire.h"

enum { MOST_BYTES = 32 };

// A register of 128 bits counts as two of 64.
static uint32_t part_bytes(const Instruction *in) {
  return (uint32_t)MIN_OF(TYPES[in->types[0]].bits, 64) / 8;
}

static uint32_t part_count(const Instruction *in) {
  return in->types[0] == TYPE_B128 ? 2 : in->count;
}

static uint64_t *part_lanes(const Warp *warp, const Instruction *in, int term, uint32_t part) {
  if (in->types[0] != TYPE_B128) return term_lanes(warp, in, term, (int)part);
  Operand operand = in->first[term];
  operand.index += part;
  return lanes_of(warp, operand);
}

static inline uint64_t read_element(const unsigned char *from, size_t bytes) {
  uint64_t value = 0;
  memcpy(&value, from, bytes);
  return value;
}

// It is inlined for each size. A whole warp, as is usual, needs no search for the next lane.
static inline __attribute__((always_inline)) void gather_sized(uint64_t *restrict d,
                                                               const Access *access, uint32_t mask,
                                                               uint32_t offset, size_t bytes) {
  if (mask != ALL_LANES) {
    EACH_LANE (lane, mask) d[lane] = read_element(access->host[lane] + offset, bytes);
    return;
  }
#pragma GCC unroll 8
  for (int lane = 0; lane < WARP_LANES; lane++)
    d[lane] = read_element(access->host[lane] + offset, bytes);
}

static void gather(uint64_t *d, const Access *access, uint32_t mask, Type type, uint32_t offset) {
  switch (TYPES[type].bits) {
    case 8: gather_sized(d, access, mask, offset, 1); break;
    case 16: gather_sized(d, access, mask, offset, 2); break;
    case 32: gather_sized(d, access, mask, offset, 4); break;
    default: gather_sized(d, access, mask, offset, 8); return;
  }
  if (TYPES[type].is_signed) {
    EACH_LANE (lane, mask) d[lane] = type_extend(type, d[lane]);
  }
}

static void load(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint32_t size = part_bytes(in);
  const uint32_t bytes = size * part_count(in);
  Access access;
  access_resolve(warp, in, &in->terms.items[1], in->spaces[0], mask, bytes, USE_READ, &access);
  const uint64_t first = access.address[first_lane(mask)];
  if (in->flags & FLAG_STRONG) {
    flags_observe(warp, in, &access);
    warp_note_poll(warp, in, first_lane(mask), first);
  } else {
    warp_note_read(warp, first);
  }
  if (history_concerns(warp, &access)) {
    const Accessor accessor = accessor_thread(warp, in, 0);
    history_read_lanes(&accessor, &access, bytes - size * in->unused);
  }
  for (uint32_t part = 0; part < part_count(in); part++)
    gather(part_lanes(warp, in, 0, part), &access, mask, in->types[0], part * size);
  if (in->flags & FLAG_ACQUIRE) atomic_thread_fence(memory_order_acquire);
}

static inline bool replace(void *to, const void *from, size_t bytes) {
  const bool same = !memcmp(to, from, bytes);
  memcpy(to, from, bytes);
  return same;
}

// Returns whether the bytes were there already.
static inline bool replace_small(void *to, const void *from, uint32_t bytes) {
  switch (bytes) {
    case 2: return replace(to, from, 2);
    case 4: return replace(to, from, 4);
    case 8: return replace(to, from, 8);
    case 16: return replace(to, from, 16);
    default: return replace(to, from, bytes);
  }
}

static void store(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint32_t size = part_bytes(in);
  const uint32_t bytes = size * part_count(in);
  Access access;
  access_resolve(warp, in, &in->terms.items[0], in->spaces[0], mask, bytes, USE_WRITE, &access);
  if (in->flags & FLAG_RELEASE) {
    atomic_thread_fence(memory_order_release);  // a proxy's thread may be reading this memory
    if (warp->machine->wire) wire_note_release(warp, in, &access);
  }
  unsigned char data[WARP_LANES][MOST_BYTES + sizeof(uint64_t)];
  for (uint32_t part = 0; part < part_count(in); part++) {
    const uint64_t *values = part_lanes(warp, in, 1, part);
    EACH_LANE (lane, mask) memcpy(data[lane] + part * size, &values[lane], sizeof *values);
  }
  uint32_t unchanged = 0;
  EACH_LANE (lane, mask)
    unchanged |= (uint32_t)replace_small(access.host[lane], data[lane], bytes) << lane;
  if (!history_concerns(warp, &access)) return;
  const Accessor accessor = accessor_thread(warp, in, 0);
  history_write_lanes(&accessor, &access, bytes, unchanged);
  if (in->flags & FLAG_STRONG) flags_publish(warp, in, &access);
}

// The variant is the term that holds the values.
static bool check_width(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  const PtxTerm *values = &in->terms.items[in->variant];
  if (in->types[0] == TYPE_B128) return in->count == 1 && values->items[0].bits == 128;
  return values->count == in->count && part_bytes(in) * in->count <= MOST_BYTES;
}

#define STORED_TYPES (PLAIN_TYPES | BYTE_TYPES | ONLY(B128))
#define ACCESS_WORDS \
  SHARED_SPACES      \
  "global local const param param::entry param::func v2 v4 v8 " ORDERS SCOPES CACHE_HINTS

const Opcode MEMORY_OPCODES[] = {
    {"ld", "Da?s", STORED_TYPES, ACCESS_WORDS, .execute = load, .refine = check_width},
    {"ldu", "Da", STORED_TYPES, "global v2 v4", .execute = load, .refine = check_width},
    {"st", "aS?s", STORED_TYPES, ACCESS_WORDS, NULL, store, 1, .refine = check_width},
    {"prefetch", "a", 0, "global local const param tensormap L1 L2 L2::*",
     .execute = execute_nothing},
    {"prefetchu.L1", "a", .execute = execute_nothing},
    {"applypriority", "as", 0, "global L2::*", .execute = execute_nothing},
    {0},
};
