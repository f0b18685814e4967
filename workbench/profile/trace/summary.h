// A timeline in figures, few enough for a model to read whatever the kernel did.
#pragma once

#include "base/shape.h"
#include "profile/trace/timeline.h"

extern const Member TRACED_STAGE_SHAPE[];

// Without `timed` it has only the counts, and every time is null.
Json *summary_of_stage(Arena *arena, const Timeline *timeline, const StageTrack *stage, bool timed);

// What only the web pages need: finer `lanes`, and each SM's `sm_starts_us` and `sm_ends_us`.
Json *summary_picture(Arena *arena, const Timeline *timeline, const StageTrack *stage);
