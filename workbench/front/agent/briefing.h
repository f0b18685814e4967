// What a model is told at the start of a fresh context about the work that was done before.
#pragma once

#include "front/agent/loop.h"

// The leaderboard and the versions from the store, the ends of the devlogs, and the model's last
// calls and words, in roughly `most_bytes`. A part that cannot be read is left out, since the
// model's own calls will say what is wrong.
const char *briefing_write(const Agent *agent, Arena *arena, size_t most_bytes);
