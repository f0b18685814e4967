#include "runtime/rank.h"

#include "runtime/network.h"

static bool check_network(const Launcher *launcher, const kwb_ranks *ranks, Error *error) {
  const kwb_network *network = ranks->network;
  const Launch *launch = &launcher->pipeline.launch;
  if (network && network->rank == ranks->rank && network->ranks == launch->ranks &&
      network->bytes >= launcher->network_bytes)
    return network_works(network, error);
  error_set(error, ERROR_BAD_INPUT, "the plan needs the network of rank %d of %d, with %zu bytes",
            ranks->rank, launch->ranks, launcher->network_bytes);
  return HINT(error, "open one with kwb_network_open");
}

static bool check_ranks(const Launcher *launcher, const kwb_ranks *ranks, Error *error) {
  const Launch *launch = &launcher->pipeline.launch;
  if (!launch->ranks) {
    error_set(error, ERROR_BAD_INPUT, "the plan has no ranks");
    return HINT(error, "launch it with kwb_kernel_launch");
  }
  if (!ranks || !ranks->peers || ranks->rank < 0 || ranks->rank >= launch->ranks) {
    error_set(error, ERROR_BAD_INPUT, "the plan needs a rank from 0 to %d, and %d peers",
              launch->ranks - 1, ranks_in_node(launch));
    return HINT(error, "list every rank of this node in `peers`, this one included");
  }
  return !launch->nodes || check_network(launcher, ranks, error);
}

static void locate(const Launcher *launcher, const kwb_ranks *ranks, NodeAddresses *node) {
  const Launch *launch = &launcher->pipeline.launch;
  uint64_t *own = node->of_peer[ranks->rank % ranks_in_node(launch)];
  for (int i = 0; i < launch->buffer_count; i++) {
    node->multicast[i] = ranks->multicast ? launcher_address(launcher, ranks->multicast, i) : 0;
    for (int peer = 0; peer < ranks_in_node(launch); peer++)
      node->of_peer[peer][i] = launcher_address(launcher, &ranks->peers[peer], i);
    if (launch->buffers[i].init == INIT_RING_COUNTS) own[i] = (uintptr_t)ranks->network->counts;
  }
  if (launch->nodes) ranks_locate_network(launch, (uintptr_t)ranks->network->memory, own);
}

// Only what the kernels are given must be there.
static bool check_reached(const Launcher *launcher, int rank, const NodeAddresses *node,
                          Error *error) {
  const Launch *launch = &launcher->pipeline.launch;
  for (int i = 0; i < launch->argument_count; i++) {
    const Argument aimed = ranks_aim(launch, launch->arguments[i], rank);
    if (aimed.kind != ARGUMENT_BUFFER || !launch->buffers[aimed.index].bytes) continue;
    const Buffer *buffer = &launch->buffers[aimed.index];
    const bool is_multicast = aimed.reach == REACH_MULTICAST;
    const uint64_t *addresses = is_multicast ? node->multicast : node->of_peer[aimed.peer];
    if (launcher_check_buffer(launcher, buffer, addresses[aimed.index], error)) continue;
    if (is_multicast) error_place(error, "in `multicast`");
    if (!is_multicast) error_place(error, "in peer %d", aimed.peer);
    return false;
  }
  return true;
}

bool rank_enqueue(const Launcher *launcher, const kwb_ranks *ranks, CUstream stream, Error *error) {
  if (!check_ranks(launcher, ranks, error)) return false;
  const Launch *launch = &launcher->pipeline.launch;
  NodeAddresses node;
  locate(launcher, ranks, &node);
  const uint64_t *own = node.of_peer[ranks->rank % ranks_in_node(launch)];
  const RankPlace place = {ranks->rank, &node};
  return check_reached(launcher, ranks->rank, &node, error) &&
         launcher_enqueue_at(launcher, own, &place, stream, error);
}
