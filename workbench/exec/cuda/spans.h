// Turns the records of one launch of a graph into its time, whole and part by part.
#pragma once

#include "exec/cuda/activity.h"
#include "exec/executor.h"

// What tells a graph's records apart. The lists are in the order of the capture.
typedef struct {
  LIST(size_t) kernel_nodes;  // the place of each kernel among the nodes
  LIST(size_t) parts;         // the part of the span of each kernel; empty for a library's work
  bool is_joined;             // a part's kernels are a link's stages, and not a stage's ranks
} GraphOutline;

// The records are in the order of their starts. If a kernel's is missing, the time is NaN.
Span span_of_records(const GraphOutline *outline, Records records);
