// The reference of the kernel primitives: what kernels/include/kwb declares, with its comments and
// without its bodies. It is drawn from the headers on each call, so it cannot fall behind them.
#pragma once

#include "workspace/workspace.h"

// Markdown for all headers; or, given a `name` such as "warp_sum" or "kwb::Pack", for what is so
// named. Empty if there is no such thing, and NULL on failure.
const char *primitives_reference(Arena *arena, const Workspace *workspace, const char *name,
                                 Error *error);

// The public names in a header's source, members included.
Strings primitives_declared(Arena *arena, const char *source);
