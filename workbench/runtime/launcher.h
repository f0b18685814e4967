// A routine that has passed, ready to be enqueued on the caller's streams without allocating.
#pragma once

#include "exec/cuda/pipeline.h"
#include "include/kwb.h"
#include "runtime/host.h"

typedef struct {
  Host *host;
  Pipeline pipeline;            // with ranks, a buffer's size is that of one rank's part
  size_t offsets[MAX_BUFFERS];  // of scratch, each in the region of its kind
  size_t scratch_bytes;
  size_t zeros_bytes;
  size_t network_bytes;
  size_t prepared_bytes;
  unsigned alignment;  // of tensors, unless they may have any
} Launcher;

// Keeps no pointer into the routine. If `chained`, its first stage may overlap the caller's work.
const Launcher *launcher_make(Arena *arena, Host *host, const Routine *routine, bool chained,
                              Error *error);

// Where a buffer lies in this memory; 0 if that lacks it.
uint64_t launcher_address(const Launcher *launcher, const kwb_peer *memory, int index);

// Whether a buffer may lie at this address.
bool launcher_check_buffer(const Launcher *launcher, const Buffer *buffer, uint64_t address,
                           Error *error);

// `addresses` holds each buffer's, and `place` is NULL for a plan without ranks.
bool launcher_enqueue_at(const Launcher *launcher, const uint64_t *addresses,
                         const RankPlace *place, CUstream stream, Error *error);

// `prepared` holds what the plan's `prepare` made, if it has one.
bool launcher_enqueue(const Launcher *launcher, void *const *tensors, void *scratch,
                      const void *prepared, CUstream stream, Error *error);
