// A study: one request's use of the lab, with its device, its target and its seed.
#pragma once

#include "exec/capabilities.h"
#include "lab/lab.h"
#include "plan/posed.h"
#include "plan/targets.h"

typedef struct {
  const char *target;  // NULL: the GPU's, else h100
  const char *device;  // NULL or "auto", "cuda:N", "sim"
  bool executes;       // if not, no worker is started unless an unknown GPU must be asked
  int64_t seed;        // negative for a fresh one
  double timeout_s;    // 0 for the defaults
  bool warm;
  bool sanitize;
  double size_limit;      // 0 for 1
  const Json *tolerance;  // as the caller gave it, or NULL
} StudyOptions;

// See lab/meet.h.
typedef struct {
  const char *folder;  // NULL if this process runs all nodes
  int node, nodes;
} StudyMeeting;

typedef struct {
  Lab *lab;
  Arena *arena;  // long loops swap in one of their own
  Watch *watch;
  Workspace workspace;  // the lab's; a request may add drafts to its copy
  Targets targets;
  const Target *target;
  const Device *device;     // NULL unless it executes
  const char *device_name;  // what runs are filed under: the GPU's name, or "sim"
  const char *gpu_error;    // why `auto` could not use the machine's GPU, with the remedy
  Capabilities can;         // the device's; none without one
  uint64_t seed;
  double timeout_s;
  bool warm;
  bool sanitize;
  double size_limit;      // the greatest load that the simulator runs whole
  const Json *tolerance;  // see lab/tolerance.h; NULL for the op's own bound
  StudyMeeting meeting;
  bool expects_failure;  // so a check prepares no further case until one has passed
  const Image *scans;
  const char *toolchain;
} Study;

bool study_open(Lab *lab, Arena *arena, Watch *watch, StudyOptions options, Study *study,
                Error *error);

// One that only reads the store, and asks nothing of a GPU.
bool study_open_for_reading(Lab *lab, Arena *arena, Watch *watch, Study *study, Error *error);

// Fills in `toolchain`, which `study_open` does only for a study that executes.
bool study_find_toolchain(Study *study, Error *error);

// The op at these params, as this study asks it.
const Posed *study_pose(const Study *study, const Op *op, const Params *params, Error *error);

// Which parts of an image its device runs, for `routine_pack`.
unsigned study_image_parts(const Study *study);

// A job with the seed and, on a GPU, the judge's own kernels in it.
Packet study_job(const Study *study, const char *kind);
void study_add_question(const Study *study, Packet *job, const Question *question);
void study_add_routine(const Study *study, Packet *job, const Routine *routine);
void study_add_baseline(Packet *job, const char *name, const Json *params);
bool study_run(Study *study, const Packet *job, Answer *answer, Error *error);

// What `kwb target --measure` stored for this device, or NULL.
bool study_ceilings(const Study *study, Json **ceilings, Error *error);
bool study_measure_ceilings(Study *study, Json **ceilings, Error *error);
