// Libraries of headers that a plan may name. Where each lies is a fact of the machine, so the list
// is in the workspace's state, and travels with no plan.
#pragma once

#include "base/hash.h"
#include "base/text.h"

typedef struct Libraries Libraries;

// `list` is the path of libraries.json, which need not exist; or NULL.
Libraries *libraries_make(Arena *arena, const char *list);

// Appends the real paths of the named libraries' include roots, and adds all their files to `hash`.
bool libraries_find(Libraries *libraries, Arena *arena, Strings names, Strings *roots, Hash *hash,
                    Error *error);
