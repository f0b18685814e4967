// The names of ops and plans, which share one namespace, and the versions of a design:
// `name`, `name_v2`, `name_v3`.
#pragma once

#include "workspace/workspace.h"

typedef struct {
  const char *name;
  const char *op;    // the folder that it lies in
  const char *path;  // of its JSON file
  bool is_op;
} Entry;

typedef LIST(Entry) Entries;

// Letters, digits and underscores, starting with a letter: fit for a file and for a C symbol.
bool name_check(const char *name, Error *error);

// Whether a shipped op or plan has the name, and a new plan of `op` may take it all the same; or a
// new op, if `op` is NULL. Otherwise each name that kwb adds would break a program that uses it.
bool name_gives_way(const Workspace *workspace, const char *name, const char *op);

// The names of an op's plans, in natural order: v9 comes before v10.
Strings op_plans(Arena *arena, const Workspace *workspace, const char *op);

// Every op, each followed by its plans.
Entries names_list(Arena *arena, const Workspace *workspace);

// Fails with a suggestion if there is no such op or plan, or if the name is taken twice.
bool names_find(Arena *arena, const Workspace *workspace, const char *name, Entry *entry,
                Error *error);

// The same, and an op's name is refused.
bool names_find_plan(Arena *arena, const Workspace *workspace, const char *name, Entry *entry,
                     Error *error);

const char *name_design(Arena *arena, const char *name);  // "gemm_hopper" for "gemm_hopper_v3"
int name_version(const char *name);                       // 3; or 1, with no suffix
