// Random numbers: fresh ones from the system, and repeatable streams from a seed.
#pragma once

#include <stdint.h>

#include "base/arena.h"

uint64_t random_fresh(void);

// The next number of the stream whose state this is. Any state is a good seed.
uint64_t random_next(uint64_t *state);

// 32 hex digits that no other machine will come up with.
char *random_id(Arena *arena);
