// A lineup: a few binaries that between them serve a whole range nearly as well as the chooser's
// own answers would. The chooser is asked at some points of the range, the probes. Where it answers
// by a model, a binary that is predicted to be nearly as fast will do. Any other answer is kept.
#pragma once

#include "plan/range.h"
#include "tune/choose.h"

typedef struct {
  Params params;
  ChosenBy chosen_by;
  const Run *run;  // as in a `Choice`
  size_t pick;     // which of the lineup's serves it
  double loss;     // its predicted time over that of the chooser's answer, less 1
} Probe;

typedef LIST(Request) Picks;

typedef struct {
  Range range;
  Picks picks;         // each with the params of one of its probes
  LIST(Probe) probes;  // in rising order, but for those at tuned shapes, which come last
} Lineup;

typedef struct {
  double mean, worst;
} Losses;

Losses lineup_losses(const Lineup *lineup);

// `tiling` may be NULL. Fails if a param of the range is compiled into a plan that is chosen, or if
// no plan takes any of the range.
bool lineup_pick(Chooser *chooser, const Range *range, const Json *tiling, Lineup *lineup,
                 Error *error);
