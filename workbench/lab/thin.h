// Thin cases: one of the request's sizes stays whole and the others are as small as can be, so that
// the loops, splits and grid along that size are as long as the request's.
#pragma once

#include "lab/cases.h"

// Whether `param` is a long size that the `earlier` cases leave untried, or try only in the request
// itself, where a short size beside it may take another path. The request is the first of them.
bool thin_is_wanted(const Request *request, size_t param, Cases earlier);

// Looks for a thin case for the size `param` within this load. If the whole size is too much, as
// much of it as fits will do. False unless that goes far beyond the `earlier` cases.
bool thin_find(const Request *request, size_t param, Cases earlier, double most_load,
               Request *thin);

// The thin case with a few rows in place of one: each dynamic size is 8 or more, if the request's
// is. A lost term may be 0 by chance, or cancel with others, in one row but not in eight.
Request thin_widened(const Request *request, Request thin);

// The load of a request, counting also the warps that it launches: in a thin case they do little
// else than start.
double thin_load(const Request *request);
