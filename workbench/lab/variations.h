// Other values for a request's dynamic params. They run the very binary that would ship.
#pragma once

#include "plan/request.h"

typedef struct {
  Params params;  // the plan's rules may refuse them
  bool brief;     // it is there for its shape alone
} Variation;

typedef LIST(Variation) Variations;

enum { LARGE_SIZE = 130 };

Variations variations_of(Arena *arena, const Request *request);

// An integer that is no feature.
bool param_is_size(const Param *param);

// For a param that is no size: another value, if it has one. The param may not admit it.
Value param_other_value(const Param *param, Value value);

// The value that the param allows which is nearest above `size`, or else its largest.
Value param_size_near(const Param *param, int64_t size);
