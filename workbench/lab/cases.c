#include "lab/cases.h"

#include <float.h>

#include "lab/distributions.h"
#include "lab/pool.h"
#include "lab/shrink.h"
#include "lab/thin.h"
#include "lab/variations.h"

// What a request that is too large is shrunk to, and what its thin cases may have between them, as
// shares of the simulator's limit.
static const double SHRUNK_LOAD = 0.3, THIN_LOAD = 1.2;

enum { MORE_SMS = 64, RECORDED_LOAD = 16 };

// The most work that two SMs are given.
static const double TWO_SMS_FLOPS = 1e11, TWO_SMS_BYTES = 1e9;

typedef struct {
  const Study *study;
  const Request *request;
  Cases *cases;
  Error *error;
} Deriver;

// Walks from the request, which is valid, towards the wanted params by valid steps only.
static Request nearest_admitted(const Request *request, const Params *wanted) {
  Request moved = *request;
  moved.params = *wanted;
  if (request_admitted(&moved)) return moved;
  moved.params = request->params;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < request->plan->op->params.count; i++) {
      if (!value_equal(moved.params.values[i], wanted->values[i]))
        request_approach(&moved, i, wanted->values[i]);
    }
  }
  return moved;
}

static bool is_listed_already(const Deriver *deriver, const Request *request) {
  EACH (earlier, *deriver->cases) {
    const bool same =
        params_equal(request->plan->op->params, &earlier->request.params, &request->params);
    if (same && earlier->request.target == request->target) return true;
  }
  return false;
}

// A case that is too large is listed as skipped, unless kwb invented it, and a smaller one follows.
static bool add_case(const Deriver *deriver, Case one) {
  const Study *study = deriver->study;
  if (is_listed_already(deriver, &one.request)) return true;
  one.posed = study_pose(study, one.request.plan->op, &one.request.params, deriver->error);
  if (!one.posed) return case_is_invented(&one);
  one.posed = pool_cut_down(study, &one.request, one.posed);
  // A recording has no smaller case to stand in for it.
  const double limit =
      study->size_limit * (one.posed->problem.recording.samples ? RECORDED_LOAD : 1);
  if (study->can.run_any_size || simulation_load(&one.posed->problem) <= limit) {
    LIST_PUSH(study->arena, *deriver->cases, one);
    return true;
  }
  const double load = one.origin == ORIGIN_REQUEST ? SHRUNK_LOAD : HEAVY_LOAD;
  if (!case_is_invented(&one)) {
    LIST_PUSH(study->arena, *deriver->cases,
              (Case){one.request, one.origin, .skipped = "too large to simulate"});
    one.origin = ORIGIN_SHRUNK;
  }
  return !request_shrink(study->arena, &one.request, load * limit, limit) || add_case(deriver, one);
}

static bool add_nearest(const Deriver *deriver, const Params *wanted, Origin origin, bool brief) {
  const Request *request = deriver->request;
  const Op *op = request->plan->op;
  Case one = {nearest_admitted(request, wanted), origin, .brief = brief};
  if (!params_equal(op->params, &one.request.params, &request->params) ||
      params_equal(op->params, wanted, &request->params)) {
    return add_case(deriver, one);
  }
  one.request.params = *wanted;
  one.skipped = "the rules admit nothing nearer to it than the request";
  if (!is_listed_already(deriver, &one.request))
    LIST_PUSH(deriver->study->arena, *deriver->cases, one);
  return true;
}

static bool add_listed(const Deriver *deriver, const Json *owner, Origin origin) {
  const Request *request = deriver->request;
  const ParamList params = request->plan->op->params;
  JSON_EACH (json, json_get(owner, "cases")) {
    Params wanted = request->params;
    if (!params_read(deriver->study->arena, params, json, &wanted, deriver->error)) return false;
    for (size_t i = 0; i < params.count; i++) {
      if (params.items[i].feature || params.items[i].type == PARAM_DTYPE)
        wanted.values[i] = request->params.values[i];
    }
    if (!add_nearest(deriver, &wanted, origin, false)) return false;
  }
  return true;
}

static bool add_dynamic(const Deriver *deriver) {
  const Variations variations = variations_of(deriver->study->arena, deriver->request);
  EACH (variation, variations) {
    if (!add_nearest(deriver, &variation->params, ORIGIN_DYNAMIC, variation->brief)) return false;
  }
  return true;
}

// Where the request does not run, a defect of long sums must not depend on one row to show.
static bool add_widened(const Deriver *deriver, Case thin) {
  const bool request_runs = deriver->cases->items[0].posed;
  if (request_runs) return true;
  thin.request = thin_widened(deriver->request, thin.request);
  return thin_load(&thin.request) > HEAVY_LOAD || add_case(deriver, thin);
}

// What one size leaves of the load goes to the later ones.
static bool add_thin(const Deriver *deriver) {
  const Study *study = deriver->study;
  const Request *request = deriver->request;
  const ParamList params = request->plan->op->params;
  LIST(size_t) sizes = {0};
  for (size_t i = 0; i < params.count; i++) {
    if (thin_is_wanted(request, i, *deriver->cases)) LIST_PUSH(study->arena, sizes, i);
  }
  double left = study->can.run_any_size ? DBL_MAX : THIN_LOAD * study->size_limit;
  for (size_t i = 0; i < sizes.count; i++) {
    Case one = {.origin = ORIGIN_THIN, .brief = true};
    double share = left / (double)(sizes.count - i);
    if (!study->can.run_any_size) share = MIN_OF(share, study->size_limit);
    if (!thin_find(request, sizes.items[i], *deriver->cases, share, &one.request)) continue;
    left -= thin_load(&one.request);
    if (!add_case(deriver, one) || !add_widened(deriver, one)) return false;
  }
  return true;
}

typedef enum { DIFFER_NOT, DIFFER_IN_LAUNCH, DIFFER_IN_BINARY } Difference;

// A request that is refused differs in everything.
static Difference difference_between(const Request *one, const Request *other) {
  SCRATCH(arena);
  Specialization a;
  Specialization b;
  Error refused;
  if (!specialize(arena, one, &a, &refused) || !specialize(arena, other, &b, &refused) ||
      !a.program || !b.program)
    return DIFFER_IN_BINARY;
  for (size_t i = 0; i < a.program->units.count; i++) {
    const Digest first = unit_digest(&a.program->units.items[i]);
    const Digest second = unit_digest(&b.program->units.items[i]);
    if (!str_equal(first.hex, second.hex)) return DIFFER_IN_BINARY;
  }
  const Digest first = program_digest(a.program, a.launch);
  const Digest second = program_digest(b.program, b.launch);
  return str_equal(first.hex, second.hex) ? DIFFER_NOT : DIFFER_IN_LAUNCH;
}

// A small case spread over a whole GPU leaves each block one step, where the request gives it many.
// With two SMs, persistent and grid-stride loops wrap, and sums and barrier phases carry over. The
// largest case that this changes runs so, and each listed one for which it takes no other binary.
static bool add_two_sms(const Deriver *deriver) {
  Arena *arena = deriver->study->arena;
  Target *small = arena_copy(arena, deriver->request->target, sizeof(Target));
  small->sms = 2;
  Cases chosen = {0};
  Case largest = {0};
  double most_bytes = -1;
  bool any_admitted = false;
  EACH (one, *deriver->cases) {
    if (!one->posed || one->origin == ORIGIN_THIN || one->posed->problem.flops > TWO_SMS_FLOPS ||
        one->posed->problem.bytes > TWO_SMS_BYTES)
      continue;
    Case copy = {one->request, ORIGIN_TWO_SMS, .brief = true};
    copy.request.target = small;
    if (!request_admitted(&copy.request)) continue;
    const bool is_listed = one->origin == ORIGIN_OP || one->origin == ORIGIN_PLAN;
    const bool is_larger = one->posed->problem.bytes > most_bytes;
    any_admitted = true;
    if (!is_listed && !is_larger) continue;
    const Difference difference = difference_between(&one->request, &copy.request);
    if (is_listed && difference == DIFFER_IN_LAUNCH) LIST_PUSH(arena, chosen, copy);
    if (!is_larger || difference == DIFFER_NOT) continue;
    largest = copy;
    most_bytes = one->posed->problem.bytes;
  }
  if (!any_admitted) {
    LIST_PUSH(arena, *deriver->cases,
              (Case){*deriver->request, ORIGIN_TWO_SMS,
                     .skipped = "no case is both small enough and valid on two SMs"});
    return true;
  }
  if (largest.request.plan) LIST_PUSH(arena, chosen, largest);
  EACH (one, chosen) {
    if (!add_case(deriver, *one)) return false;
  }
  return true;
}

// One stage with no scratch, on a tensor whose offsets may not fit 32 bits.
static bool is_vast_single_pass(const Plan *plan, const Problem *problem) {
  bool is_vast = false;
  for (int i = 0; i < problem->tensor_count; i++)
    is_vast |= problem->tensors[i].buffer.bytes >= INT32_MAX;
  return is_vast && plan->blueprint.stages.count == 1 &&
         plan->blueprint.buffers.count == (size_t)problem->tensor_count;
}

// A block that strides through a vast tensor reaches its end too late to simulate, so it is also
// tried on a GPU with many more SMs. A rank would wait for the others, and a recording is read
// whole.
static bool add_blocks(const Deriver *deriver) {
  const Study *study = deriver->study;
  const Request *request = deriver->request;
  const Op *op = request->plan->op;
  if (deriver->cases->items[0].posed || request->plan->blueprint.has_ranks || op->recording.samples)
    return true;
  const Posed *posed = study_pose(study, op, &request->params, deriver->error);
  if (!posed) return false;
  Case one = {*request, ORIGIN_BLOCKS, .posed = posed};
  LIST_PUSH(study->arena, *deriver->cases, one);
  Target *wide = arena_copy(study->arena, request->target, sizeof(Target));
  wide->sms *= MORE_SMS;
  one.request.target = wide;
  if (is_vast_single_pass(request->plan, &posed->problem) &&
      difference_between(request, &one.request) == DIFFER_IN_LAUNCH)
    LIST_PUSH(study->arena, *deriver->cases, one);
  return true;
}

bool cases_derive(const Study *study, const Request *request, Cases *cases, Error *error) {
  const Deriver deriver = {study, request, cases, error};
  const bool reads_sms = cells_find(request->plan->facts, "sms") != NO_CELL;
  *cases = (Cases){0};
  const bool ok = add_case(&deriver, (Case){*request, .origin = ORIGIN_REQUEST}) &&
                  add_listed(&deriver, request->plan->op->json, ORIGIN_OP) &&
                  add_listed(&deriver, request->plan->json, ORIGIN_PLAN) && add_dynamic(&deriver) &&
                  add_thin(&deriver) && (!reads_sms || add_two_sms(&deriver)) &&
                  add_blocks(&deriver);
  if (ok) distributions_assign(study, *cases);
  return ok;
}

Json *case_to_json(Arena *arena, const Case *one, const Params *base) {
  static const char *const ORIGINS[] = {
      [ORIGIN_REQUEST] = "request", [ORIGIN_SHRUNK] = "shrunk",   [ORIGIN_OP] = "op",
      [ORIGIN_PLAN] = "plan",       [ORIGIN_DYNAMIC] = "dynamic", [ORIGIN_THIN] = "thin",
      [ORIGIN_TWO_SMS] = "two_sms", [ORIGIN_BLOCKS] = "blocks",
  };
  const ParamList list = one->request.plan->op->params;
  Json *json = json_object(arena);
  json_set_string(json, "origin", ORIGINS[one->origin]);
  if (one->origin == ORIGIN_BLOCKS) json_set_int(json, "sms", one->request.target->sms);
  if (one->posed && one->posed->problem.skipped_pages)
    json_set_int(json, "first_page", one->posed->problem.skipped_pages);
  if (one->few_distributions) json_set_bool(json, "few_distributions", true);
  Json *params = json_set(json, "params", params_to_json(arena, list, &one->request.params));
  for (size_t i = 0; base && i < list.count; i++) {
    const bool is_size = list.items[i].type == PARAM_INT;
    if (!is_size && value_equal(base->values[i], one->request.params.values[i]))
      json_remove(params, list.items[i].name);
  }
  return json;
}
