// A trace: one launch of a plan's twin, in which each warp logs when it passes the source's marks.
#pragma once

#include "lab/evaluate.h"
#include "profile/trace/timeline.h"

extern const Member TRACE_SHAPE[];

// Traces the request, times it beside its twin where there is a GPU, and stores the run. In the
// simulator the request is made smaller if need be. Outputs are compared with the reference, but
// that is no full check. A kernel that fails gets a verdict, and `timeline` has no stages.
bool study_trace(Study *study, const Request *request, Attempt *attempt, Timeline *timeline,
                 Error *error);
