// Devlogs: devlogs/<design>.md, with a section for each version. People and agents write the prose.
// kwb writes only its tables, between its own markers, and keeps every other byte of the file.
#pragma once

#include "lab/study.h"

const char *devlog_path(Arena *arena, const char *plan);

// Whether the plan's devlog has a section for it.
bool devlog_covers(const Workspace *workspace, const char *plan);

// Gives each plan a section if it has none, and renews the tables of the plan, its children and the
// design's newest versions. This follows work that must not be lost, so a devlog that kwb may not
// change only sets `warning` in `result`.
bool devlog_update(const Study *study, Plans plans, Json *result, Error *error);

// The same for each plan whose table is different in `theirs`, another workspace's copy of `path`.
bool devlog_catch_up(const Study *study, const char *path, Bytes theirs, Json *result,
                     Error *error);

// An update that also adds a note, or fails. Sets `devlog`, `section` and perhaps `next`.
bool devlog_add(const Study *study, const Plan *plan, const char *text, bool refuted, Json *result,
                Error *error);
