#include "exec/cuda/pipeline.h"

// Of a set of stages, those that no other in the set comes after.
static uint32_t latest(const uint32_t *after, uint32_t stages) {
  uint32_t kept = stages;
  for (int stage = 0; stage < MAX_STAGES; stage++) {
    if (stages >> stage & 1) kept &= ~after[stage];
  }
  return kept;
}

Lanes lanes_assign(const uint32_t *after, int stage_count) {
  Lanes lanes = {.stage_count = stage_count};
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

void pipeline_set(Pipeline *pipeline, const Launch *launch) {
  uint32_t after[MAX_STAGES] = {0};
  for (int i = 0; i < launch->stage_count; i++) after[i] = launch->stages[i].after;
  pipeline->launch = *launch;
  pipeline->lanes = lanes_assign(after, launch->stage_count);
}

bool pipeline_enqueue(const Driver *driver, const Pipeline *pipeline, const uint64_t *addresses,
                      const RankPlace *place, const Streams *streams, Error *error) {
  const Launch *launch = &pipeline->launch;
  const Lanes *lanes = &pipeline->lanes;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (!buffer_is_zeroed(buffer)) continue;
    const CUresult result =
        driver->cuMemsetD8Async(addresses[i], 0, (size_t)buffer->bytes, streams->of_lane[0]);
    if (!driver_check(driver, result, "zero the scratch", error)) return false;
  }
  bool ok = true;
  for (int i = 0; ok && i < launch->stage_count; i++) {
    Stage of_rank = launch->stages[i];
    if (place) of_rank.peer += place->rank;
    const Stage *stage = place ? &of_rank : &launch->stages[i];
    ok = driver_check(driver, lanes_enter(driver, lanes, streams, i), "order the stages", error) &&
         driver_launch_stage(driver, launch, addresses, place ? place->node : NULL, stage,
                             &pipeline->kernels[i], pipeline->functions[i],
                             streams->of_lane[lanes->of_stage[i]], error) &&
         driver_check(driver, lanes_leave(driver, lanes, streams, i), "order the stages", error);
  }
  return ok;
}
