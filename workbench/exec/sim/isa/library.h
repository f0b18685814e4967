// The functions that a kernel may call without defining them: printf and assert.
#pragma once

#include "exec/sim/machine.h"

enum { MAX_LIBRARY_ARGUMENTS = 5 };

// Returns the function's result, or ends the launch.
uint64_t library_call(Warp *warp, const Instruction *in, int lane, const char *name,
                      const uint64_t arguments[MAX_LIBRARY_ARGUMENTS]);
