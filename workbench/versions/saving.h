// Saving ops and versions of plans without losing any.
//
// A tool overwrites only what is provisional: files that a tool wrote, that nobody has changed
// since, and that no pass rests on. Callers hold the workspace's lock from asking to saving.
#pragma once

#include "store/store.h"
#include "versions/revision.h"

// Marks the files that were just saved for an op or plan as provisional.
bool versions_mark_provisional(const Workspace *workspace, Store *store, const char *name,
                               Drafts files, Error *error);

// The paths that may be overwritten under this name: none unless it is provisional.
bool versions_provisional_paths(const Workspace *workspace, Store *store, Arena *arena,
                                const char *name, Strings *paths, Error *error);

// The name after the newest version of the design, counting those that only the store remembers.
const char *versions_next_name(const Workspace *workspace, Store *store, Arena *arena,
                               const char *name, Error *error);

// Fails if one of the files exists with other content and is not among `overwritable`.
bool versions_check_free(const Workspace *workspace, Arena *arena, Drafts files,
                         Strings overwritable, Error *error);

// The same for the files of an op, which may replace a provisional one or one that gives way.
bool versions_check_op_free(const Workspace *workspace, Store *store, Arena *arena,
                            const char *name, Drafts files, Error *error);

// Writes the files in order, so the definition goes last.
bool versions_save(const Workspace *workspace, Drafts files, Error *error);

// A view of the workspace as it will be once the files are saved.
Workspace versions_preview(const Workspace *workspace, Drafts files);

Json *versions_paths(Arena *arena, Drafts files);
