// The matrix products of a warpgroup.
#pragma once

#include "exec/sim/machine.h"

// Ends the launch if the instruction uses a sum that a wgmma has yet to finish.
void wgmma_check_registers(const Warp *warp, const Instruction *in, uint32_t mask);
