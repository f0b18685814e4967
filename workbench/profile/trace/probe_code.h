// The PTX of each probe. It has no line break, so that the lines around it keep their numbers.
#pragma once

#include "profile/trace/probes.h"

void probe_write_parameters(Text *ptx);

// At the start of a kernel's body. `launch` may be NULL.
void probe_write_opening(Text *ptx, const ProbedLaunch *launch);

void probe_write_mark(Text *ptx, MarkKind kind, size_t index);

// Before a thread ends. `guard` is the condition on which it does, such as "!%p1", or NULL.
void probe_write_closing(Text *ptx, const char *guard);
