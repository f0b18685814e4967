// Filling the cache with all that tuning a plan will compile, for a machine that cannot.
#pragma once

#include "lab/study.h"

// Compiles each valid tiling, at the request's params and at those of every case of its check.
// Adds the numbers of `tilings`, and of `builds` by verdict, to `result`.
bool precompile_space(Study *study, const Request *request, Json *result, Error *error);
