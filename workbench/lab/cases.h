// The cases that a check runs, derived from the request as docs/judging.md describes.
#pragma once

#include "lab/study.h"

typedef struct {
  Request request;
  const char *origin;   // "request", "op", "plan", "dynamic", "two_sms" or "shrunk"
  const Posed *posed;   // NULL if it is skipped
  const char *skipped;  // why
  unsigned distributions;
} Case;

typedef LIST(Case) Cases;

// The request must be valid, and its tiling complete. It comes first.
bool cases_derive(const Study *study, const Request *request, Cases *cases, Error *error);

// {"origin", "params"}, with only the params that differ from `base`, if that is given.
Json *case_to_json(Arena *arena, const Case *one, const Params *base);
