// Each version's best, for every shape and device that an op has been run at.
#pragma once

#include "lab/study.h"

// [{params, device, target, cache, floor_us, entries[]{plan, tiling, time_us, run, current}}], the
// most recently used first, each with its fastest entry first. Only runs that passed a full check
// count, of the op as it is now. An entry is not `current` if its plan has changed or gone since.
// The simulator's boards have no times. `params`, which may be NULL, keeps the boards that agree.
Json *leaderboards_of(Lab *lab, Arena *arena, const Op *op, const Json *params, Error *error);
