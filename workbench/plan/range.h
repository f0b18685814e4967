// A range: all params that lie between two sets, which differ only in integers.
#pragma once

#include "plan/param.h"

typedef struct {
  Params low, high;
} Range;

// Widens the params that the object `given` names, each as [1, 4096] or "1..4096".
bool range_read(Arena *arena, ParamList list, const Json *given, Range *range, Error *error);

// The params that have more than one value. Bit i stands for param i.
uint32_t range_open_params(ParamList list, const Range *range);

bool range_holds(ParamList list, const Range *range, const Params *params);

typedef LIST(Params) Points;

// A grid of at most `most` points that includes the corners, and is even in the logarithm of each
// param. The op's rules may refuse some.
Points range_sample(Arena *arena, ParamList list, const Range *range, size_t most);

// The least power of two that is at least the size, or the size if there is none.
int64_t size_rounded_up(int64_t size);
