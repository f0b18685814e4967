// From a kernel's addresses to the host's memory. Nothing else makes a pointer from an address.
#pragma once

#include "exec/sim/machine.h"

typedef enum { USE_READ = 1, USE_WRITE = 2, USE_UPDATE = USE_READ | USE_WRITE } Use;

// Where the lanes of one instruction access memory.
typedef struct {
  uint64_t address[WARP_LANES];  // generic
  unsigned char *host[WARP_LANES];
  uint32_t shared, global;  // the lanes that access each
  bool only_inputs;         // no lane's access can be part of a race
} Access;

typedef struct {
  Block *block;
  uint32_t offset;
} SharedPlace;

// The generic address that a term of the instruction holds in `space`.
uint64_t access_address(const Warp *warp, const PtxTerm *term, Space space, int lane);

// Resolves an access of `bytes`, aligned to its size, by each lane; or ends the launch.
void access_resolve(Warp *warp, const Instruction *in, const PtxTerm *term, Space space,
                    uint32_t mask, uint32_t bytes, Use use, Access *access);

// The same for one range.
unsigned char *access_global(Warp *warp, const Instruction *in, int lane, uint64_t address,
                             uint64_t bytes, uint32_t alignment, Use use);
SharedPlace access_shared(Warp *warp, const Instruction *in, int lane, uint64_t address,
                          uint64_t bytes, uint32_t alignment, Use use);

// The same for a range in either memory, which also goes into the history as the lane's access.
unsigned char *access_range(Warp *warp, const Instruction *in, int lane, uint64_t address,
                            uint32_t bytes, uint32_t alignment, Use use);

static inline bool is_shared_space(Space space) {
  return space == SPACE_SHARED || space == SPACE_CLUSTER;
}

// Of a generic address that has been resolved.
static inline SharedPlace shared_place(const Warp *warp, uint64_t address) {
  return (SharedPlace){&warp->block->cluster->blocks[(uint32_t)address >> RANK_SHIFT],
                       (uint32_t)low_bits(address, RANK_SHIFT)};
}

static inline uint64_t shared_address(const Block *block, uint32_t offset) {
  return SHARED_BASE + ((uint64_t)block->rank << RANK_SHIFT) + offset;
}

_Noreturn void access_fail_shared(const Warp *warp, const Instruction *in, int lane, int64_t offset,
                                  uint64_t bytes, bool writes);

// Ends a launch that has used up the steps or the sparse memory that the caller allowed it.
_Noreturn void excerpt_give_up(Machine *machine);
