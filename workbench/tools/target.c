// kwb target: a GPU's peaks and limits; with --measure, what this very card reaches; and with
// --fit, the constants that the plans' models have on it.
#include <math.h>

#include "fit/fit.h"
#include "interop/suite_file.h"
#include "plan/fitted.h"
#include "render/views.h"
#include "tools/common.h"

static const char USUAL_SUITE[] = "fit";
enum { USUAL_BUDGET_S = 55 };

// clang-format off
static const Member QUALITY[] = {
    MEMBER(FitQuality, error, MEMBER_FIGURE, MEMBER_NULLABLE, "The median of the predictions' relative errors"),
    MEMBER(FitQuality, score, MEMBER_FIGURE, MEMBER_NULLABLE, "A problem's best time over that of the tiling that seems fastest, on average"),
    MEMBER(FitQuality, worst_score, MEMBER_FIGURE, MEMBER_NULLABLE, "The least such score"),
    {0},
};

static const Member COUNTS[] = {
    MEMBER(FitOutcome, constants, MEMBER_INT, 0, "How many constants were fitted"),
    MEMBER(FitOutcome, problems, MEMBER_INT, 0, "How many problems have a sweep"),
    MEMBER(FitOutcome, held_out, MEMBER_INT, 0, "How many of those serve only to judge the fit"),
    MEMBER(FitOutcome, timings, MEMBER_INT, 0, "How many times the sweeps have in all"),
    {0},
};

static const Member FIT[] = {
    FIELD(file, MEMBER_TEXT, 0, "Where the constants were written"),
    FIELD(counts, MEMBER_GROUP, 0, .shape = COUNTS),
    FIELD(skipped, MEMBER_INT, 0, "How many tilings got no time, or are no longer valid"),
    FIELD(failure, MEMBER_TEXT, MEMBER_OPTIONAL, "The first of those that failed, and why"),
    FIELD(before, MEMBER_OBJECT, 0, "How the former constants do on the problems that are held out", .shape = QUALITY),
    FIELD(after, MEMBER_OBJECT, 0, "How the new ones do", .shape = QUALITY),
    {0},
};
// clang-format on

static bool add_sweeps(const Context *context, const Json *args, Study *study, Sweeps *sweeps,
                       Error *error) {
  const char *name = json_get_text(args, "suite");
  const Suite *suite = suite_load(study->arena, &study->workspace, name ? name : USUAL_SUITE,
                                  context->permitted & EFFECT_FILES, error);
  const double budget_s = json_get_number_or(args, "budget", USUAL_BUDGET_S);
  return suite && sweeps_measure(study, suite, budget_s, sweeps, error) &&
         (!sweeps->all.count || sweeps_save(study, sweeps, error));
}

static bool fit(const Context *context, const Json *args, Study *study, Json *result,
                Error *error) {
  const char *path = fitted_path(study->arena, study->target, ".json");
  Sweeps sweeps;
  FitOutcome outcome;
  if (!workspace_can_write(&study->workspace, path, error) || !sweeps_load(study, &sweeps, error) ||
      (json_get_bool(args, "measure") && !add_sweeps(context, args, study, &sweeps, error)) ||
      !fit_models(study, &sweeps, &outcome, error)) {
    return false;
  }
  json_set_string(result, "file", path);
  shape_write(COUNTS, &outcome, result);
  json_set_int(result, "skipped", sweeps.skipped);
  if (sweeps.failure) json_set_string(result, "failure", sweeps.failure);
  shape_write(QUALITY, &outcome.before, json_set_object(result, "before"));
  shape_write(QUALITY, &outcome.after, json_set_object(result, "after"));
  return true;
}

static bool check_flags(const Context *context, const Json *args, Error *error) {
  const bool measure = json_get_bool(args, "measure");
  const bool fits = json_get_bool(args, "fit");
  if (measure && (EFFECT_RUNS | EFFECT_WRITES) & ~context->permitted) {
    error_set(error, ERROR_DENIED, "this caller may not run kernels");
    return HINT(error, "leave out `measure`");
  }
  if (fits && EFFECT_WRITES & ~context->permitted) {
    error_set(error, ERROR_DENIED, "this caller may not change the workspace");
    return HINT(error, "leave out `fit`");
  }
  if ((measure && fits) || (!json_get(args, "suite") && !json_get(args, "budget"))) return true;
  error_set(error, ERROR_BAD_INPUT, "`suite` and `budget` say what to sweep for a fit");
  return HINT(error, "add `measure` and `fit`, or leave them out");
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const bool measure = json_get_bool(args, "measure");
  const bool fits = json_get_bool(args, "fit");
  Study study;
  if (!check_flags(context, args, error) || !tool_open_study(context, args, measure, &study, error))
    return false;
  // Sweeps need only times, and the ceilings also the vendor's library.
  const bool only_sweeps = fits && study.can.give_times && !study.can.run_libraries;
  Json *ceilings = NULL;
  if (!(measure && !only_sweeps ? study_measure_ceilings(&study, &ceilings, error)
                                : study_ceilings(&study, &ceilings, error))) {
    return false;
  }
  json_set_string(result, "name", study.target->name);
  json_merge(result, study.target->json);
  shape_write(TARGET_FIGURES, study.target, result);  // a description may spell numbers as text
  json_set_bool(result, "present", !str_equal(study.device_name, "sim"));
  json_set(result, "measured", ceilings);
  return !fits || fit(context, args, &study, json_set_object(result, "fit"), error);
}

static void view_quality(Screen *screen, const char *title, const Json *quality) {
  if (isnan(json_get_number(quality, "score"))) return;
  screen_status(screen, TONE_NOTE, title,
                "the choice reaches %.1f%% of the best speed, and %.1f%% at worst; times are off "
                "by %.1f%%",
                100 * json_get_number(quality, "score"),
                100 * json_get_number(quality, "worst_score"),
                100 * json_get_number(quality, "error"));
}

static void view_fit(Screen *screen, const Json *fit) {
  if (!fit) return;
  screen_fields(screen, TONE_GOOD, "Fitted", fit, "{constants} constants into {file}");
  screen_fields(screen, TONE_NOTE, "Sweeps", fit,
                "{timings} times at {problems} problems, "
                "of which {held_out} are held out to judge the fit");
  if (json_get_int(fit, "skipped", 0)) {
    screen_fields(screen, TONE_WARNING, "Skipped", fit,
                  "{skipped} tilings that got no time, or are no longer valid");
  }
  screen_texts(screen, TONE_WARNING, "Failed", json_get(fit, "failure"));
  view_quality(screen, "Before", json_get(fit, "before"));
  view_quality(screen, "After", json_get(fit, "after"));
}

static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const char *title = json_get_text(result, "title");
  const Json *measured = json_get(result, "measured");
  screen_status(screen, TONE_GOOD, "Target", "%s: %s, %s%s", json_get_text(result, "name"),
                title ? title : "a GPU", json_get_text(result, "arch"),
                json_get_bool(result, "present") ? " (present)" : "");
  screen_fields(screen, TONE_NOTE, "SMs", result,
                "{sms}, each with {threads_per_sm} threads, {registers_per_sm} registers and "
                "{smem_per_sm:bytes} of smem ({smem_per_block:bytes} a block)");
  const double bandwidth = json_get_number(result, "bandwidth_gbs");
  screen_status(screen, TONE_NOTE, "Memory", "%s at %s, with %s of L2",
                show_quantity(arena, json_get_number(result, "memory_bytes"), "B"),
                isnan(bandwidth) ? "an unknown rate" : show_quantity(arena, bandwidth * 1e9, "B/s"),
                show_quantity(arena, json_get_number(result, "l2_bytes"), "B"));
  const char *peaks = show_pairs(arena, json_get(result, "peak_tflops"), " ");
  screen_status(screen, TONE_NOTE, "TFLOP/s", "%s",
                *peaks ? peaks : "unknown; describe this card in plans/targets.json");
  view_assumed(screen, result);
  if (json_get_text(result, "sdk"))
    screen_fields(screen, TONE_WARNING, "Planning", result, "only: its binaries need {sdk}");
  JSON_EACH (source, json_get(result, "sources"))
    screen_status(screen, TONE_FAINT, "Source", "%s: %s", json_key(source),
                  json_display(arena, source));
  if (json_count(measured)) {
    screen_status(screen, TONE_GOOD, "Measured",
                  "a copy moves %.0f GB/s; cuBLASLt reaches %s in bf16",
                  json_get_number(measured, "copy_gbs"),
                  show_quantity(arena, json_get_number(measured, "bf16_tflops") * 1e12, "FLOP/s"));
  }
  view_fit(screen, json_get(result, "fit"));
}

static const Arg ARGS[] = {
    {"target", ARG_STRING, ARG_POSITIONAL, "Default: the GPU present, else h100", NULL},
    {"measure", ARG_BOOL, 0, "Measure and store this card's copy and matrix ceilings", NULL},
    {"fit", ARG_BOOL, ARG_EXPERT,
     "Fit the plans' models to this target's sweeps; with `measure`, take new sweeps first", NULL},
    {"suite", ARG_STRING, ARG_EXPERT, "The problems to sweep, as a suite's name or file (fit)",
     NULL},
    {"budget", ARG_NUMBER, ARG_EXPERT, "Seconds to sweep for (55)", NULL},
    DEVICE_ARG,
    {0},
};

// clang-format off
static const Member CEILINGS[] = {
    FIELD(copy_gbs, MEMBER_NUMBER, MEMBER_NULLABLE, "The rate of a large copy, counting reads and writes"),
    FIELD(bf16_tflops, MEMBER_NUMBER, MEMBER_NULLABLE, "The rate of cuBLASLt on a large product"),
    FIELD(timer, MEMBER_TEXT, MEMBER_NULLABLE, "What took the times"),
    FIELD(at, MEMBER_TEXT, 0, "When they were taken, in UTC"),
    {0},
};

static const Member RESULT[] = {
    FIELD(name, MEMBER_TEXT, 0, "The target's name"),
    FIELD(title, MEMBER_TEXT, MEMBER_OPTIONAL, "The card's full name"),
    FIELD(device_names, MEMBER_ARRAY, MEMBER_OPTIONAL, "What the driver calls such cards"),
    FIELD(arch, MEMBER_TEXT, 0, "What kernels are compiled for, such as `sm_90a`"),
    FIELD(figures, MEMBER_GROUP, 0, .shape = TARGET_FIGURES),
    FIELD(peak_tflops, MEMBER_OBJECT, MEMBER_OPTIONAL, "The dense peak for each dtype"),
    FIELD(sources, MEMBER_OBJECT, MEMBER_OPTIONAL, "Where the figures come from"),
    FIELD(derived, MEMBER_ARRAY, MEMBER_OPTIONAL, "The rates that come from no datasheet, but were worked out from the driver's figures"),
    FIELD(assumed, MEMBER_ARRAY, MEMBER_OPTIONAL, "The limits that its maker has not published, for which `sources` names a stand-in"),
    FIELD(sdk, MEMBER_TEXT, MEMBER_OPTIONAL, "What its binaries need, if kwb cannot make them"),
    FIELD(tile_load, MEMBER_TEXT, MEMBER_OPTIONAL, "`aiu` if that unit loads its tiles"),
    FIELD(present, MEMBER_BOOL, 0, "Whether this machine has the GPU"),
    FIELD(measured, MEMBER_OBJECT, MEMBER_NULLABLE, "What this card reached under `--measure`", .shape = CEILINGS),
    FIELD(fit, MEMBER_OBJECT, MEMBER_OPTIONAL, "What `--fit` did", .shape = FIT),
    {0},
};
// clang-format on

const Tool TARGET_TOOL = {
    .name = "target",
    .summary = "Describe a GPU: its peaks and limits",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
