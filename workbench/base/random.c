#include "base/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

uint64_t random_fresh(void) {
  uint64_t value;
  if (getentropy(&value, sizeof value) != 0) abort();  // only before Linux 3.17
  return value;
}

// SplitMix64.
uint64_t random_next(uint64_t *state) {
  uint64_t z = *state += 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31);
}

char *random_id(Arena *arena) {
  return str_format(arena, "%016" PRIx64 "%016" PRIx64, random_fresh(), random_fresh());
}
