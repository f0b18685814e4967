// Tensor maps that a kernel makes or changes itself.
#include "exec/sim/isa/decode.h"
#include "exec/sim/isa/map_descriptor.h"
#include "exec/sim/memory/history.h"

// clang-format off
typedef enum {
  FIELD_ADDRESS, FIELD_RANK, FIELD_BOX, FIELD_SIZE, FIELD_STRIDE, FIELD_STEP, FIELD_TYPE,
  FIELD_SWIZZLE, FIELD_ATOM,
  FIELD_UNUSED,  // of which only the value 0 is simulated
} Field;

// By the number that PTX gives each. The packed ones follow.
static const Type ELEMENT_TYPES[] = {
    TYPE_U8, TYPE_U16, TYPE_U32, TYPE_S32, TYPE_U64, TYPE_S64, TYPE_F16, TYPE_F32, TYPE_F32,
    TYPE_F64, TYPE_BF16, TYPE_F32, TYPE_F32,
};
// clang-format on

enum { PLAIN_TYPE_COUNT = COUNT_OF(ELEMENT_TYPES), ATOM_WITH_FLIP = 2, LAST_MODE = 3 };

static void set_field(Descriptor *map, Field field, uint64_t axis, uint64_t value) {
  map->mark = MAP_MARK;
  switch (field) {
    case FIELD_ADDRESS: map->address = value; break;
    case FIELD_RANK: map->rank = (uint8_t)MIN_OF((uint32_t)value + 1ULL, UINT8_MAX); break;
    case FIELD_BOX: map->box[axis] = (uint32_t)value <= 256 ? (uint16_t)value : 0; break;
    case FIELD_SIZE: map->last[axis] = (uint32_t)value - 1; break;
    case FIELD_STRIDE:
      if (axis + 1 < MAX_MAP_RANK) map->strides[axis + 1] = value;
      break;
    case FIELD_STEP: map->steps[axis] = (uint32_t)value <= 8 ? (uint8_t)value : 0; break;
    case FIELD_TYPE:
      map->type = value < PLAIN_TYPE_COUNT ? ELEMENT_TYPES[value] : TYPE_U8;
      map->packing =
          value < PLAIN_TYPE_COUNT ? PACKING_NONE : (uint8_t)(value - PLAIN_TYPE_COUNT + 1);
      break;
    case FIELD_SWIZZLE: map->swizzle_bytes = value ? (uint8_t)(16 << value) : 0; break;
    case FIELD_ATOM: map->atom_bytes = value == LAST_MODE ? 64 : (uint8_t)(32 * value); break;
    default: break;
  }
}

static unsigned char *reach_map(Warp *warp, const Instruction *in, int lane, int term, Space space,
                                Use use) {
  const uint64_t address = access_address(warp, &in->terms.items[term], space, lane);
  return access_range(warp, in, lane, address, TENSOR_MAP_BYTES, TENSOR_MAP_BYTES / 2, use);
}

static void replace(Warp *warp, const Instruction *in, uint32_t mask) {
  EACH_LANE (lane, mask) {
    unsigned char *bytes = reach_map(warp, in, (int)lane, 0, in->spaces[0], USE_WRITE);
    Descriptor map;
    memcpy(&map, bytes, sizeof map);
    set_field(&map, in->variant, lanes_of(warp, in->first[1])[lane],
              lanes_of(warp, in->first[in->terms.count - 1])[lane]);
    memcpy(bytes, &map, sizeof map);
  }
}

// The axis, and the value of a field that is a choice, are literals.
static bool check_replace(const Ptx *ptx, Instruction *in) {
  if (in->variant < FIELD_BOX) return true;
  uint64_t literal;
  if (!term_literal(ptx, &in->terms.items[1], &literal)) return false;
  switch (in->variant) {
    case FIELD_TYPE: return literal < PLAIN_TYPE_COUNT + PACKING_PADDED_6;
    case FIELD_SWIZZLE: return literal <= LAST_MODE;
    case FIELD_ATOM: return literal <= LAST_MODE && literal != ATOM_WITH_FLIP;
    case FIELD_UNUSED: return literal == 0;
    default: return literal < MAX_MAP_RANK;
  }
}

static void copy_out(Warp *warp, const Instruction *in, uint32_t mask) {
  if (!warp_converge(warp, in, mask)) return;
  clock_meet(warp, ALL_LANES);
  const int lane = first_lane(mask);
  const unsigned char *from = reach_map(warp, in, lane, 1, SPACE_SHARED, USE_READ);
  memmove(reach_map(warp, in, lane, 0, SPACE_GLOBAL, USE_WRITE), from, TENSOR_MAP_BYTES);
  clock_meet(warp, ALL_LANES);
}

#define REPLACE(name, signature, type, field)                                                 \
  {                                                                                           \
    "tensormap.replace.tile." name, signature, ONLY(type), "global shared shared::cta b1024", \
        NULL, replace, field, .refine = check_replace                                         \
  }

const Opcode MAP_FIELD_OPCODES[] = {
    REPLACE("global_address", "as", B64, FIELD_ADDRESS),
    REPLACE("rank", "as", B32, FIELD_RANK),
    REPLACE("box_dim", "ass", B32, FIELD_BOX),
    REPLACE("global_dim", "ass", B32, FIELD_SIZE),
    REPLACE("global_stride", "ass", B64, FIELD_STRIDE),
    REPLACE("element_stride", "ass", B32, FIELD_STEP),
    REPLACE("elemtype", "as", B32, FIELD_TYPE),
    REPLACE("swizzle_mode", "as", B32, FIELD_SWIZZLE),
    REPLACE("swizzle_atomicity", "as", B32, FIELD_ATOM),
    REPLACE("interleave_layout", "as", B32, FIELD_UNUSED),
    REPLACE("fill_mode", "as", B32, FIELD_UNUSED),
    {"tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release", "aas", 0,
     SCOPES "sync aligned", .execute = copy_out},
    {0},
};
