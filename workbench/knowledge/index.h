// The knowledge base's index. The files are the truth: every question first brings the index up to
// date with them, and an index that is damaged is made anew.
#pragma once

#include "base/json.h"
#include "workspace/workspace.h"

// Adds `entries[]{id, title, category, summary, snippet, evidence}`, best first, and `total`.
// Adds `problems[]{path, message}` if some files are faulty. Any text is a fine `query`.
bool index_search(const Workspace *workspace, const char *query, int64_t limit, Json *result,
                  Error *error);

// These give arrays of {id, path, title, summary, trigger, weight, evidence}, or NULL.
Json *index_list(Arena *arena, const Workspace *workspace, Error *error);
Json *index_find(Arena *arena, const Workspace *workspace, const char *id, Error *error);
Json *index_triggered(Arena *arena, const Workspace *workspace, Error *error);  // with a trigger
