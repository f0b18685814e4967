// A launch whose ranks run on a GPU each, as the device "cuda:0+1+2+3" asks.
//
// The judge's memory stays on the first GPU. Each rank's slices are copied to its own before a run
// and back after it, outside the graph, so that only the kernels are timed.
#pragma once

#include "exec/cuda/gpu.h"

typedef struct Spread Spread;

// NULL on failure. The assignment must outlive it.
Spread *spread_open(Gpu *gpu, const Assignment *assignment, Error *error);
void spread_close(Spread *spread);

// A NativeLaunch: forks the stream into one for each rank, launches there, and joins them.
bool spread_launch(void *spread, void *stream, Error *error);

void spread_copy_out(const Spread *spread);
void spread_copy_back(const Spread *spread);
