// Finding races in shared memory, by what happens before what.
//
// Each word remembers its last write and its latest reads, as an agent and that agent's time. A
// warp is an agent. So is each source of asynchronous accesses: its time reaches a warp's clock
// only through the wait that the rules demand, so such an access stays in flight for as long as it
// may, whatever order the warps happen to run in.
#pragma once

#include "exec/sim/machine.h"

// A warp's agents, from `warp->agent` on.
enum {
  AGENT_THREADS,
  AGENT_FENCED,    // how many of the threads' writes a proxy fence has shown to TMA and wgmma
  AGENT_COPIES,    // cp.async; its time is the group
  AGENT_STORES,    // bulk copies out of shared memory
  AGENT_PRODUCTS,  // wgmma, with the first warp of a warpgroup
  AGENTS_PER_WARP
};

// Agent 0 is the previous kernel, whose time is 1 after griddepcontrol.wait. Then come the warps',
// and then one for each mbarrier.
enum { AGENT_PREVIOUS_KERNEL, FIRST_WARP_AGENT, MBARRIER_AGENTS_PER_BLOCK = 160 };

enum { SEVERAL_LANES = WARP_LANES, ANY_LANE };

typedef struct {
  uint32_t time;  // 0 for no access
  uint32_t pc : 31;
  uint32_t strong : 1;  // atomic or volatile; two such never race
  uint16_t agent;
  uint8_t lane;
  uint8_t bytes;  // which of the word's
} Stamp;

struct Cell {
  Stamp write, reads[2];
  uint8_t written;  // the bytes that anything ever wrote
  bool is_gap;      // between variables
};

typedef struct {
  const Warp *warp;
  const Instruction *in;
  const uint32_t *clock;  // what is known to have happened
  Stamp stamp;
  int lane;
  unsigned warp_agents;  // for TMA and wgmma, which see their writes only after a fence; else 0
} Accessor;

Accessor accessor_thread(const Warp *warp, const Instruction *in, int lane);
Accessor accessor_async(const Warp *warp, const Instruction *in, int lane, int agent,
                        uint32_t time);

// The bytes must lie within the block's shared memory. Call these before the access itself.
void shadow_read(const Accessor *accessor, Block *block, uint32_t offset, uint32_t bytes);
// Writing what is there already races with nothing. `data` may be NULL if it is not known.
void shadow_write(const Accessor *accessor, Block *block, uint32_t offset, uint32_t bytes,
                  const void *data);
// Checks that the last write has happened, and leaves no trace.
void shadow_glance(const Accessor *accessor, Block *block, uint32_t offset);

void shadow_reset(Block *block);
// Checks that no other block may still be using the memory of one that ends.
void shadow_check_exit(const Warp *last);

void clock_join(const Cluster *cluster, Clock into, const uint32_t *from);
void clock_clear(const Cluster *cluster, Clock clock);
// Publishes all that the warp has done and seen.
void clock_release(Warp *warp, Clock into);

static inline void clock_acquire(Warp *warp, const uint32_t *from) {
  clock_join(warp->block->cluster, warp->clock, from);
}

// Orders the accesses of the warp's lanes among themselves.
static inline void clock_tick(Warp *warp) {
  warp->clock[warp->agent]++;
}

// Marks all but the newest `pending` groups as complete.
void groups_wait(Warp *warp, Groups *groups, int agent, uint64_t pending);
