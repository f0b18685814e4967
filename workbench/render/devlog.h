// Devlogs: devlogs/<design>.md, with a section for each version. People and agents write the prose.
// kwb writes only between its own markers, so whatever else is in the file survives.
#pragma once

#include "plan/plan.h"

const char *devlog_path(Arena *arena, const char *plan);

// Puts a tuned result into the table of the plan's section, in place of any for the same params and
// device. Rows that were measured on other sources of this version are dropped.
bool devlog_record(const Workspace *workspace, const Plan *plan, const Json *report,
                   const char *device, Error *error);
