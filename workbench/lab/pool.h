// Checking a kernel on a pool of pages that is too large to have a copy of.
#pragma once

#include "lab/study.h"

// The op as the judge is to ask it of the request: `whole`, or the same with only the last pages of
// its pool.
const Posed *pool_cut_down(const Study *study, const Request *request, const Posed *whole);
