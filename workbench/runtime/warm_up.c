#include "runtime/warm_up.h"

#include <math.h>

#include "lab/covers.h"
#include "lab/evaluate.h"
#include "program/fit.h"

// The picks of probes that are so near to a call compete for it.
static const double NEAR_RATIO = 2;

static const Pass *find_pass(const Ready *ready, const Params *params) {
  SCRATCH(arena);
  if (!ready->passes.count) return NULL;
  const Json *wanted = covers_widen(arena, NULL, ready->variant.build.form.request.plan, params);
  EACH (pass, ready->passes) {
    if (covers_contain(pass->covers, wanted)) return pass;
  }
  return NULL;
}

// Where a pick is checked first: beyond its probes, at a power of two. It then also serves the
// sizes up to the next probe, and the picks of one octave share their references.
static Request outermost(const Lineup *lineup, size_t pick) {
  const Request *own = &lineup->picks.items[pick];
  const ParamList list = own->plan->op->params;
  const uint32_t open = range_open_params(list, &lineup->range);
  Request outer = *own;
  EACH (probe, lineup->probes) {
    for (size_t i = 0; probe->pick == pick && i < list.count; i++) {
      if (!(open >> i & 1)) continue;
      const int64_t size = MIN_OF(size_rounded_up(probe->params.values[i].integer),
                                  lineup->range.high.values[i].integer);
      Value *value = &outer.params.values[i];
      if (size > value->integer && param_admits(&list.items[i], value_int(size)))
        *value = value_int(size);
    }
  }
  return request_admitted(&outer) ? outer : *own;
}

// Checks the binary, unless a stored pass covers the request.
static bool add_pass(Chooser *chooser, const Request *request, WarmUp *warm_up, Ready *ready,
                     Error *error) {
  Arena *arena = chooser->study->arena;
  const Run *run = variant_find_pass(chooser, request);
  if (!run) {
    SCRATCH(scratch);
    Study study = *chooser->study;
    study.arena = scratch;
    Attempt attempt;
    if (!study_evaluate(&study, request, false, &attempt, error)) return false;
    warm_up->checks++;
    chooser->has_runs = true;
    if (!attempt.checked) {
      ready->passes.count = 0;
      return variant_refuse(scratch, request, &attempt.report.finding, error);
    }
    if (!runs_get(study.lab->store, arena, attempt.report.run, &run, error)) return false;
  }
  const Json *covers = run_report(run).coverage.covers;
  if (!covers && chooser->study->can.run_any_size)
    covers = covers_widen(arena, NULL, request->plan, &request->params);
  if (covers) LIST_PUSH(arena, ready->passes, (Pass){run, covers});
  return chooser->ledger.ok;
}

// The first check nearly always covers all of the pick's probes. If the GPU has no room for it,
// that of a smaller probe may still be made. The simulator covers only what it can run, so it
// checks once.
static bool make_ready(Chooser *chooser, WarmUp *warm_up, size_t pick, Error *error) {
  const Lineup *lineup = &warm_up->lineup;
  Ready *ready = &warm_up->ready[pick];
  Request request = outermost(lineup, pick);
  if (!variant_build(chooser, &(Choice){request, NULL}, &ready->variant, error)) return false;
  ready->forecast = forecast_make(chooser->study->arena, &request,
                                  range_open_params(request.plan->op->params, &lineup->range));
  bool ok = add_pass(chooser, &request, warm_up, ready, error);
  bool has_lacked_room = !ok;
  for (size_t i = lineup->probes.count; i-- > 0 && chooser->study->can.run_any_size;) {
    const Probe *probe = &lineup->probes.items[i];
    if (!ok && error->code != ERROR_MISSING) return false;
    if (probe->pick != pick || find_pass(ready, &probe->params)) continue;
    request.params = probe->params;
    ok = add_pass(chooser, &request, warm_up, ready, error);
    has_lacked_room |= !ok;
  }
  return !has_lacked_room;
}

bool warm_up_run(Chooser *chooser, const Range *range, const Json *tiling,
                 Thoroughness thoroughness, WarmUp *warm_up, Error *error) {
  Study *study = chooser->study;
  *warm_up = (WarmUp){0};
  if (!lineup_pick(chooser, range, tiling, &warm_up->lineup, error)) return false;
  const size_t count = warm_up->lineup.picks.count;
  warm_up->ready = NEW_ARRAY(study->arena, Ready, count);
  for (size_t pick = 0; pick < count; pick++) {
    const Request request = outermost(&warm_up->lineup, pick);
    variant_prefetch(chooser, &request);
  }
  for (size_t pick = 0; pick < count; pick++) {
    watch_progress(study->watch, "Warming up", pick, count);
    if (make_ready(chooser, warm_up, pick, error)) continue;
    if (thoroughness == WARM_UP_ALL || !chooser->ledger.ok || error->code == ERROR_CANCELLED)
      return false;
  }
  return true;
}

static void dynamic_values(const Plan *plan, const Params *params, Value *dynamic) {
  const NamedCells cells = plan->blueprint.dynamic;
  for (size_t i = 0; i < cells.count; i++)
    dynamic[i] = params->values[params_find(plan->op->params, cells.items[i].name)];
}

// A pick in the running for a call.
typedef struct {
  const Ready *ready;
  const Probe *probe;   // its nearest
  double distance;      // to that
  double predicted_us;  // infinite if there is no prediction, or it must not decide
} Rival;

static int by_prediction_then_distance(const void *left, const void *right) {
  const Rival *a = left;
  const Rival *b = right;
  if (a->predicted_us != b->predicted_us) return a->predicted_us < b->predicted_us ? -1 : 1;
  return ORDER_OF(a->distance, b->distance);
}

// One for each pick, the best first. The models decide, unless the call is at a probe, or the
// nearest probe's answer is one that the chooser would give all around it.
static Rival *rank_rivals(Arena *arena, const WarmUp *warm_up, const Params *params) {
  const Lineup *lineup = &warm_up->lineup;
  const ParamList list = lineup->picks.items->plan->op->params;
  Rival *rivals = NEW_ARRAY(arena, Rival, lineup->picks.count);
  const Rival *nearest = NULL;
  EACH (probe, lineup->probes) {
    const double distance = params_distance(list, &probe->params, params).product;
    Rival *rival = &rivals[probe->pick];
    if (rival->probe && rival->distance <= distance) continue;
    *rival = (Rival){&warm_up->ready[probe->pick], probe, distance, INFINITY};
    if (!nearest || distance <= nearest->distance) nearest = rival;
  }
  const ChosenBy chosen_by = nearest ? nearest->probe->chosen_by : CHOSEN_UNKNOWN;
  const bool models_decide = (chosen_by == CHOSEN_MODEL || chosen_by == CHOSEN_SHIPPED) &&
                             !params_equal(list, &nearest->probe->params, params);
  for (Rival *rival = rivals; models_decide && rival < rivals + lineup->picks.count; rival++) {
    if (rival->distance > NEAR_RATIO * nearest->distance || !rival->ready->passes.count) continue;
    const double time_us = forecast_time_us(&rival->ready->forecast, params);
    if (!isnan(time_us)) rival->predicted_us = time_us;
  }
  qsort(rivals, lineup->picks.count, sizeof *rivals, by_prediction_then_distance);
  return rivals;
}

// NULL if a rule refuses the params, or the kernels do not fit the launch.
static Routine *bind_routine(Arena *arena, const Build *build, const Params *params) {
  const Request *request = &build->form.request;
  Routine *routine = NEW(arena, Routine);
  Value dynamic[MAX_PARAMS];
  Error refused;
  dynamic_values(request->plan, params, dynamic);
  if (!program_bind(build->form.program, dynamic, &routine->launch, &refused)) return NULL;
  for (int unit = 0; unit < MAX_UNITS; unit++) routine->images[unit] = build->routine->images[unit];
  Finding finding = {0};
  routine_check_fit(arena, routine, request->target, &finding);
  return finding_passed(&finding) ? routine : NULL;
}

static ChosenBy how_chosen(const Rival *rival, bool is_at_probe) {
  const ChosenBy of_probe = rival->probe->chosen_by;
  if (isfinite(rival->predicted_us)) return CHOSEN_MODEL;
  return chosen_is_tuned(of_probe) && !is_at_probe ? CHOSEN_NEAREST : of_probe;
}

bool warm_up_serve(Arena *arena, const WarmUp *warm_up, const Params *params, Variant *variant) {
  const Rival *rivals = rank_rivals(arena, warm_up, params);
  for (const Rival *rival = rivals; rival < rivals + warm_up->lineup.picks.count; rival++) {
    const Pass *pass = find_pass(rival->ready, params);
    *variant = rival->ready->variant;
    Routine *routine = pass ? bind_routine(arena, &variant->build, params) : NULL;
    if (!routine) continue;
    const Request *request = &variant->build.form.request;
    const bool is_at_probe = params_equal(request->plan->op->params, &rival->probe->params, params);
    const Run *tuned = is_at_probe ? rival->probe->run : NULL;
    variant->build.routine = routine;
    variant->chosen_by = how_chosen(rival, is_at_probe);
    variant->passed = pass->run;
    variant->tuned = tuned && str_equal(tuned->toolchain, pass->run->toolchain) ? tuned : NULL;
    return true;
  }
  return false;
}

// clang-format off
static const Member BINARY_SHAPE[] = {
    FIELD(plan, MEMBER_TEXT, 0, "Its plan"),
    FIELD(tiling, MEMBER_OBJECT, 0, "Its tiling"),
    FIELD(params, MEMBER_OBJECT, 0, "The first shape that it was picked for"),
    FIELD(best_for, MEMBER_OBJECT, 0, "The least and the greatest size at which it was picked, for each range"),
    FIELD(covers, MEMBER_ARRAY, 0, "What each of its passes covers"),
    {0},
};

const Member WARM_UP_SHAPE[] = {
    FIELD(op, MEMBER_TEXT, 0, "The op"),
    FIELD(binaries, MEMBER_ARRAY, 0, "Those that serve the ranges", BINARY_SHAPE),
    FIELD(checks, MEMBER_INT, 0, "How many checks had to be made"),
    FIELD(mean_predicted_loss, MEMBER_NUMBER, 0, "By the plans' models, the share by which a call is slower than with the best binary for its own size"),
    FIELD(worst_predicted_loss, MEMBER_NUMBER, 0, "The same at the worst of the sizes that were sampled"),
    {0},
};
// clang-format on

static void write_binary(const WarmUp *warm_up, size_t pick, Json *json) {
  Arena *arena = json_arena(json);
  const Lineup *lineup = &warm_up->lineup;
  const Request *request = &lineup->picks.items[pick];
  const ParamList list = request->plan->op->params;
  const Json *hull = NULL;
  EACH (probe, lineup->probes) {
    if (probe->pick == pick) hull = covers_widen(arena, hull, request->plan, &probe->params);
  }
  json_set_string(json, "plan", request->plan->name);
  json_set(json, "tiling", tiling_to_json(arena, request->plan, &request->tiling));
  json_set(json, "params", params_to_json(arena, list, &request->params));
  Json *best_for = json_set_object(json, "best_for");
  for (size_t i = 0; i < list.count; i++) {
    if (range_open_params(list, &lineup->range) >> i & 1)
      json_set(best_for, list.items[i].name, json_get(hull, list.items[i].name));
  }
  Json *covers = json_set_array(json, "covers");
  EACH (pass, warm_up->ready[pick].passes) json_push(covers, json_clone(arena, pass->covers));
}

void warm_up_write(const WarmUp *warm_up, Json *result) {
  const Lineup *lineup = &warm_up->lineup;
  json_set_string(result, "op", lineup->picks.items->plan->op->name);
  Json *binaries = json_set_array(result, "binaries");
  for (size_t pick = 0; pick < lineup->picks.count; pick++)
    write_binary(warm_up, pick, json_push_object(binaries));
  json_set_int(result, "checks", warm_up->checks);
  const Losses losses = lineup_losses(lineup);
  json_set_figure(result, "mean_predicted_loss", losses.mean);
  json_set_figure(result, "worst_predicted_loss", losses.worst);
}
