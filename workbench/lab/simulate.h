// Running one request in the simulator, whatever the study's own device is.
#pragma once

#include "lab/build.h"

typedef struct {
  Request request;     // what ran: the one given, or a smaller one with its tiling
  const Posed *posed;  // NULL if it cannot be made small enough; nothing ran then
  Build build;
  Finding finding;
  const Json *stages;  // their memory traffic, if that was counted
} Simulation;

// The request must be valid, and its tiling complete. It runs on inputs of one distribution.
bool study_simulate(const Study *study, const Request *request, int distribution, bool count,
                    Simulation *simulation, Error *error);

// A GPU says only that a kernel faulted or hung. This runs the same case in the simulator, and adds
// to the finding where that happened, if the simulator sees it too.
bool study_replay(const Study *study, const Request *request, Finding *finding, Error *error);
