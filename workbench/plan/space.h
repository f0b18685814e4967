// The space of a plan's tilings: every combination of the fields' `values`. Fields that the request
// gives stay as they are.
#pragma once

#include "plan/request.h"

enum { MAX_SPACE = 1 << 24 };

// How many tilings there are, valid or not. It can be far more than MAX_SPACE.
double space_total(const Request *request);

// Gets the cells' values at a valid tiling. Only the fields, the model and what the rules read are
// up to date, and they are valid only during the call.
typedef void (*TilingVisitor)(void *context, const Value *values);

// Visits each valid tiling, and counts them. `visit` may be NULL. Refuses more than MAX_SPACE.
bool space_walk(const Request *request, TilingVisitor visit, void *context, int64_t *valid,
                Error *error);

// How far the tiling in `values` is from another: mostly, in how many fields they differ.
double space_distance(const Plan *plan, const Value *values, const Tiling *other);

// The valid tiling nearest to the request's, which must be complete. False if there is none.
bool space_nearest(const Request *request, Tiling *nearest);
