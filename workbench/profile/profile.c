#include "profile/profile.h"

#include <math.h>

#include "base/schema.h"
#include "profile/counters.h"
#include "profile/counts.h"
#include "profile/diagnosis.h"
#include "profile/mix.h"
#include "program/fit.h"

enum { WARP = 32 };

static void write_launch(const Routine *routine, const Stage *stage, const Target *target,
                         Json *json) {
  const Kernel *kernel = routine_kernel(routine, stage);
  json_set_int(json, "blocks", extent_volume(stage->grid));
  json_set_int(json, "threads", stage_threads(stage, kernel));
  json_set_int(json, "cluster", extent_volume(stage->cluster));
  json_set_bool(json, "cooperative", stage->cooperative);
  json_set_bool(json, "launch_bounds", kernel->max_threads > 0);
  json_set_int(json, "registers", kernel->registers);
  json_set_int(json, "smem_bytes", kernel->smem_bytes + stage->smem_bytes);
  json_set_int(json, "spill_bytes", kernel->spill_bytes);
  json_set_int(json, "stack_bytes", kernel->stack_bytes);

  const Occupancy occupancy = stage_occupancy(routine, stage, target);
  const double blocks_for_each_sm = (double)extent_volume(stage->grid) / (double)target->sms;
  const double waves = blocks_for_each_sm / (double)occupancy.blocks_per_sm;
  const double resident = fmin(ceil(blocks_for_each_sm), (double)occupancy.blocks_per_sm);
  // Within a single wave, what counts is whether every SM has as many blocks as the fullest.
  const double rounds = waves > 1 ? waves : blocks_for_each_sm;
  json_set_int(json, "blocks_per_sm", occupancy.blocks_per_sm);
  json_set_figure(json, "occupancy", occupancy.share);
  json_set_string(json, "limiter", occupancy.limiter);
  json_set_number(json, "warps_per_sm",
                  resident * ceil((double)extent_volume(stage->block) / WARP));
  json_set_figure(json, "waves", waves);
  json_set_figure(json, "wave_efficiency", rounds / ceil(rounds));
  json_set_figure(json, "sm_share", fmin(blocks_for_each_sm, 1));
}

static Json *describe_stages(const Study *study, const Attempt *attempt) {
  const Routine *routine = attempt->build.routine;
  const Json *timed = attempt->report.timing.measurement.stages;
  Json *stages = json_array(study->arena);
  for (int i = 0; i < routine->launch.stage_count; i++) {
    const Stage *stage = &routine->launch.stages[i];
    const Kernel *kernel = routine_kernel(routine, stage);
    const Bytes ptx = routine->images[stage->unit]->ptx;
    Json *json = json_push_object(stages);
    json_set_string(json, "kernel", kernel->name);
    json_set(json, "start_us", json_get(json_at(timed, (size_t)i), "start_us"));
    json_set(json, "time_us", json_get(json_at(timed, (size_t)i), "time_us"));
    write_launch(routine, stage, study->target, json);
    mix_write(arena_copy(study->arena, ptx.data, ptx.size), kernel->symbol, json);
    json_set(json, "counters", NULL);
  }
  return stages;
}

// The longest stage; or with no times, the one with the most threads times instructions.
static size_t choose_main_stage(const Launch *launch, const Json *stages) {
  size_t main = 0;
  double most = 0;
  double previous_end_us = 0;
  for (size_t i = 0; i < json_count(stages); i++) {
    const Json *stage = json_at(stages, i);
    double size = json_get_number(stage, "time_us");
    const double end_us = json_get_number(stage, "start_us") + size;
    if (launch->stages[i].pdl) size = fmin(size, end_us - previous_end_us);  // without its waiting
    previous_end_us = end_us;
    if (isnan(size)) {
      size = json_get_number(stage, "blocks") * json_get_number(stage, "threads") *
             (double)json_get_int(json_get(stage, "instructions"), "total", 1);
    }
    if (size > most) main = i;
    most = fmax(most, size);
  }
  return main;
}

// NaN unless every stage has it. `group` is NULL for a figure of the stage itself.
static double sum_over(const Json *stages, const char *group, const char *figure) {
  double sum = 0;
  JSON_EACH (stage, stages) sum += json_get_number(group ? json_get(stage, group) : stage, figure);
  return sum;
}

static void write_pipeline(const Attempt *attempt, const Json *stages, Json *report) {
  const Roofline *roofline = &attempt->posed->roofline;
  const Specialization *form = &attempt->build.form;
  const double busy_us = attempt->report.timing.measurement.busy_us;
  const double gap_share = 1 - busy_us / attempt->report.timing.time_us;
  const double overlap_share = 1 - busy_us / sum_over(stages, NULL, "time_us");
  shape_write(ROOFLINE_SHAPE, roofline, report);
  json_set_figure(report, "roofline_share", attempt->report.timing.measurement.roofline_share);
  json_set_figure(report, "gap_share", gap_share < 0 ? 0 : gap_share);
  json_set_figure(report, "overlap_share", overlap_share < 0 ? 0 : overlap_share);
  json_set_figure(report, "model_traffic",
                  roofline_of_tiling(&form->request, form->values).bytes / roofline->bytes);
  json_set_figure(report, "dram_traffic",
                  sum_over(stages, "counters", "dram_bytes") / roofline->bytes);
  json_set_figure(report, "l2_traffic",
                  sum_over(stages, "counters", "l2_read_bytes") / roofline->bytes);
}

static void add_group(Json *figures, const char *prefix, const Json *group) {
  JSON_EACH (member, group)
    json_set(figures, str_format(json_arena(figures), "%s.%s", prefix, json_key(member)), member);
}

// All that a trigger can name, in one flat object.
static Json *gather_figures(const Study *study, const Attempt *attempt, const Json *main) {
  Arena *arena = study->arena;
  const Specialization *form = &attempt->build.form;
  const Plan *plan = form->request.plan;
  const Launch *launch = &attempt->build.routine->launch;
  Json *figures = json_object(arena);
  json_merge(figures, main);
  json_merge(figures, json_get(main, "counts"));
  json_merge(figures, json_get(main, "counters"));
  json_merge(figures, attempt->profile);
  add_group(figures, "stalls", json_get(figures, "stalls"));
  const Json *instructions = json_get(main, "instructions");
  for (const char *const *class = MIX_CLASSES; *class && json_count(instructions); class ++)
    json_set_int(figures, str_format(arena, "instructions.%s", *class), 0);
  add_group(figures, "instructions", instructions);

  const Value compute = form->values[plan->compute];
  Dtype dtype;
  bool pdl = false;
  for (int i = 0; i < launch->stage_count; i++) pdl |= launch->stages[i].pdl;
  json_set_string(figures, "op", plan->op->name);
  json_set_string(figures, "language", LANGUAGES[language_of(plan->json)].name);
  if (compute.kind == VALUE_STRING && dtype_find(compute.string, &dtype))
    json_set_int(figures, "compute_bits", dtype_traits(dtype)->bits);
  json_set_int(figures, "compute_capability", study->target->compute_capability);
  json_set_int(figures, "sms", study->target->sms);
  json_set_int(figures, "l2_bytes", study->target->l2_bytes);
  json_set_int(figures, "stages", launch->stage_count);
  json_set_bool(figures, "pdl", pdl);
  json_set_figure(figures, "bytes_per_thread",
                  attempt->posed->roofline.bytes / json_get_number(main, "blocks") /
                      json_get_number(main, "threads"));
  json_set_bool(figures, "at_roofline", diagnosis_at_roofline(figures));
  return figures;
}

static bool diagnose(const Study *study, const Attempt *attempt, const Json *main, Error *error) {
  Json *report = attempt->profile;
  Json *figures = gather_figures(study, attempt, main);
  const Bottleneck bottleneck = diagnosis_bottleneck(figures);
  const char *basis = attempt->report.timing.measured ? "timing" : "predicted";
  json_set_string(figures, "bottleneck", bottleneck.name);
  json_set_string(report, "bottleneck", bottleneck.name);
  json_set_string(report, "bottleneck_reason", bottleneck.reason);
  json_set_string(report, "basis", json_count(json_get(main, "counters")) ? "counters" : basis);

  Strings applied = {0};
  const Json *techniques = json_get(attempt->build.form.request.plan->json, "techniques");
  if (!schema_strings(techniques, &applied, error)) return false;
  const Json *suggestions = diagnosis_suggestions(&study->workspace, figures, applied, error);
  json_set(report, "suggestions", suggestions);
  return suggestions;
}

static bool write_profile(Study *study, Attempt *attempt, bool with_counters, Error *error) {
  Json *report = attempt->profile = report_to_json(study->arena, &attempt->report);
  Json *stages = describe_stages(study, attempt);
  const char *absent = study->can.be_inspected ? "they were not asked for" : "they need a GPU";
  if (attempt->report.timing.measured && with_counters && study->can.be_inspected &&
      !counters_read(study, attempt, stages, &absent, error))
    return false;
  JSON_EACH (stage, stages) {
    Json *counters = json_get(stage, "counters");
    if (json_count(counters)) counts_add_waste(counters, attempt->posed->roofline.bytes);
  }
  if ((with_counters || !study->can.run_cubins) && !counts_read(study, attempt, stages, error))
    return false;
  const size_t main = choose_main_stage(&attempt->build.routine->launch, stages);
  write_pipeline(attempt, stages, report);
  if (!diagnose(study, attempt, json_at(stages, main), error)) return false;
  json_set_string(report, "no_counters", absent);
  json_set_int(report, "main_stage", (int64_t)main);
  json_remove(report, "stages");
  json_set(report, "stages", stages);
  return true;
}

bool study_profile(Study *study, const Request *request, bool with_counters, Attempt *attempt,
                   Error *error) {
  if (!attempt_evaluate(study, request, true, attempt, error)) return false;
  // What the simulator cannot run still has a launch and code to read.
  const bool readable =
      finding_passed(&attempt->report.finding) ||
      (attempt->report.finding.verdict == VERDICT_UNSUPPORTED && attempt->build.routine);
  if (readable && !write_profile(study, attempt, with_counters, error)) return false;
  return attempt_record(study, attempt, "profile", error);
}
