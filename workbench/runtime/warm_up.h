// Warming up: building and checking a lineup, so that any call in its range can be served at once.
#pragma once

#include "runtime/variant.h"
#include "tune/forecast.h"
#include "tune/lineup.h"

typedef struct {
  const Run *run;
  const Json *covers;
} Pass;

// One of a lineup's picks. It has no passes if it could not be built or checked.
typedef struct {
  Variant variant;
  Forecast forecast;
  LIST(Pass) passes;
} Ready;

// All of it lives in the arena of the chooser's study.
typedef struct {
  Lineup lineup;
  Ready *ready;  // one for each pick
  int64_t checks;
} WarmUp;

typedef enum {
  WARM_UP_ALL,       // a pick that fails, or that cannot be checked, is an error
  WARM_UP_POSSIBLE,  // such a pick serves less of the range, or none of it
} Thoroughness;

bool warm_up_run(Chooser *chooser, const Range *range, const Json *tiling,
                 Thoroughness thoroughness, WarmUp *warm_up, Error *error);

// The variant for params of the range, with a routine in `arena` that is bound to them. False if
// no binary both takes them and has a pass that covers them. It reads no file and no store.
bool warm_up_serve(Arena *arena, const WarmUp *warm_up, const Params *params, Variant *variant);

// Adds the members of WARM_UP_SHAPE.
void warm_up_write(const WarmUp *warm_up, Json *result);

extern const Member WARM_UP_SHAPE[];
