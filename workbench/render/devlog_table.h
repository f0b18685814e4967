// The table in a devlog's section: a version against its parent, from stored runs of exactly the
// sources that each has now.
#pragma once

#include "plan/plan.h"
#include "store/store.h"

typedef struct {
  const char *text;  // Markdown, ending in a newline
  const char *next;  // what would fill its gaps; NULL if it has none
} DevlogTable;

// `earlier` holds the rows that the file has for these same sources. Those for which the store
// knows nothing stay, since they were measured on another machine.
bool devlog_table(Arena *arena, const Workspace *workspace, Store *store, const Plan *plan,
                  Strings earlier, DevlogTable *table, Error *error);

// Whether kwb wrote this line of a table, and whether it is a row of results.
bool devlog_table_owns(const char *line);
bool devlog_table_is_row(const char *line);
