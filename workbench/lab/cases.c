#include "lab/cases.h"

#include <stdlib.h>

#include "judge/elements.h"

enum { ALL_DISTRIBUTIONS = (1 << DRAW_COUNT) - 1, LARGEST_ROUNDING = 1 << 16 };

// The most work that the simulator is given in one case, and that two SMs are.
static const double SIM_FLOPS = 1.5e8, SIM_BYTES = 4e6;
static const double TWO_SMS_FLOPS = 1e11, TWO_SMS_BYTES = 1e9;

typedef struct {
  const Study *study;
  const Request *request;
  Cases *cases;
  Error *error;
} Deriver;

static bool try_value(Request *request, size_t index, Value value) {
  const Value before = request->params.values[index];
  request->params.values[index] = value;
  if (param_admits(&request->plan->op->params.items[index], value) && request_admitted(request))
    return true;
  request->params.values[index] = before;
  return false;
}

// Tries the value itself, then the next multiples of 2, 4, 8 and so on, and of those times 3.
static void approach(Request *request, size_t index, Value wanted) {
  if (try_value(request, index, wanted) || wanted.kind != VALUE_INT ||
      llabs(wanted.integer) > INT32_MAX)
    return;
  for (int64_t power = 2; power <= LARGEST_ROUNDING; power *= 2) {
    for (int64_t unit = power; unit <= power / 2 * 3; unit += power / 2) {
      if (try_value(request, index, value_int((wanted.integer + unit - 1) / unit * unit))) return;
    }
  }
}

// Walks from the request, which is valid, towards the wanted params by valid steps only.
static Request nearest_admitted(const Request *request, const Params *wanted) {
  Request moved = *request;
  moved.params = *wanted;
  if (request_admitted(&moved)) return moved;
  moved.params = request->params;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < request->plan->op->params.count; i++) {
      if (!value_equal(moved.params.values[i], wanted->values[i]))
        approach(&moved, i, wanted->values[i]);
    }
  }
  return moved;
}

static bool same_params(const Op *op, const Params *a, const Params *b) {
  for (size_t i = 0; i < op->params.count; i++) {
    if (!value_equal(a->values[i], b->values[i])) return false;
  }
  return true;
}

static bool add_case(const Deriver *deriver, const Request *request, const char *origin) {
  const Study *study = deriver->study;
  EACH (earlier, *deriver->cases) {
    const bool same = same_params(request->plan->op, &earlier->request.params, &request->params);
    if (same && earlier->request.target == request->target) return true;
  }
  Case one = {*request, origin, .distributions = ALL_DISTRIBUTIONS};
  one.posed =
      op_pose(study->arena, request->plan->op, &request->params, study->target, deriver->error);
  if (!one.posed) return false;
  if (!study->on_gpu &&
      (one.posed->problem.flops > SIM_FLOPS || one.posed->problem.bytes > SIM_BYTES)) {
    one.posed = NULL;
    one.skipped = "too large to simulate";
  }
  LIST_PUSH(study->arena, *deriver->cases, one);
  return true;
}

static bool add_nearest(const Deriver *deriver, const Params *wanted, const char *origin) {
  const Request *request = deriver->request;
  const Op *op = request->plan->op;
  Request nearest = nearest_admitted(request, wanted);
  if (!same_params(op, &nearest.params, &request->params) ||
      same_params(op, wanted, &request->params)) {
    return add_case(deriver, &nearest, origin);
  }
  nearest.params = *wanted;
  LIST_PUSH(
      deriver->study->arena, *deriver->cases,
      (Case){nearest, origin, .skipped = "the rules admit nothing nearer to it than the request"});
  return true;
}

static bool add_listed(const Deriver *deriver, const Json *owner, const char *origin) {
  const Request *request = deriver->request;
  const ParamList params = request->plan->op->params;
  JSON_EACH (json, json_get(owner, "cases")) {
    Params wanted = request->params;
    if (!params_read(deriver->study->arena, params, json, &wanted, deriver->error)) return false;
    for (size_t i = 0; i < params.count; i++) {
      if (params.items[i].feature || params.items[i].type == PARAM_DTYPE)
        wanted.values[i] = request->params.values[i];
    }
    if (!add_nearest(deriver, &wanted, origin)) return false;
  }
  return true;
}

// Each static shape is another binary, so only these cases run the one that would ship.
static bool add_dynamic(const Deriver *deriver) {
  static const int64_t SMALL[] = {1, 7, 130};
  const Request *request = deriver->request;
  for (size_t size = 0; size < COUNT_OF(SMALL); size++) {
    Params wanted = request->params;
    for (int i = 0; i < (int)request->plan->op->params.count; i++) {
      const Param *param = &request->plan->op->params.items[i];
      if (!plan_is_dynamic(request->plan, i) || param->type != PARAM_INT || param->feature)
        continue;
      if (param_admits(param, value_int(SMALL[size]))) wanted.values[i] = value_int(SMALL[size]);
    }
    if (!add_nearest(deriver, &wanted, "dynamic")) return false;
  }
  return true;
}

// With two SMs, persistent and grid-stride loops wrap, and barrier phases carry over between tiles.
static bool add_two_sms(const Deriver *deriver) {
  Target *small = arena_copy(deriver->study->arena, deriver->request->target, sizeof(Target));
  small->sms = 2;
  Request largest = {0};
  double most_bytes = -1;
  EACH (one, *deriver->cases) {
    if (!one->posed || one->posed->problem.flops > TWO_SMS_FLOPS ||
        one->posed->problem.bytes > TWO_SMS_BYTES)
      continue;
    Request request = one->request;
    request.target = small;
    if (one->posed->problem.bytes <= most_bytes || !request_admitted(&request)) continue;
    largest = request;
    most_bytes = one->posed->problem.bytes;
  }
  if (largest.plan) return add_case(deriver, &largest, "two_sms");
  LIST_PUSH(deriver->study->arena, *deriver->cases,
            (Case){*deriver->request, "two_sms",
                   .skipped = "no case is both small enough and valid on two SMs"});
  return true;
}

static bool reads_sms(const Plan *plan) {
  EACH (fact, plan->facts) {
    if (str_equal(fact->name, "sms")) return true;
  }
  return false;
}

bool cases_derive(const Study *study, const Request *request, Cases *cases, Error *error) {
  const Deriver deriver = {study, request, cases, error};
  *cases = (Cases){0};
  return add_case(&deriver, request, "request") &&
         add_listed(&deriver, request->plan->op->json, "op") &&
         add_listed(&deriver, request->plan->json, "plan") && add_dynamic(&deriver) &&
         (!reads_sms(request->plan) || add_two_sms(&deriver));
}

Json *case_to_json(Arena *arena, const Case *one, const Params *base) {
  const ParamList list = one->request.plan->op->params;
  Json *json = json_object(arena);
  json_set_string(json, "origin", one->origin);
  Json *params = json_set(json, "params", params_to_json(arena, list, &one->request.params));
  for (size_t i = 0; base && i < list.count; i++) {
    const bool is_size = list.items[i].type == PARAM_INT;
    if (!is_size && value_equal(base->values[i], one->request.params.values[i]))
      json_remove(params, list.items[i].name);
  }
  return json;
}
