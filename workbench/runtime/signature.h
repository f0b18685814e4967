// An op as a function on tensors: inferring its params from them, and holding them to its shapes.
#pragma once

#include "plan/request.h"

typedef struct {
  const Op *op;
  Params params;
  const Target *target;
  const Launch *tensors;  // with no stages
} Signature;

// The op that a name stands for, or whose plan it is. Its params are the defaults, and it has no
// tensors yet.
bool signature_open(Arena *arena, const Workspace *workspace, const char *name,
                    Signature *signature, Error *error);

// Fills in an opened one. `tensors` maps names to {"dtype", "shape", "strides"}. It and `params`
// may be NULL.
bool signature_infer(Arena *arena, const Json *params, const Json *tensors, Signature *signature,
                     Error *error);

// Both of the above.
bool signature_find(Arena *arena, const Workspace *workspace, const char *name, const Json *params,
                    const Json *tensors, Signature *signature, Error *error);

// The params that only say where elements lie: strides, and the size of a pool. Bit i stands for
// param i.
uint32_t signature_placing_params(const Signature *signature);

// Whether these params give the same tensors, element for element.
bool signature_has_same_tensors(const Signature *signature, const Params *params);

// Its params, with the size of the pool stated even if it is the default.
Params signature_with_pool(const Signature *signature);

// The sizes that may change from one call to the next. The first tensor is taken to be a batch, and
// an input whose shape does not follow the batch's to be a weight, whose sizes stay.
uint32_t signature_batch_sizes(const Signature *signature);

// Adds `op`, `params` and `tensors`, as include/kwb.h describes them.
void signature_write(const Signature *signature, Json *result);
