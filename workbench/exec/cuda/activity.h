// The start and end of each kernel as the GPU stamped them, through CUPTI. Events would add 2 to
// 5 us, which is more than a decode kernel takes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

typedef struct Activity Activity;

// It has no kernel's name, since CUPTI can give that of a kernel which was unloaded before.
typedef struct {
  uint32_t launch;  // the same for all that one graph launch ran
  uint64_t node;    // a graph's nodes have consecutive ids, in the order in which they were made
  uint64_t start_ns, end_ns;
  bool is_kernel;  // and not a memset or a copy
} Record;

typedef LIST(Record) Records;

// NULL if CUPTI is missing, or another profiler holds it. It records until the process ends.
Activity *activity_start(void);

// What graphs have run since the last call, in the order of launches and then of starts.
Records activity_take(Activity *activity, Arena *arena);
