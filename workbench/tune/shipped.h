// Tuned results that come with a corpus, in plans/<op>/tuned/<target>.json. They say where to
// start. They are no verdicts: what they name is checked and timed here like anything else.
#pragma once

#include "lab/study.h"

// The shipped choice for these params, if its plan still admits it. `plan` narrows it to one plan,
// and may be NULL. `request->plan` is NULL if there is none.
bool shipped_find(Study *study, const Op *op, const char *plan, const Params *params,
                  Request *request, Error *error);

// Puts a stored run into the workspace's file for its op, in place of any row with its params.
bool shipped_keep(Study *study, const Op *op, const Json *run, Error *error);

const char *shipped_path(const Study *study, const Op *op);
