#include "runtime/variant.h"

#include "lab/covers.h"
#include "lab/evaluate.h"
#include "lab/variations.h"
#include "plan/range.h"

bool variant_refuse(Arena *arena, const Request *request, const Finding *finding, Error *error) {
  const Plan *plan = request->plan;
  error_set(error, ERROR_BAD_INPUT, "the plan `%s` cannot serve %s (%s): %s", plan->name,
            json_print(arena, params_to_json(arena, plan->op->params, &request->params)),
            verdict_name(finding->verdict), finding->reason);
  return HINT(error, "`kwb check %s` with these params says more", plan->name);
}

static bool build_variant(Chooser *chooser, const Choice *choice, bool is_export, Variant *variant,
                          Error *error) {
  Study *study = chooser->study;
  const Request *request = &choice->request;
  *variant = (Variant){.chosen_by = request->tiling.chosen_by};
  const Posed *posed =
      op_pose(study->arena, request->plan->op, &request->params, study->target, error);
  if (!posed || !build_request(study, request, &variant->build, error)) return false;
  if (!finding_passed(&variant->build.finding))
    return variant_refuse(study->arena, request, &variant->build.finding, error);

  Run binary = build_run(study, &variant->build.form, posed, variant->build.digest);
  binary.device = chooser->device;
  if (choice->run && str_equal(choice->run->toolchain, binary.toolchain))
    variant->tuned = choice->run;
  variant->passed = ledger_pass(&chooser->ledger, &binary);
  if (is_export || !variant->passed) variant->covers = ledger_covers(&chooser->ledger, &binary);
  if (is_export && json_count(variant->covers)) {
    const Json *own = covers_widen(study->arena, NULL, request->plan, &request->params);
    variant->covers = covers_join(study->arena, variant->covers, own);
  }
  const Run *failure = ledger_failure(&chooser->ledger, &binary);
  if (!failure) return chooser->ledger.ok;
  error_set(error, ERROR_BAD_INPUT, "the plan `%s` has failed a check with this tiling (%s at %s)",
            request->plan->name, verdict_name(failure->verdict),
            json_print(study->arena, failure->params));
  return HINT(error, "`kwb show %.12s` says how; mend the kernel, or choose another", failure->id);
}

typedef LIST(Choice) Choices;

typedef struct {
  Chooser *chooser;
  const Json *wanted;
  Choices choices;
} Gathering;

// Adds the choice at this shape, if it is wanted and what was tuned there can still be used.
static bool gather_shape(Gathering *gathering, const Params *shape, Error *error) {
  Chooser *chooser = gathering->chooser;
  Arena *arena = chooser->study->arena;
  const ParamList list = chooser->ledger.op->params;
  Params narrowed = *shape;
  if (!params_read(arena, list, gathering->wanted, &narrowed, error)) return false;
  bool is_new = params_equal(list, &narrowed, shape);
  EACH (earlier, gathering->choices) is_new &= !params_equal(list, &earlier->request.params, shape);
  Choice choice;
  if (!is_new) return true;
  if (!chooser_choose(chooser, shape, NULL, false, &choice, error)) return false;
  if (chosen_is_tuned(choice.request.tiling.chosen_by))
    LIST_PUSH(arena, gathering->choices, choice);
  return true;
}

// The first variant gives an export its default params, so the order must not shift with use.
static int by_first_use(const void *a, const void *b) {
  return ((const Board *)a)->number < ((const Board *)b)->number ? -1 : 1;
}

static bool gather_stored(Gathering *gathering, Error *error) {
  Chooser *chooser = gathering->chooser;
  LIST_SORT(chooser->boards, by_first_use);
  EACH (board, chooser->boards) {
    Params shape;
    if (ledger_params(&chooser->ledger, board->params, &shape) &&
        !gather_shape(gathering, &shape, error))
      return false;
  }
  return true;
}

bool variants_for_export(Chooser *chooser, const Json *wanted, const Json *tiling, bool defaults,
                         Variants *variants, Error *error) {
  Study *study = chooser->study;
  const bool is_free = !json_count(tiling) && !defaults;
  Gathering gathering = {chooser, wanted, {0}};
  Params params;
  if (!target_takes_binaries(study->target, error) ||
      !chooser_params(chooser, wanted, &params, error) ||
      (is_free && !gather_stored(&gathering, error)))
    return false;
  if (!gathering.choices.count && !chooser_choose(chooser, &params, tiling, defaults,
                                                  LIST_ADD(study->arena, gathering.choices), error))
    return false;
  EACH (row, chooser->shipped) {
    if (is_free && !gather_shape(&gathering, &row->params, error)) return false;
  }
  EACH (choice, gathering.choices) build_prefetch(study, &choice->request);
  EACH (choice, gathering.choices) {
    watch_progress(study->watch, "Compiling", variants->count, gathering.choices.count);
    if (!build_variant(chooser, choice, true, LIST_ADD(study->arena, *variants), error))
      return false;
  }
  return true;
}

// Each size that has outgrown all passes goes up to a power of two.
static Request with_room_to_grow(Request request, const Json *all_covers) {
  const ParamList params = request.plan->op->params;
  for (size_t i = 0; i < params.count; i++) {
    const Param *param = &params.items[i];
    Value *value = &request.params.values[i];
    bool has_outgrown = param_is_size(param) && plan_is_dynamic(request.plan, (int)i);
    JSON_EACH (covers, all_covers)
      has_outgrown &= json_as_int(json_at(json_get(covers, param->name), 1), 0) < value->integer;
    if (!has_outgrown || value->integer < 1) continue;
    const Value power = value_int(size_rounded_up(value->integer));
    if (param_admits(param, power)) *value = power;
  }
  return request;
}

// A size that grows by one with each call must not cost a check each time. Whatever comes of this
// one is in the ledger; if it cannot be made, the call's own params are checked.
static void check_ahead(Study *study, const Request *request, const Json *all_covers) {
  const Request ahead = with_room_to_grow(*request, all_covers);
  Attempt attempt;
  Error no_room;
  if (!params_equal(request->plan->op->params, &ahead.params, &request->params) &&
      request_admitted(&ahead))
    study_evaluate(study, &ahead, false, &attempt, &no_room);
}

const Run *variant_find_pass(Chooser *chooser, const Request *request) {
  Run binary;
  if (!chooser->has_runs || !ledger_binary(&chooser->ledger, request, &binary)) return NULL;
  binary.device = chooser->device;
  return ledger_pass(&chooser->ledger, &binary);
}

void variant_prefetch(Chooser *chooser, const Request *request) {
  Study *study = chooser->study;
  build_prefetch(study, request);
  if (variant_find_pass(chooser, request)) return;
  worker_wake(study->device->worker);
  attempt_prefetch_cases(study, request);
}

bool variant_build(Chooser *chooser, const Choice *choice, Variant *variant, Error *error) {
  return build_variant(chooser, choice, false, variant, error);
}

bool variant_for_call(Chooser *chooser, const Params *params, const Json *tiling, Variant *variant,
                      Error *error) {
  Study *study = chooser->study;
  Choice choice;
  if (!chooser_choose(chooser, params, tiling, false, &choice, error)) return false;
  variant_prefetch(chooser, &choice.request);
  if (!build_variant(chooser, &choice, false, variant, error)) return false;
  if (!variant->passed && json_count(variant->covers)) {
    check_ahead(study, &choice.request, variant->covers);
    if (!chooser_choose(chooser, params, tiling, false, &choice, error) ||
        !build_variant(chooser, &choice, false, variant, error))
      return false;
  }
  if (variant->passed) return true;
  Attempt attempt;
  if (!study_evaluate(study, &choice.request, false, &attempt, error)) return false;
  chooser->has_runs = true;
  if (attempt.checked)
    return runs_get(study->lab->store, study->arena, attempt.report.run, &variant->passed, error);
  // What was tuned for other code or another shape may be wrong here. The chooser now knows.
  const Verdict verdict = attempt.report.finding.verdict;
  const bool was_a_lead = variant->chosen_by == CHOSEN_CHAIN ||
                          variant->chosen_by == CHOSEN_STORED ||
                          variant->chosen_by == CHOSEN_NEAREST;
  if (was_a_lead && (verdict == VERDICT_WRONG || verdict == VERDICT_FAULT))
    return variant_for_call(chooser, params, tiling, variant, error);
  return variant_refuse(study->arena, &choice.request, &attempt.report.finding, error);
}
