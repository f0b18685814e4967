// The values that the constants of plans' models have on one target.
#pragma once

#include "plan/plan.h"
#include "program/target.h"

// The target's file with this ending: ".json" has the values, and ".csv" what they were fitted to.
const char *fitted_path(Arena *arena, const Target *target, const char *ending);

// The target with the values of its file, or as it is if it has none. NULL on failure.
const Target *fitted_load(Arena *arena, const Workspace *workspace, const Target *target,
                          Error *error);

// The value as the plan has it, unless the target has one that was fitted to this very model.
double fitted_value(const Target *target, const ModelConstant *constant);

// Replaces the target's file.
bool fitted_save(const Workspace *workspace, const Target *target, const ModelConstant *constants,
                 const double *values, size_t count, Error *error);
