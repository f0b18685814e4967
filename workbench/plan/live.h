// Ops with a live reference: PyTorch code, which the judge has a Python process run.
#pragma once

#include "plan/plan.h"

// Reads the op's Python files into `op->python_files`. Nothing is run. Any other op stays as it is.
bool live_load(Arena *arena, const Workspace *workspace, Op *op, Error *error);

// Fills in the problem's `live`, and marks the inputs that only the op's own generator can draw.
// Returns what the Python process must be told: {reference, files, params}.
const Json *live_pose(Arena *arena, const Op *op, const Params *params, Problem *problem);

// The op's `benchmark`, checked; NULL if it was not imported from one.
const Json *op_benchmark(const Op *op);
bool benchmark_check(const Op *op, Error *error);
