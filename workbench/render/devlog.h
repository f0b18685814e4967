// Devlogs: devlogs/<design>.md, with a section for each version. People and agents write the prose.
// kwb writes only its tables, between its own markers, so whatever else is in the file survives.
#pragma once

#include "plan/plan.h"
#include "store/store.h"

typedef struct {
  const char *text;
  bool refuted;
} DevlogNote;

const char *devlog_path(Arena *arena, const char *plan);

// Whether the plan's devlog has a section for it.
bool devlog_covers(const Workspace *workspace, const char *plan);

// Gives the plan a section if it has none, adds the note, and brings the tables of all the design's
// versions up to date. Sets `devlog`, `section` and perhaps `next` in `result`.
// `note` and `result` may be NULL.
bool devlog_update(const Workspace *workspace, Store *store, const Plan *plan,
                   const DevlogNote *note, Json *result, Error *error);
