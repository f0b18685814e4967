// A survey of the files that the index covers: entries, and the headers of the primitives.
// It reads no file, so that it can be taken before every search.
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "workspace/workspace.h"

#define PRIMITIVES_FOLDER "kernels/include/kwb"

typedef struct {
  const char *path;
  int64_t stamp;  // changes whenever the file does
} Sighting;

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  pthread_t thread;
  bool running;
  // The rest is known after `survey_wait`.
  LIST(Sighting) files;
  size_t own_files;     // of the workspace's own layer
  int64_t fingerprint;  // of all paths and stamps; not negative
  double unsettled_s;   // how long to wait before reading the files, for their stamps to hold
} Survey;

// Starts a survey in the background.
Survey *survey_open(const Workspace *workspace);
const Survey *survey_wait(Survey *survey);
void survey_close(Survey *survey);
