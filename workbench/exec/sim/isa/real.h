// Floating-point values on their way into and out of an instruction.
#pragma once

#include "exec/sim/ptx/ptx.h"

// With FLAG_FTZ in `flags`, a subnormal number counts as zero.
double real_source(Type type, uint64_t bits, uint32_t flags);

// Rounds, and applies ftz, sat, satfinite and relu.
uint64_t real_result(Type type, double value, Rounding rounding, uint32_t flags);

// a * b + c, exact enough to be rounded once more to any narrower type.
double real_fused(double a, double b, double c, Rounding rounding);

// What min and max do: NaN loses, and -0 is less than +0.
double real_extreme(double a, double b, bool greatest);
