// Stalls by source line: Nsight Compute samples where warps stand, and nvdisasm says which line
// each instruction is of.
#pragma once

#include "program/program.h"

// The metrics that ncu is asked for, and what the names of those in the group start with.
#define STALL_METRICS "group:smsp__pcsamp_warp_stall_reasons," STALL_ENTRY_METRIC
#define STALL_ENTRY_METRIC "launch__function_pcs"
#define STALL_METRIC_PREFIX "smsp__pcsamp_warps_issue_stalled_"

// How often a warp was found at one instruction for one reason.
typedef struct {
  uint64_t offset;   // from the kernel's entry
  const char *kind;  // as in the counters' `stalls`, or `issuing` or `other`
  double count;
} StallSample;

typedef LIST(StallSample) StallSamples;

// From a kernel's row of `ncu --csv --page raw --print-metric-instances details`.
StallSamples stalls_read(Arena *arena, Strings headings, Strings row);

// The lines with the most samples. `listing` is what `nvdisasm --print-line-info-inline` printed.
// A line of a primitive or of the toolkit counts for the line of `sources` that called it.
Json *stalls_by_line(Arena *arena, StallSamples samples, const char *listing, const char *symbol,
                     Sources sources);
