// The vendor's library under the same check as a plan. If it fails, the op's bound is too tight.
#include <math.h>

#include "judge/judge.h"
#include "lab/cases.h"
#include "lab/evaluate.h"

static const char *name_baseline(const Study *study, const Op *op, Error *error) {
  if (op->python_files) return PYTORCH_EAGER;
  const char *baseline = json_get_text(op->json, "baseline");
  if (!baseline) {
    error_set(error, ERROR_BAD_INPUT, "the op `%s` has no baseline", op->name);
    error_hint(error, "leave out --baseline to check the plan");
  } else if (!study->can.run_libraries) {
    error_set(error, ERROR_MISSING, "the baseline `%s` needs a GPU", baseline);
    error_hint(error, "run this where there is one");
  }
  return study->can.run_libraries ? baseline : NULL;
}

static bool run_case(Study *study, const char *baseline, const Case *one, Report *report,
                     Error *error) {
  const Question *question = build_question(study, one->posed, error);
  if (!question) return false;
  Packet job = study_job(study, "check");
  json_set_int(job.head, "distributions", one->distributions);
  study_add_question(study, &job, question);
  study_add_baseline(&job, baseline, json_get(case_to_json(study->arena, one, NULL), "params"));
  Answer answer;
  if (!study_run(study, &job, &answer, error)) return false;

  Coverage *coverage = &report->coverage;
  coverage->cases_run++;
  report->finding = answer.result ? finding_read(answer.result) : answer.finding;
  coverage->error_share =
      fmax(coverage->error_share, json_get_number(answer.result, "error_share"));
  if (finding_passed(&report->finding)) return true;
  report->plan = baseline;
  coverage->failing = case_to_json(study->arena, one, NULL);
  coverage->error_share = NAN;
  return true;
}

// Compiling takes long, so torch.compile gets only the first case.
static bool run_compiled(Study *study, const Case *one, Report *report, Error *error) {
  if (run_case(study, PYTORCH_COMPILED, one, report, error)) return true;
  Json *skipped = json_array(study->arena);
  json_set_string(json_push(skipped, case_to_json(study->arena, one, NULL)), "why", error->message);
  report->coverage.skipped = skipped;
  report->coverage.cases_skipped++;
  return error->code == ERROR_MISSING;
}

bool study_check_baseline(Study *study, const Request *request, Report *report, Error *error) {
  enum { UNSIMULATED_SIZE = 16 };  // no kernel runs in the simulator, so larger cases fit
  const Op *op = request->plan->op;
  const char *baseline = name_baseline(study, op, error);
  Study roomy = *study;
  Cases cases;
  if (!baseline || !cases_derive(study, request, &cases, error)) return false;
  bool has_case = false;
  EACH (one, cases) has_case |= one->posed && one->origin != ORIGIN_BLOCKS;
  roomy.size_limit *= UNSIMULATED_SIZE;
  if (!has_case && !cases_derive(&roomy, request, &cases, error)) return false;

  *report = report_read(NULL);
  report->plan = baseline;
  report->params = params_to_json(study->arena, op->params, &request->params);
  report->device = study->device->name;
  report->tolerance = study->tolerance;
  Coverage *coverage = &report->coverage;
  *coverage = (Coverage){.present = true, .exact_binary = true, .seed = (int64_t)study->seed};
  for (size_t i = 0; i < cases.count && finding_passed(&report->finding); i++) {
    const Case *one = &cases.items[i];
    if (one->origin == ORIGIN_BLOCKS) continue;
    if (one->skipped || !run_case(study, baseline, one, report, error)) {
      // The library may have no kernel for an awkward case.
      const bool is_excused =
          error->code == ERROR_MISSING ? coverage->cases_run : case_is_invented(one);
      if (!one->skipped && !is_excused) return false;
      coverage->cases_skipped++;
    } else if (op->python_files && coverage->cases_run == 1 && finding_passed(&report->finding)) {
      if (!run_compiled(study, one, report, error)) return false;
    }
  }
  if (!coverage->cases_run) {
    finding_fail(&report->finding, study->arena, VERDICT_UNSUPPORTED, "nothing_ran",
                 "every case was too large; raise --size-limit, or use a GPU");
  }
  return true;
}
