// The best that the store knows for a problem.
#pragma once

#include "lab/study.h"

typedef struct {
  Request request;
  const Json *run;  // NULL if there is none
} Best;

// The fastest run that passed a full check on this device, of a plan that still resolves to the
// same program and has not failed since. `plan` narrows it to one plan, and may be NULL.
bool best_find(Study *study, const Op *op, const char *plan, const Params *params, Best *best,
               Error *error);

// Whether the run's plan and tiling still resolve to the program that ran, and that has never
// failed.
bool best_still_holds(Study *study, const Json *run, const Params *params, Request *request,
                      bool *holds, Error *error);

// What a name stands for. A plan stands for itself. An op stands for its best plan and tiling, or
// with none stored: the shipped one, else the models' first choice if all its plans have models,
// else its newest plan that admits the params. `params` and `tiling` may be NULL.
bool best_resolve(Study *study, const char *name, const Json *params, const Json *tiling,
                  Request *request, Error *error);
