// Timing attempts, and putting their times beside the roofline and the baseline.
#include <math.h>

#include "lab/disturbance.h"
#include "lab/evaluate.h"

// Output may stay in L2 when the kernel ends, and with a warm cache input may start there.
static bool is_impossible(const Study *study, const Roofline *roofline, double time_us) {
  const double cached_bytes = (double)study->target->l2_bytes * (study->warm ? 2 : 1);
  const double memory_us =
      fmax(roofline->bytes - cached_bytes, 0) / study->target->bandwidth_gbs / 1e3;
  const double compute_us = roofline->flops / roofline->ridge / study->target->bandwidth_gbs / 1e3;
  const double boost = 1.1;  // cards run above the clock that their datasheet's peak assumes
  return time_us < memory_us || time_us < compute_us / boost;
}

static void hold_to_ceilings(const Study *study, const Roofline *roofline, const Json *ceilings,
                             Timing *timing) {
  Measurement *figures = &timing->measurement;
  if (str_equal(roofline->bound, "memory"))
    figures->copy_share = figures->gbs / json_get_number(ceilings, "copy_gbs");
  if (is_impossible(study, roofline, timing->time_us))
    figures->warning =
        "this time is below what the roofline allows: check the op's `flops` and `bytes`";
}

static void note_ranks(const Study *study, const Launch *launch, Timing *timing) {
  if (launch->ranks < 2) return;
  const bool shared = !json_get(study->device->description, "gpus");
  timing->ranks = (RankTime){true, shared};
  timing->measurement.warning =
      shared ? "the ranks shared one GPU, so this time says nothing of a link"
             : "the roofline is one GPU's, and knows nothing of the links";
}

// The judge gives some figures once for all contenders, and the rest for each.
Timing timing_read(const Json *all, const Json *own, const Roofline *roofline) {
  Json *figures = json_clone(json_arena(all), own);
  JSON_EACH (shared, all) {
    if (!str_equal(json_key(shared), "contenders")) json_set(figures, json_key(shared), shared);
  }
  Timing timing;
  shape_read(TIMING_SHAPE, figures, &timing);
  timing.present = timing.measured = true;
  timing.floor_us = roofline->floor_us;
  timing.bound = roofline->bound;
  timing.measurement.roofline_share = roofline->floor_us / timing.time_us;
  timing.measurement.tflops = roofline->flops / timing.time_us / 1e6;
  timing.measurement.gbs = roofline->bytes / timing.time_us / 1e3;
  timing.measurement.disturbed = disturbance_find(json_arena(all), all, own);
  return timing;
}

static void add_baseline(const char *name, const Json *all, const Json *own, Timing *timing) {
  const char *reason = json_get_text(own, "reason");
  if (!reason) reason = timing->measurement.disturbed;
  if (!reason) reason = disturbance_find(json_arena(all), all, own);
  const double time_us = reason ? NAN : json_get_number(own, "time_us");
  const Json *compiled = reason ? NULL : json_get(own, "compiled");
  const double compiled_us = json_get_number(compiled, "time_us");
  timing->baseline = (BaselineTime){
      .present = true,
      .baseline = name,
      .baseline_us = time_us,
      .speedup = time_us / timing->time_us,
      .baseline_reason = reason,
      .compiled_us = compiled_us,
      .compiled_speedup = compiled_us / timing->time_us,
      .compiled_reason = json_get_text(compiled, "reason"),
  };
}

// A fault among several cannot be traced, so then each is timed again on its own.
static bool ended_all(const Answer *answer) {
  const Json *first = json_first(json_get(answer->result, "contenders"));
  return !answer->result || finding_read(first).verdict == VERDICT_FAULT;
}

bool attempts_time(Study *study, Attempt *const *attempts, size_t count, bool quick, Error *error) {
  LIST(Attempt *) running = {0};
  for (size_t i = 0; i < count; i++) {
    Report *report = &attempts[i]->report;
    report->timing.present = true;
    report->timing.floor_us = attempts[i]->posed->roofline.floor_us;
    report->timing.bound = attempts[i]->posed->roofline.bound;
    if (finding_passed(&report->finding)) LIST_PUSH(study->arena, running, attempts[i]);
  }
  if (!running.count || !study->can.give_times) return true;
  const Posed *posed = running.items[0]->posed;
  const Op *op = running.items[0]->build.form.request.plan->op;
  const bool has_baseline = !quick && (study->can.run_libraries || op->python_files);
  const char *baseline = has_baseline ? json_get_text(op->json, "baseline") : NULL;
  const Question *question = build_question(study, posed, error);
  Json *ceilings = NULL;
  if (!question || !study_ceilings(study, &ceilings, error)) return false;

  Packet job = study_job(study, "time");
  json_set_bool(job.head, "warm", study->warm);
  json_set_bool(job.head, "quick", quick);
  study_add_question(study, &job, question);
  EACH (attempt, running) study_add_routine(study, &job, (*attempt)->build.routine);
  if (baseline) study_add_baseline(&job, baseline, running.items[0]->report.params);
  Answer answer;
  if (!quick) watch_progress(study->watch, "Timing", 0, 0);
  if (!disturbance_outlast(study, &job, &answer, error)) return false;

  const Json *timed = json_get(answer.result, "contenders");
  for (size_t i = 0; i < running.count; i++) {
    Attempt *attempt = running.items[i];
    if (running.count > 1 && ended_all(&answer)) {
      if (!attempts_time(study, &attempt, 1, quick, error)) return false;
      continue;
    }
    attempt->report.finding = answer.result ? finding_read(json_at(timed, i)) : answer.finding;
    attempt->checked &= finding_passed(&attempt->report.finding);
    if (!finding_passed(&attempt->report.finding)) continue;
    Timing *timing = &attempt->report.timing;
    *timing = timing_read(answer.result, json_at(timed, i), &posed->roofline);
    hold_to_ceilings(study, &posed->roofline, ceilings, timing);
    note_ranks(study, &attempt->build.routine->launch, timing);
    if (baseline) add_baseline(baseline, answer.result, json_at(timed, running.count), timing);
  }
  return true;
}

bool study_prepare_baseline(Study *study, const Request *request, const Posed *posed,
                            Error *error) {
  const Op *op = request->plan->op;
  const char *baseline = json_get_text(op->json, "baseline");
  if (!baseline || !study->can.run_libraries || op->python_files) return true;
  const Question *question = build_question(study, posed, error);
  if (!question) return false;
  Packet job = study_job(study, "time");
  json_set_bool(job.head, "warm", study->warm);
  json_set_bool(job.head, "quick", true);
  study_add_question(study, &job, question);
  study_add_baseline(&job, baseline, params_to_json(study->arena, op->params, &request->params));
  Answer unused;
  return study_run(study, &job, &unused, error);
}
