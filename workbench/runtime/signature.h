// An op as a function on tensors: inferring its params from them, and holding them to its shapes.
#pragma once

#include "plan/request.h"

typedef struct {
  const Op *op;
  const char *plan;  // NULL if the name was the op's
  Params params;
  const Target *target;
  const Launch *tensors;  // with no stages
} Signature;

// `tensors` maps names to {"dtype", "shape", "strides"}. It and `params` may be NULL.
bool signature_find(Arena *arena, const Workspace *workspace, const char *name, const Json *params,
                    const Json *tensors, Signature *signature, Error *error);

// Adds `op`, `params` and `tensors`, as include/kwb.h describes them.
void signature_write(const Signature *signature, Json *result);
