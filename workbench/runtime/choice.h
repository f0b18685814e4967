// Choosing from the store what leaves the workbench: for one call, or for all tuned shapes.
#pragma once

#include "lab/build.h"

// What the store knows of a binary: a plan's version with its tiling and static params.
typedef struct {
  const Json *passed;  // a run that passed a full check on the study's device, or NULL
  const Json *failed;  // one that was wrong or faulted anywhere, or NULL
} Standing;

typedef struct {
  Build build;
  Standing standing;
  const Json *tuned;  // the run that makes it the best at exactly these params, or NULL
} Choice;

typedef LIST(Choice) Choices;

// The given tiling, else the shipped choice for these params, else the defaults. `plan` and
// `tiling` may be NULL. Fails if that cannot be launched, or is known to be wrong.
bool choice_untuned(Study *study, const Op *op, const char *plan, const Params *params,
                    const Json *tiling, Choice *choice, Error *error);

// The best at each set of params that has been timed and agrees with the object `wanted`.
// `plan` narrows it to one plan, and may be NULL.
bool choices_tuned(Study *study, const Op *op, const char *plan, const Json *wanted,
                   Choices *choices, Error *error);

// The best stored for these params; else that of the nearest tuned shape within a factor of two;
// else the untuned one. A `tiling`, if given, overrides the store. A binary that has not passed yet
// is checked now, and one that fails is an error.
bool choice_for_call(Study *study, const Op *op, const char *plan, const Params *params,
                     const Json *tiling, Choice *choice, Error *error);
