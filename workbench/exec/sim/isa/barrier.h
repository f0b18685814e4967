// The named barriers of a block, and the barrier of a cluster.
#pragma once

#include "exec/sim/machine.h"

// Threads that have exited are waited for no longer.
void barriers_note_exit(Warp *warp);
