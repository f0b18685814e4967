#include "lab/build.h"

#include <math.h>

#include "judge/judge.h"
#include "plan/space.h"
#include "program/fit.h"
#include "program/interface.h"
#include "program/stored_maps.h"

// What a unit needs that is optional, and that its sources do not show.
static bool hash_optional_parts(const Study *study, Language language, Strings libraries,
                                Hash *hash, Error *error) {
  if (language == LANGUAGE_CUDA) return jit_hash_libraries(study->lab->jit, libraries, hash, error);
  const char *version = jit_version(study->lab->jit, language, error);
  hash_add_text(hash, version);
  return version;
}

Digest build_digest(const Study *study, const Specialization *form) {
  Digest digest = program_digest(form->program, form->launch);
  EACH (unit, form->program->units) {
    if (!unit->kernels.count || (unit->language == LANGUAGE_CUDA && !unit->libraries.count))
      continue;
    Error reported_later;
    Hash hash = hash_open();
    hash_add_text(&hash, digest.hex);
    hash_optional_parts(study, unit->language, unit->libraries, &hash, &reported_later);
    digest = hash_finish(&hash);
  }
  return digest;
}

bool build_has_compilers(const Study *study, const Plan *plan, Error *error) {
  Hash unused = hash_open();
  EACH (unit, plan->units) {
    if (!hash_optional_parts(study, unit->language, unit->libraries, &unused, error)) return false;
  }
  return true;
}

static void prefetch_program(Study *study, const Program *program) {
  if (!program) return;
  EACH (unit, program->units) {
    if (unit->kernels.count) jit_prefetch(study->lab->jit, unit);
  }
}

void build_prefetch(Study *study, const Request *request) {
  SCRATCH(scratch);
  Specialization form;
  Error reported_later;
  if (specialize(scratch, request, &form, &reported_later)) prefetch_program(study, form.program);
}

void build_prefetch_question(Study *study, const Posed *posed) {
  prefetch_program(study, posed->setup.program);
  prefetch_program(study, posed->reference.program);
  prefetch_program(study, posed->verify.program);
}

static void report_first_error(Arena *arena, const Image *image, Finding *finding) {
  const Json *first = json_first(image->diagnostics);
  while (json_next(first) && !str_equal(json_get_text(first, "severity"), "error"))
    first = json_next(first);
  finding_fail(finding, arena, image->timed_out ? VERDICT_TIMEOUT : VERDICT_COMPILE_ERROR,
               "compile", "%s", diagnostic_text(arena, first));
}

// Compiles those units of the program that the routine still lacks.
static bool compile_units(Study *study, const Program *program, Build *build, Routine *routine,
                          Error *error) {
  for (size_t i = 0; i < program->units.count; i++) {
    if (!program->units.items[i].kernels.count || routine->images[i]) continue;
    const Image *image =
        jit_compile(study->lab->jit, study->arena, &program->units.items[i], study->watch, error);
    if (!image) return false;
    routine->images[i] = image;
    build->cached &= image->cached;
    JSON_EACH (diagnostic, image->diagnostics) json_push(build->diagnostics, diagnostic);
    if (!image->compiled) report_first_error(study->arena, image, &build->finding);
  }
  return true;
}

static bool compile_form(Study *study, Build *build, Error *error) {
  Arena *arena = study->arena;
  const Program *program = build->form.program;
  Routine *routine = NEW(arena, Routine);
  routine->launch = *build->form.launch;
  build->digest = build_digest(study, &build->form);
  build->diagnostics = json_array(arena);
  build->cached = true;
  if (program->units.count > 1) prefetch_program(study, program);
  if (!compile_units(study, program, build, routine, error)) return false;
  if (!finding_passed(&build->finding)) return true;
  const Program *met = program_meet_needs(arena, program, routine->images);
  build->form.program = program_store_maps(arena, met, routine->images);
  if (!compile_units(study, build->form.program, build, routine, error)) return false;
  if (!finding_passed(&build->finding)) return true;
  if (build->form.program != program &&
      !program_bind(build->form.program, NULL, &routine->launch, error))
    return false;
  build->routine = routine;
  routine_check_fit(arena, routine, build->form.request.target, &build->finding);
  return true;
}

static bool uses_aiu(const Program *program) {
  EACH (map, program->blueprint->maps) {
    if (map->for_aiu && value_is_true(program->values[map->present])) return true;
  }
  return false;
}

bool build_request(Study *study, const Request *request, Build *build, Error *error) {
  *build = (Build){0};
  if (!specialize(study->arena, request, &build->form, error)) return false;
  if (build->form.program && uses_aiu(build->form.program)) {
    finding_fail(
        &build->finding, study->arena, VERDICT_UNSUPPORTED, "aiu",
        "the plan's maps for the AIU keep its rules, but only the vendor's SDK can compile "
        "such loads; to simulate the rest, load the tiles with kwb::copy_async");
    build->digest = build_digest(study, &build->form);
    return true;
  }
  if (build->form.program) return compile_form(study, build, error);
  finding_fail(&build->finding, study->arena, VERDICT_INVALID, "rule", "%s",
               violation_text(study->arena, json_first(build->form.violations)));
  return true;
}

static bool build_pipeline(Study *study, const Specialization *form, const char *name,
                           const Routine **routine, Error *error) {
  if (!form->program) return true;
  Build build = {.form = *form};
  if (!compile_form(study, &build, error)) return false;
  *routine = build.routine;
  if (finding_passed(&build.finding)) return true;
  error_set(error, ERROR_BAD_INPUT, "the %s of the op `%s` cannot run: %s", name,
            form->request.plan->op->name, build.finding.reason);
  return HINT(error, "mend the op; a reference writes its outputs and bounds through double*");
}

const Question *build_question(Study *study, const Posed *posed, Error *error) {
  Question *question = NEW(study->arena, Question);
  question->problem = posed->problem;
  question->python = posed->python;
  const bool ok =
      build_pipeline(study, &posed->setup, "setup", &question->setup, error) &&
      build_pipeline(study, &posed->reference, "reference", &question->reference, error) &&
      build_pipeline(study, &posed->verify, "verifier", &question->verify, error);
  return ok ? question : NULL;
}

void build_explain(const Study *study, const Build *build, Report *report) {
  report->finding = build->finding;
  if (json_count(build->diagnostics)) report->diagnostics = build->diagnostics;
  if (!json_count(build->form.violations)) return;
  const Request *request = &build->form.request;
  Tiling nearest;
  report->violations = build->form.violations;
  report->nearest_tiling = space_nearest(request, &nearest)
                               ? tiling_to_json(study->arena, request->plan, &nearest)
                               : json_null(study->arena);
}

void build_report(const Study *study, const Request *request, const Build *build, Report *report) {
  const Plan *plan = request->plan;
  report->plan = plan->name;
  report->params = params_to_json(study->arena, plan->op->params, &request->params);
  report->tiling = tiling_to_json(study->arena, plan, &build->form.request.tiling);
  report->chosen_by = request->tiling.chosen_by;
  report->target = study->target->name;
  build_explain(study, build, report);
}

Run build_run(const Study *study, const Specialization *form, const Posed *posed, Digest digest) {
  Arena *arena = study->arena;
  const Plan *plan = form->request.plan;
  return (Run){
      .op = plan->op->name,
      .op_hash = str_copy(arena, posed->problem.digest.hex),
      .plan = plan->name,
      .plan_hash = plan->digest.hex,
      .program_hash = str_copy(arena, digest.hex),
      .params = params_to_json(arena, plan->op->params, &form->request.params),
      .tiling = tiling_to_json(arena, plan, &form->request.tiling),
      .target = study->target->name,
      .device = study->device_name,
      .toolchain = study->toolchain,
      .judge = JUDGE_VERSION,
      .time_us = NAN,
  };
}
