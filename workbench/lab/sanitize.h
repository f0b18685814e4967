// Running a check once more under NVIDIA's compute-sanitizer.
#pragma once

#include "lab/study.h"

// Replaces `finding` with a fault if the sanitizer finds a bad access or a shared-memory race.
// Large problems are left out. The simulator makes these checks by itself, so there it does
// nothing.
bool sanitize_job(Study *study, Packet *job, const Problem *problem, Finding *finding,
                  Error *error);
