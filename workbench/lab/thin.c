#include "lab/thin.h"

#include <math.h>

#include "lab/shrink.h"
#include "lab/variations.h"

enum { WARP_THREADS = 32, MOST_CUTS = 4, LARGEST_TILE = 128, FEW_ROWS = 8 };
static const double MOST_WARPS = 1.2e4;

double thin_load(const Request *request) {
  SCRATCH(arena);
  Specialization form;
  Error refused;
  if (!specialize(arena, request, &form, &refused) || !form.launch) return INFINITY;
  double warps = 0;
  for (const Stage *s = form.launch->stages; s < form.launch->stages + form.launch->stage_count;
       s++) {
    warps += (double)extent_volume(s->grid) * ceil((double)extent_volume(s->block) / WARP_THREADS);
  }
  return fmax(request_load(request), warps * MAX_OF(form.launch->ranks, 1) / MOST_WARPS);
}

// A static size stays a multiple of the usual tiles, which its kernel may count on without a rule.
static Request narrowed(Request base, size_t param, Value whole, bool also_static) {
  const ParamList list = base.plan->op->params;
  for (size_t i = 0; i < list.count; i++) {
    const bool is_dynamic = plan_is_dynamic(base.plan, (int)i);
    const int64_t size = base.params.values[i].integer;
    if (i == param || !param_is_size(&list.items[i]) || size <= 1 || !(is_dynamic || also_static))
      continue;
    const int64_t least = is_dynamic ? 1 : MIN_OF(size & -size, LARGEST_TILE);
    request_approach(&base, i, param_size_near(&list.items[i], least));
  }
  request_approach(&base, param, whole);
  return base;
}

// Cuts the size down to the load, and returns what is left of it; 0 if nothing fits.
static int64_t fit(Request *thin, size_t param, double most_load) {
  for (int cuts = 0; cuts < MOST_CUTS; cuts++) {
    const int64_t size = thin->params.values[param].integer;
    const double load = thin_load(thin);
    if (load <= most_load) return size;
    if (isinf(load)) break;
    const int64_t cut = (int64_t)((double)size * 0.9 * most_load / load);
    if (cut < LARGEST_TILE) break;
    request_approach(thin, param, value_int(cut / LARGEST_TILE * LARGEST_TILE));
  }
  return 0;
}

static int64_t longest_tried(Cases earlier, size_t param) {
  int64_t longest = LARGE_SIZE;
  EACH (one, earlier) {
    if (one->posed && one->origin != ORIGIN_REQUEST)
      longest = MAX_OF(longest, one->request.params.values[param].integer);
  }
  return longest;
}

bool thin_is_wanted(const Request *request, size_t param, Cases earlier) {
  const bool request_runs = earlier.items[0].posed;
  return param_is_size(&request->plan->op->params.items[param]) &&
         (!request_runs || plan_is_dynamic(request->plan, (int)param)) &&
         request->params.values[param].integer > longest_tried(earlier, param);
}

// The request's own static params come first, then those of listed cases, which are compiled
// anyway. Only a size that is itself compiled in is worth another binary.
bool thin_find(const Request *request, size_t param, Cases earlier, double most_load,
               Request *thin) {
  SCRATCH(arena);
  const Value whole = request->params.values[param];
  const bool is_dynamic = plan_is_dynamic(request->plan, (int)param);
  const bool request_runs = earlier.items[0].posed;
  LIST(const Request *) bases = {0};
  LIST_PUSH(arena, bases, request);
  EACH (one, earlier) {
    if (one->posed && one->origin == ORIGIN_OP && is_dynamic && !request_runs)
      LIST_PUSH(arena, bases, &one->request);
  }
  int64_t longest = 0;
  EACH (base, bases) {
    Request candidate = narrowed(**base, param, whole, !is_dynamic);
    const int64_t size = fit(&candidate, param, most_load);
    if (size <= longest) continue;
    *thin = candidate;
    longest = size;
    if (size >= whole.integer) return true;
  }
  return !request_runs && longest >= 2 * longest_tried(earlier, param);
}

Request thin_widened(const Request *request, Request thin) {
  const ParamList list = request->plan->op->params;
  for (size_t i = 0; i < list.count; i++) {
    if (!param_is_size(&list.items[i]) || !plan_is_dynamic(request->plan, (int)i)) continue;
    const int64_t wanted = MIN_OF(request->params.values[i].integer, FEW_ROWS);
    if (thin.params.values[i].integer < wanted)
      request_approach(&thin, i, param_size_near(&list.items[i], wanted));
  }
  return thin;
}
