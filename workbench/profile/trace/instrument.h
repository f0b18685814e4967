// The traced twin of a routine: the same kernels with probes, and a scratch buffer for their logs.
#pragma once

#include "lab/build.h"
#include "profile/trace/timeline.h"

typedef struct {
  Routine routine;
  Marks marks;
  Strings unseen;  // marks that got no probe, as they are in functions that were not inlined
  int buffer;      // the one with the logs
  LogLayout logs[MAX_STAGES];
} Twin;

// Lays out the logs. The routine can run once the twin has been assembled.
bool twin_open(const Build *build, Twin *twin, Error *error);

// Builds the routine for the logs as they now are.
bool twin_assemble(Study *study, const Build *build, Twin *twin, Error *error);

// Gives more room to each log that was too short, at the cost of logging fewer blocks if need be.
// Returns whether any has grown, and then the twin must be assembled again.
bool twin_grow(Twin *twin, const Timeline *timeline);
