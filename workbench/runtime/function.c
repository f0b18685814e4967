#include "runtime/function.h"

#include <stdatomic.h>

#include "runtime/growth.h"
#include "runtime/launcher.h"

typedef struct Served {
  const struct Served *earlier;
  Arena *arena;  // holds all of it
  const Host *host;
  Range range;
  WarmUp warm_up;  // without picks if it failed, so that it is not tried at each call
} Served;

struct LoadedFunction {
  Arena *arena;
  const char *name;
  const Json *tiling;
  Signature blank;
  uint32_t placing;
  _Atomic(const Served *) latest;  // each is complete before it is put here, and never changes
  History history;
};

LoadedFunction *function_open(const Workspace *workspace, const char *name, const Json *tiling,
                              Error *error) {
  Arena *arena = arena_open();
  LoadedFunction *function = NEW(arena, LoadedFunction);
  function->arena = arena;
  function->name = str_copy(arena, name);
  function->tiling = json_clone(arena, tiling);
  if (!signature_open(arena, workspace, function->name, &function->blank, error)) {
    arena_close(arena);
    return NULL;
  }
  function->placing = signature_placing_params(&function->blank);
  return function;
}

void function_close(LoadedFunction *function) {
  if (!function) return;
  for (const Served *served = function->latest; served;) {
    Arena *arena = served->arena;
    served = served->earlier;
    arena_close(arena);
  }
  arena_close(function->arena);
}

bool function_signature(const LoadedFunction *function, Arena *arena, const Json *params,
                        const Json *tensors, Signature *signature, Error *error) {
  *signature = function->blank;
  return signature_infer(arena, params, tensors, signature, error);
}

// The call's params as the range spells them, if it holds the call. One row has any stride, and a
// pool that happens to be of the default size may be stated or not.
static bool find_in_range(const LoadedFunction *function, const Served *served,
                          const Invocation *call, Params *params) {
  const ParamList list = call->signature.op->params;
  if (served->host != call->host) return false;
  *params = signature_with_pool(&call->signature);
  if (range_holds(list, &served->range, params)) return true;
  const uint32_t free = function->placing & ~range_open_params(list, &served->range);
  for (size_t i = 0; i < list.count; i++) {
    if (free >> i & 1) params->values[i] = served->range.low.values[i];
  }
  return range_holds(list, &served->range, params) &&
         signature_has_same_tensors(&call->signature, params);
}

bool function_recall(LoadedFunction *function, Arena *arena, const Invocation *call,
                     Variant *variant) {
  for (const Served *served = function->latest; served; served = served->earlier) {
    Params params;
    if (served->warm_up.ready && find_in_range(function, served, call, &params) &&
        warm_up_serve(arena, &served->warm_up, &params, variant))
      return true;
  }
  return false;
}

static bool open_chooser(const LoadedFunction *function, Study *study, Chooser *chooser,
                         Error *error) {
  if (!chooser_open(study, function->name, true, chooser, error)) return false;
  if (json_equal(chooser->ledger.op->json, function->blank.op->json)) return true;
  error_set(error, ERROR_BAD_INPUT, "the op `%s` has changed since `%s` was loaded",
            function->blank.op->name, function->name);
  return HINT(error, "load it again");
}

// Every stage that some probe runs is loaded now, so that no call has to.
static bool load_binaries(const WarmUp *warm_up, Host *host, Error *error) {
  EACH (probe, warm_up->lineup.probes) {
    SCRATCH(arena);
    Variant variant;
    if (warm_up_serve(arena, warm_up, &probe->params, &variant) &&
        !launcher_make(arena, host, variant.build.routine, false, error))
      return false;
  }
  return true;
}

// A warm-up outlives the request, so it gets a study and a range of its own.
static bool fill(const LoadedFunction *function, const Study *borrowed, Host *host,
                 const Range *range, Thoroughness thoroughness, Served *served, Error *error) {
  const ParamList list = function->blank.op->params;
  served->host = host;
  served->range = (Range){params_copy(served->arena, list, &range->low),
                          params_copy(served->arena, list, &range->high)};
  Study study;
  Chooser chooser;
  const StudyOptions options = {.device = borrowed->device->name, .executes = true, .seed = -1};
  return study_open(borrowed->lab, served->arena, borrowed->watch, options, &study, error) &&
         open_chooser(function, &study, &chooser, error) &&
         warm_up_run(&chooser, &served->range, function->tiling, thoroughness, &served->warm_up,
                     error) &&
         load_binaries(&served->warm_up, host, error);
}

static const WarmUp *add_warm_up(LoadedFunction *function, const Study *study, Host *host,
                                 const Range *range, Thoroughness thoroughness, Error *error) {
  Arena *arena = arena_open();
  Served *served = NEW(arena, Served);
  served->arena = arena;
  const bool ok = fill(function, study, host, range, thoroughness, served, error);
  if (!ok && (thoroughness == WARM_UP_ALL || error->code == ERROR_CANCELLED)) {
    arena_close(arena);
    return NULL;
  }
  if (!ok) served->warm_up = (WarmUp){0};
  if (ok) growth_note_range(function->arena, &function->history, function->blank.op->params, range);
  served->earlier = function->latest;
  function->latest = served;
  return &served->warm_up;
}

const WarmUp *function_warm_up(LoadedFunction *function, Study *study, const Invocation *call,
                               const Json *ranges, Error *error) {
  Range range = {call->signature.params, call->signature.params};
  if (!range_read(study->arena, call->signature.op->params, ranges, &range, error)) return NULL;
  return add_warm_up(function, study, call->host, &range, WARM_UP_ALL, error);
}

static const Served *find_holder(const LoadedFunction *function, const Invocation *call) {
  for (const Served *served = function->latest; served; served = served->earlier) {
    Params params;
    if (find_in_range(function, served, call, &params)) return served;
  }
  return NULL;
}

// If only one size changes, what earlier warm-ups hold of it is left to them.
static void skip_what_is_served(const LoadedFunction *function, const Invocation *call,
                                Range *range) {
  const ParamList list = call->signature.op->params;
  const uint32_t open = range_open_params(list, range);
  if (__builtin_popcount(open) != 1) return;
  const int size = __builtin_ctz(open);
  for (const Served *served = function->latest; served;) {
    const int64_t end = served->range.high.values[size].integer;
    const bool is_below = served->host == call->host &&
                          range_holds(list, &served->range, &range->low) &&
                          end < call->signature.params.values[size].integer;
    if (is_below) range->low.values[size] = value_int(end + 1);
    served = is_below ? function->latest : served->earlier;
  }
}

bool function_resolve(LoadedFunction *function, Study *study, const Invocation *call,
                      Variant *variant, Error *error) {
  // Another thread may have warmed it up while this one waited.
  if (function_recall(function, study->arena, call, variant)) return true;
  Range range;
  if (!find_holder(function, call) &&
      growth_foresee(&function->history, &call->signature, &range)) {
    skip_what_is_served(function, call, &range);
    if (!add_warm_up(function, study, call->host, &range, WARM_UP_POSSIBLE, error)) return false;
    if (function_recall(function, study->arena, call, variant)) return true;
  }
  Chooser chooser;
  if (!open_chooser(function, study, &chooser, error) ||
      !variant_for_call(&chooser, &call->signature.params, function->tiling, variant, error))
    return false;
  growth_note(function->arena, &function->history, &call->signature,
              variant->build.form.request.plan);
  return true;
}
