// The operations of atomics and reductions.
#pragma once

#include "exec/sim/ptx/ptx.h"

#define COMBINES "add min max inc dec and or xor noftz "

uint64_t combine_values(Combine combine, Type type, uint64_t old, uint64_t value);

// Combines an array into another, element by element. With COMBINE_NONE it copies.
void combine_bytes(Combine combine, Type type, unsigned char *into, const unsigned char *from,
                   size_t bytes);
