// Triggers: expressions over a profile's figures, by which a knowledge entry says when it applies.
// docs/profiling.md describes the figures.
#pragma once

#include "expr/expr.h"

// Fails on bad syntax, on a name that is no figure, and on a comparison of unlike things.
const Expr *trigger_parse(Arena *arena, const char *text, Error *error);

// Whether it holds. A comparison with an unknown figure is neither true nor false, so `a || b`
// holds where only `b` can be told. Adds the figures that decided it to the object `because`.
bool trigger_holds(const Expr *trigger, const Json *figures, Json *because);

// The expression's value as a number; NaN if it needs an unknown figure.
double trigger_weigh(const Expr *weight, const Json *figures);
