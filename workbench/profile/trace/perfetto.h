// A timeline as Chrome's trace events in JSON, which ui.perfetto.dev opens.
#pragma once

#include "profile/trace/timeline.h"

// Each stage is a process with its blocks on their SMs. Then each block is one, with a thread for
// each warp, for as many blocks as a viewer can bear: the slowest, the typical, and then in order.
Bytes perfetto_text(Arena *arena, const Timeline *timeline);
