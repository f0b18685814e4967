// A survey of the files that the index covers: entries, and the headers of the primitives.
// It reads no file, so that it can be taken before every search.
#pragma once

#include <stdint.h>

#include "workspace/workspace.h"

#define PRIMITIVES_FOLDER "kernels/include/kwb"

typedef struct {
  const char *path;
  int64_t stamp;  // changes whenever the file does
} Sighting;

typedef struct {
  LIST(Sighting) files;
  size_t own_files;     // of the workspace's own layer
  int64_t fingerprint;  // of all paths and stamps
  double unsettled_s;   // how long to wait before what the files hold can be filed under the stamps
} Survey;

Survey survey_take(Arena *arena, const Workspace *workspace);
