// Spreading a pipeline over streams, so that stages which may run side by side do.
#pragma once

#include "program/launch.h"

// Lane 0 is the caller's stream. In each mask, bit i stands for stage i.
typedef struct {
  int count;
  int of_stage[MAX_STAGES];
  uint32_t waits[MAX_STAGES];  // the stages on other lanes that must end before this one starts
  uint32_t forks;              // first on a side lane, and after nothing but the caller's work
  uint32_t joins;              // on side lanes, and waited for only at the end
  uint32_t awaited;            // all that something waits for
} Lanes;

// `after` holds each stage's mask of all that come before it.
Lanes lanes_assign(const uint32_t *after, int stage_count);
