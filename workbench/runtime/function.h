// A function: an op or a plan that is called at many sizes, with the warm-ups that serve them.
// It reads its op once, and keeps its warm-ups until it is closed.
#pragma once

#include "runtime/host.h"
#include "runtime/signature.h"
#include "runtime/warm_up.h"

typedef struct LoadedFunction LoadedFunction;

// `tiling` may be NULL.
LoadedFunction *function_open(const Workspace *workspace, const char *name, const Json *tiling,
                              Error *error);
void function_close(LoadedFunction *function);

typedef struct {
  Signature signature;
  Host *host;
} Invocation;

// These two take microseconds, and may be called from any thread at any time.

// As `signature_find`.
bool function_signature(const LoadedFunction *function, Arena *arena, const Json *params,
                        const Json *tensors, Signature *signature, Error *error);

// False if no warm-up serves the call.
bool function_recall(LoadedFunction *function, Arena *arena, const Invocation *call,
                     Variant *variant);

// These two use the study's lab, and so run one at a time. The study is on the call's device.

// Warms up the object `ranges` around the call, and loads the binaries into its host.
const WarmUp *function_warm_up(LoadedFunction *function, Study *study, const Invocation *call,
                               const Json *ranges, Error *error);

// For a call that `function_recall` did not serve. It gets the chooser's own answer, unless earlier
// calls show that its batch keeps changing: then the sizes around it are warmed up.
bool function_resolve(LoadedFunction *function, Study *study, const Invocation *call,
                      Variant *variant, Error *error);
