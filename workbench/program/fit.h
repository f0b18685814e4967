// The limits that can be checked only after compiling, when registers and parameters are known.
#pragma once

#include "program/image.h"
#include "program/target.h"
#include "program/verdict.h"

// Records `invalid` in `finding` if a stage does not fit its kernel or the target.
void routine_check_fit(Arena *arena, const Routine *routine, const Target *target,
                       Finding *finding);

int64_t stage_threads(const Stage *stage, const Kernel *kernel);  // in each block
Occupancy stage_occupancy(const Routine *routine, const Stage *stage, const Target *target);
