// Telling from a function's calls that its batch keeps changing, and how far it is likely to grow.
#pragma once

#include "plan/range.h"
#include "runtime/signature.h"

typedef struct {
  Params params;
  uint32_t batch_sizes;  // those that were also dynamic in its plan
  bool ends_range;       // it stands for a warm-up
} EarlierCall;

// The calls that got a binary of their own, and the warm-ups.
typedef LIST(EarlierCall) History;

void growth_note(Arena *arena, History *history, const Signature *signature, const Plan *plan);
void growth_note_range(Arena *arena, History *history, ParamList list, const Range *range);

// The range to warm up for a new call, if there is reason to. A script that tries a few sizes, each
// at least twice the last, gives none.
bool growth_foresee(const History *history, const Signature *signature, Range *range);
