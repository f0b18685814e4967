// Other settings of a request: the same sizes, with other features or another tiling. Each compiles
// to a binary of its own, so unlike lab/variations.h they are no part of the request's check.
#pragma once

#include "plan/request.h"

typedef LIST(Request) Settings;

// With every feature and static float changed; with every field of the tiling at its first value;
// and at its last. Each goes only as far as the rules admit. The request must be valid, and its
// tiling complete.
Settings settings_of(Arena *arena, const Request *request);
