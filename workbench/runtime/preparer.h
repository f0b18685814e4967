// A plan's `prepare`, ready to be run in the caller's context.
#pragma once

#include "lab/build.h"
#include "runtime/launcher.h"

typedef struct {
  const Launcher *launcher;  // NULL if the plan prepares nothing. Its scratch is what it makes.
  uint64_t form;             // equal where the same tensors give the same bytes; else 0
} Preparer;

// Keeps no pointer into the build.
bool preparer_make(Arena *arena, Host *host, const Build *build, Preparer *preparer, Error *error);

// Sets `prepared` in the info to {form, from}, if there is anything to prepare.
void preparer_describe(const Preparer *preparer, Json *info);

// Waits for the stream.
bool preparer_run(const Preparer *preparer, void *const *tensors, kwb_prepared *prepared,
                  CUstream stream, Error *error);

// Whether a launch may use what is in `prepared`, which may be NULL.
bool preparer_check(const Preparer *preparer, const kwb_prepared *prepared, Error *error);
