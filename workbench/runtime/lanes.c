#include "runtime/lanes.h"

// Of a set of stages, those that no other in the set comes after.
static uint32_t latest(const uint32_t *after, uint32_t stages) {
  uint32_t kept = stages;
  for (int stage = 0; stage < MAX_STAGES; stage++) {
    if (stages >> stage & 1) kept &= ~after[stage];
  }
  return kept;
}

Lanes lanes_assign(const uint32_t *after, int stage_count) {
  Lanes lanes = {0};
  uint32_t members[MAX_STAGES] = {0};
  uint32_t all = 0;
  for (int stage = 0; stage < stage_count; stage++) {
    // A lane will do if all that is on it must come first anyway.
    int lane = 0;
    while (members[lane] & ~after[stage]) lane++;
    lanes.count = MAX_OF(lanes.count, lane + 1);
    lanes.of_stage[stage] = lane;
    lanes.waits[stage] = latest(after, after[stage]) & ~members[lane];
    lanes.awaited |= lanes.waits[stage];
    if (lane > 0 && !after[stage]) lanes.forks |= 1U << stage;
    members[lane] |= 1U << stage;
    all |= 1U << stage;
  }
  lanes.joins = latest(after, all) & ~members[0];
  lanes.awaited |= lanes.joins;
  return lanes;
}
