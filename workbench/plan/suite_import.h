// Suites in other people's formats, turned into the rows of our own.
#pragma once

#include "base/file.h"
#include "base/json.h"

// A problem of CUTLASS's heuristics list. NULL if no op answers it.
Json *suite_row_from_cutlass(Arena *arena, const Json *json, Error *error);

// A sheet with a heading and a problem in each row. The result has an item for each row of the
// sheet: null for the heading and for empty rows.
Json *suite_rows_from_csv(Arena *arena, Bytes bytes, Error *error);
