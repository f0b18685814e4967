// Lanes: a few warps' timelines as rows of letters, which the terminal prints and web pages paint.
#pragma once

#include "base/shape.h"
#include "profile/trace/timeline.h"

extern const Member LANE_SHAPE[];

// Upper case for work, and lower case for a wait.
char lanes_letter(const Timeline *timeline, int region);

// The first warp of each role in each warpgroup, for the typical block and for the slowest.
Json *lanes_draw(Arena *arena, const Timeline *timeline, const StageTrack *stage, int cells);
