// Asynchronous copies without a tensor map, and the groups that all copies are waited for in.
#pragma once

#include "exec/sim/shadow.h"

// For reading shared memory on behalf of a bulk copy to global memory.
Accessor bulk_store_accessor(const Warp *warp, const Instruction *in, int lane);

// Takes the bytes now, and writes them only when the warp waits for them or the grid ends.
void late_write(Warp *warp, unsigned char *to, const unsigned char *from, uint32_t bytes,
                Combine combine, Type type);

// Makes all that are left. Returns whether there were any.
bool late_writes_land(Grid *grid);
