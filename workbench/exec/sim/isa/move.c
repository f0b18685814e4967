// Moving values, and turning addresses of one space into those of another.
#include "exec/sim/access.h"
#include "exec/sim/isa/decode.h"

static void move_with_offset(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint64_t *a = lanes_of(warp, in->first[1]);
  uint64_t *d = lanes_of(warp, in->first[0]);
  EACH_LANE (lane, mask) d[lane] = a[lane] + (uint64_t)in->terms.items[1].offset;
}

// Clocks count instructions. They say nothing about time on a GPU.
static void read_clock(Warp *warp, const Instruction *in, uint32_t mask) {
  const uint64_t now = warp->machine->steps + warp->machine->slept;
  EACH_LANE (lane, mask) lanes_of(warp, in->first[0])[lane] = low_bits(now, in->first[0].bits);
}

static bool choose_move(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  if (in->first[1].bank == BANK_SPECIAL && in->first[1].index == SPECIAL_CLOCK) {
    in->execute = read_clock;
  } else if (!in->terms.items[1].offset) {
    in->flags |= FLAG_PLAIN_COPY;
  }
  return true;
}

static void pack(Warp *warp, const Instruction *in, uint32_t mask) {
  const int count = in->terms.items[1].count;
  const int bits = TYPES[in->types[0]].bits / count;
  EACH_LANE (lane, mask) {
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
      value |= low_bits(term_lanes(warp, in, 1, i)[lane], bits) << bits * i;
    lanes_of(warp, in->first[0])[lane] = value;
  }
}

static void unpack(Warp *warp, const Instruction *in, uint32_t mask) {
  const int count = in->terms.items[0].count;
  const int bits = TYPES[in->types[0]].bits / count;
  EACH_LANE (lane, mask) {
    const uint64_t value = lanes_of(warp, in->first[1])[lane];
    for (int i = 0; i < count; i++)
      term_lanes(warp, in, 0, i)[lane] = low_bits(value >> bits * i, bits);
  }
}

static Operand half_of(const PtxTerm *term, int half) {
  if (term->count == 2) return term->items[half];
  Operand operand = term->items[0];
  operand.index += (uint32_t)half;
  return operand;
}

static void move_128(Warp *warp, const Instruction *in, uint32_t mask) {
  for (int half = 0; half < 2; half++) {
    uint64_t *d = lanes_of(warp, half_of(&in->terms.items[0], half));
    const uint64_t *a = lanes_of(warp, half_of(&in->terms.items[1], half));
    EACH_LANE (lane, mask) d[lane] = a[lane];
  }
}

static bool check_128(const Ptx *ptx, Instruction *in) {
  (void)ptx;
  EACH (term, in->terms) {
    if (term->count != 2 && (term->count != 1 || term->items[0].bits != 128)) return false;
  }
  return true;
}

static void convert_address(Warp *warp, const Instruction *in, uint32_t mask) {
  const bool shortens = in->flags & FLAG_TO && is_shared_space(in->spaces[0]);
  EACH_LANE (lane, mask) {
    const uint64_t address = access_address(warp, &in->terms.items[1], in->spaces[0], (int)lane);
    lanes_of(warp, in->first[0])[lane] = shortens ? (uint32_t)address : address;
  }
}

// An address in global or constant memory is generic already.
static bool choose_conversion(const Ptx *ptx, Instruction *in) {
  if (in->spaces[0] == SPACE_GLOBAL || in->spaces[0] == SPACE_CONST) return choose_move(ptx, in);
  in->execute = convert_address;
  return true;
}

static bool lies_in(const Warp *warp, uint64_t address, Space space) {
  const uint64_t window = address >> WINDOW_BITS;
  const Region *region = space_region(warp->machine->space, address);
  const bool is_parameter = region && region->address == grid_of(warp)->parameters;
  switch (space) {
    case SPACE_SHARED: return address >> RANK_SHIFT == shared_address(warp->block, 0) >> RANK_SHIFT;
    case SPACE_CLUSTER: return window == SHARED_WINDOW;
    case SPACE_LOCAL: return window == LOCAL_WINDOW;
    case SPACE_PARAM: return is_parameter;
    case SPACE_CONST: return region && region->read_only && !is_parameter;
    default: return window != SHARED_WINDOW && window != LOCAL_WINDOW;
  }
}

static void test_space(Warp *warp, const Instruction *in, uint32_t mask) {
  uint32_t inside = 0;
  EACH_LANE (lane, mask)
    inside |= (uint32_t)lies_in(warp, lanes_of(warp, in->first[1])[lane], in->spaces[0]) << lane;
  predicate_set(warp, in->first[0], mask, inside);
}

static uint64_t map_to_rank(const Instruction *in, const uint64_t *x) {
  const uint64_t address = x[0] + (uint64_t)in->terms.items[1].offset;
  return (address & ~(0xFFULL << RANK_SHIFT)) | (x[1] & 0xFF) << RANK_SHIFT;
}

static uint64_t rank_of(const Instruction *in, const uint64_t *x) {
  (void)in;
  return (uint32_t)x[0] >> RANK_SHIFT;
}

static uint64_t no_policy(const Instruction *in, const uint64_t *x) {
  (void)in, (void)x;
  return 0;
}

#define ADDRESS_TYPES (ONLY(U32) | ONLY(U64))
#define SPACES SHARED_SPACES "global local const param param::entry "

const Opcode MOVE_OPCODES[] = {
    {"mov", "dy", PLAIN_TYPES, .execute = move_with_offset, .refine = choose_move},
    {"mov", "dS", BIT_TYPES, .execute = pack},
    {"mov", "Ds", BIT_TYPES, .execute = unpack},
    {"mov", "DS", ONLY(B128), .execute = move_128, .refine = check_128},
    {"cvta", "dy", ADDRESS_TYPES, SPACES "to", .execute = move_with_offset,
     .refine = choose_conversion},
    {"isspacep", "ds", 0, SPACES, .execute = test_space},
    {"mapa", "dys", ADDRESS_TYPES, "shared::cluster", .scalar = map_to_rank},
    {"getctarank", "dy", ADDRESS_TYPES, "shared::cluster", .scalar = rank_of},
    {"createpolicy.fractional", "d?s", ONLY(B64), "L2::*", .scalar = no_policy},
    {"createpolicy.range", "dass", ONLY(B64), "global L2::*", .scalar = no_policy},
    {"createpolicy.cvt", "ds", ONLY(B64), "L2", .scalar = no_policy},
    {0},
};
