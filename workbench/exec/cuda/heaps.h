// The memory of ranks that have a GPU each: a heap on every GPU, all of one size, which all of them
// can reach. A buffer lies at the same offset in each.
#pragma once

#include "exec/cuda/driver.h"

typedef struct {
  CUmemGenericAllocationHandle pages;  // 0 until made
  CUdeviceptr address;                 // 0 until reserved
  bool mapped;
} Heap;

typedef struct {
  int count;
  CUdevice devices[MAX_PEERS];
  size_t bytes;
  Heap of_rank[MAX_PEERS];
  Heap multicast;  // all of them at once, if it was asked for
} Heaps;

// `count`, `devices` and `bytes` must be set; `bytes` is rounded up. Close them after a failure
// too.
bool heaps_open(const Driver *driver, Heaps *heaps, bool multicast, Error *error);
void heaps_close(const Driver *driver, Heaps *heaps);
