// Counting what each instruction asks of memory.
#pragma once

#include "exec/sim/access.h"

struct Traffic {
  uint64_t lanes;
  uint64_t executed;                   // by a warp
  uint64_t read_bytes, written_bytes;  // of global memory
  uint64_t sectors;
  uint32_t width_bytes;  // of one lane's access to global memory; 0 for bulk copies
  uint64_t shared_bytes, shared_requests;
  uint64_t wavefronts, ideal_wavefronts;
};

void traffic_count(Warp *warp, const Instruction *in, const Access *access, uint32_t bytes,
                   Use use);

// One contiguous piece of a bulk copy.
void traffic_count_range(Warp *warp, const Instruction *in, uint64_t address, uint64_t bytes,
                         Use use);

// Adds {"kernel", "instructions", "lanes", "lines": [...]} to `stages`, as profile/counts.h
// describes.
void traffic_write(const Grid *grid, Json *stages);
