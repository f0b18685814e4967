// Variants: the chooser's answers as they leave the workbench, built and with their evidence.
#pragma once

#include "lab/build.h"
#include "tune/choose.h"

typedef struct {
  Build build;
  ChosenBy chosen_by;
  const Run *tuned;   // the time that makes it the best at exactly these params, or NULL
  const Run *passed;  // a full check on the chooser's device that covers these params, or NULL
  // What the binary's passes cover, as `ledger_covers` gives it; for an export, also its own
  // params. It is empty if the binary has never passed, and NULL for a call that `passed` covers.
  const Json *covers;
} Variant;

typedef LIST(Variant) Variants;

// Each function fails if a choice cannot be launched, or its binary has failed. `tiling` may be
// NULL.

// One for each stored or shipped shape that agrees with the object `wanted`. Unless a stored one
// does, the shape that `wanted` makes with the op's defaults comes first; with a tiling or
// `defaults`, it is the only one.
bool variants_for_export(Chooser *chooser, const Json *wanted, const Json *tiling, bool defaults,
                         Variants *variants, Error *error);

// The one for a choice, whether or not it has passed.
bool variant_build(Chooser *chooser, const Choice *choice, Variant *variant, Error *error);

// Starts what building and checking the request will wait for: the compilers, and the worker.
void variant_prefetch(Chooser *chooser, const Request *request);

// What `passed` would be.
const Run *variant_find_pass(Chooser *chooser, const Request *request);

// Says that the request cannot be served because of this finding. Returns false.
bool variant_refuse(Arena *arena, const Request *request, const Finding *finding, Error *error);

// The one for a call. If no pass of its binary covers the params, it is checked now.
bool variant_for_call(Chooser *chooser, const Params *params, const Json *tiling, Variant *variant,
                      Error *error);
