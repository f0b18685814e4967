// The time.
#pragma once

#include "base/arena.h"

// Seconds since some fixed moment, never going back.
double clock_seconds(void);

// Now, as "2031-05-17T09:30:00.123Z".
char *clock_stamp(Arena *arena);

void clock_sleep(double seconds);
