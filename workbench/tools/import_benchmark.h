// What the importers of benchmarks share.
#pragma once

#include "interop/benchmarks.h"
#include "tools/tool.h"

// clang-format off
#define IMPORT_LIMIT_ARG {"size_limit", ARG_NUMBER, ARG_EXPERT, "Try problems on the CPU up to this many times 64 MB", NULL}
// clang-format on

// `ops`, `error_share` and `untried`.
extern const Member IMPORTED_SHAPE[];

bool tool_import(const Context *context, const Json *args, ImportOptions options, Imports *imports,
                 Json *result, Error *error);
void view_imported(Screen *screen, const Json *result);

// Adds a row for each workload of the op.
void imported_add_rows(const Imported *imported, Json *rows);
