#include "exec/executor.h"

#include <math.h>

#include <string.h>

#include "exec/cuda/cuda.h"
#include "exec/scripted.h"
#include "exec/sim/sim.h"

Executor *executor_open(const char *device, Error *error) {
  if (str_starts(device, "cuda:")) return cuda_open(device + strlen("cuda:"), error);
  return str_equal(device, "scripted") ? scripted_open(error) : sim_open();
}

void assignment_locate(const Assignment *assignment, int node, NodeAddresses *located) {
  const Launch *launch = &assignment->routine->launch;
  ranks_locate(launch, assignment->addresses, node, located);
  for (int peer = 0; assignment->part && peer < ranks_in_node(launch); peer++)
    ranks_locate_network(launch, assignment->part->networks[peer], located->of_peer[peer]);
}

int launch_rounds(const Launch *launch, uint64_t order) {
  bool has_plain_scratch = false;
  for (int i = 0; i < launch->buffer_count; i++) {
    const Buffer *buffer = &launch->buffers[i];
    if (!buffer->present) continue;
    if (buffer->role == ROLE_INOUT) return 1;
    has_plain_scratch |= buffer->role == ROLE_SCRATCH && buffer->init == INIT_POISON;
  }
  if (launch->nodes) return order == ORDER_DESCENDING ? 1 : NETWORK_ROUNDS;
  const bool can_race = launch->ranks > 1 && has_plain_scratch;
  return can_race && order == ORDER_ASCENDING ? 2 : 1;
}

Finding executor_take_finding(Executor *executor) {
  const Finding finding = executor->finding;
  if (!executor->lost) executor->finding = (Finding){0};
  return finding;
}

Span span_of_no_parts(void) {
  Span span = {0};
  for (int i = 0; i < MAX_SPAN_PARTS; i++) span.stage_start_us[i] = span.stage_us[i] = NAN;
  return span;
}
