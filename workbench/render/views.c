#include "render/views.h"

#include <math.h>

#include "lab/covers.h"

const char *view_subject(Arena *arena, const Json *report) {
  const char *name = json_get_text(report, "plan");
  return str_trim(
      arena, str_format(arena, "%s %s", name ? name : json_display(arena, json_get(report, "op")),
                        show_pairs(arena, json_get(report, "params"), " ")));
}

const char *view_tolerance(Arena *arena, const Json *json) {
  const Json *tolerance = json_get(json, "tolerance");
  return tolerance ? str_format(arena, " (by the tolerance %s)", show_pairs(arena, tolerance, ","))
                   : "";
}

void view_verdict(Screen *screen, const Json *report, const char *subject) {
  static const char *const WORDS[VERDICT_COUNT] = {
      [VERDICT_PASS] = "Passed",
      [VERDICT_INVALID] = "Invalid",
      [VERDICT_COMPILE_ERROR] = "Failed",
      [VERDICT_WRONG] = "Wrong",
      [VERDICT_FAULT] = "Fault",
      [VERDICT_TIMEOUT] = "Timeout",
      [VERDICT_UNSUPPORTED] = "Unsupported",
  };
  const Finding finding = finding_read(report);
  screen_status(screen, finding_passed(&finding) ? TONE_GOOD : TONE_BAD, WORDS[finding.verdict],
                "%s", subject);
  const bool shown_elsewhere =
      json_count(json_get(report, "violations")) || str_equal(finding.cause, "compile");
  if (finding.reason && !shown_elsewhere)
    screen_status(screen, TONE_PLAIN, "", "%s", finding.reason);
}

void view_diagnostics(Screen *screen, const Report *report) {
  Arena *arena = screen->text.arena;
  JSON_EACH (diagnostic, report->diagnostics) {
    const char *severity = json_display(arena, json_get(diagnostic, "severity"));
    const char *context = json_get_text(diagnostic, "context");
    screen_status(screen, str_equal(severity, "error") ? TONE_BAD : TONE_WARNING, severity,
                  "%s%s%s", diagnostic_text(arena, diagnostic), context ? "\n" : "",
                  context ? context : "");
  }
}

void view_assumed(Screen *screen, const Json *result) {
  if (json_count(json_get(result, "assumed")))
    screen_fields(screen, TONE_WARNING, "Assumed", result,
                  "these limits are not published: {assumed}");
}

void view_violations(Screen *screen, const Report *report) {
  Arena *arena = screen->text.arena;
  JSON_EACH (violation, report->violations) {
    const char *values = show_pairs(arena, json_get(violation, "values"), ", ");
    screen_status(screen, TONE_BAD, "Rule", "%s%s%s\n%s\n%s", json_get_text(violation, "rule"),
                  *values ? "   with " : "", values, json_get_text(violation, "why"),
                  json_get_text(violation, "place"));
  }
  const Json *nearest = report->nearest_tiling;
  if (json_count(nearest))
    screen_status(screen, TONE_NOTE, "Try", "--tiling %s", show_pairs(arena, nearest, ","));
  if (nearest && !json_count(nearest))
    screen_status(screen, TONE_NOTE, "Note", "no tiling of this plan fits these params");
}

void view_tiling(Screen *screen, const Report *report) {
  if (!json_count(report->tiling)) return;
  screen_status(screen, TONE_NOTE, "Tiling", "%s  (%s)",
                show_pairs(screen->text.arena, report->tiling, ","),
                report->chosen_by ? CHOSEN_BY_NAMES[report->chosen_by] : "searched");
}

void view_timing(Screen *screen, Timing timing) {
  Arena *arena = screen->text.arena;
  const Measurement *figures = &timing.measurement;
  const BaselineTime *vendor = &timing.baseline;
  const char *floor = show_time(arena, timing.floor_us);
  if (figures->disturbed) {
    screen_status(screen, TONE_WARNING, "Disturbed",
                  "%s\nthe time is not ranked; take it again when the GPU is idle and cool",
                  figures->disturbed);
  }
  if (isnan(timing.time_us)) {
    if (timing.bound)
      screen_status(screen, TONE_WARNING, "Predicted",
                    "no less than %s (%s-bound); timing needs a GPU", floor, timing.bound);
    return;
  }
  screen_status(screen, figures->disturbed ? TONE_WARNING : TONE_GOOD, "Measured",
                "%s  (quartiles %.4g to %.4g, %lld samples, %s L2, by %s)",
                show_time(arena, timing.time_us), figures->q1_us, figures->q3_us,
                (long long)figures->samples, figures->cache, figures->timer);
  Text rates = text_open(arena);
  text_printf(&rates, "%s, %s", show_quantity(arena, figures->tflops * 1e12, "FLOP/s"),
              show_quantity(arena, figures->gbs * 1e9, "B/s"));
  if (timing.bound)
    text_printf(&rates, ": %s of the %s roofline (%s)", show_share(arena, figures->roofline_share),
                timing.bound, floor);
  if (!isnan(figures->copy_share))
    text_printf(&rates, ", %s a copy", show_ratio(arena, figures->copy_share));
  screen_status(screen, TONE_NOTE, "Rate", "%s", rates.data);
  if (vendor->baseline_reason) {
    screen_status(screen, TONE_WARNING, "Baseline", "%s", vendor->baseline_reason);
  } else if (vendor->baseline) {
    screen_status(screen, TONE_NOTE, "Baseline", "%s the speed of %s (%s)",
                  show_ratio(arena, vendor->speedup), vendor->baseline,
                  show_time(arena, vendor->baseline_us));
  }
  if (vendor->baseline && !isnan(vendor->compiled_us)) {
    screen_status(screen, TONE_NOTE, "Baseline", "%s the speed of torch.compile (%s)",
                  show_ratio(arena, vendor->compiled_speedup),
                  show_time(arena, vendor->compiled_us));
  }
  if (vendor->compiled_reason)
    screen_status(screen, TONE_WARNING, "Baseline", "%s", vendor->compiled_reason);
  if (figures->warning) screen_status(screen, TONE_WARNING, "Warning", "%s", figures->warning);
}

// A tuned tiling that has failed is not chosen again, so it has to be given.
static const char *replay_tiling(Arena *arena, const Report *report) {
  if (report->chosen_by == CHOSEN_DEFAULT || report->chosen_by == CHOSEN_GIVEN ||
      !json_count(report->tiling))
    return "";
  return str_format(arena, " --tiling %s", show_pairs(arena, report->tiling, ","));
}

static void view_cases(Screen *screen, const Report *report) {
  Arena *arena = screen->text.arena;
  const Coverage *coverage = &report->coverage;
  const Json *failing = coverage->failing;
  if (failing) {
    screen_status(screen, TONE_NOTE, "Case", "%s%s on %s; replay with --seed %lld%s",
                  show_pairs(arena, json_get(failing, "params"), " "),
                  str_equal(json_get_text(failing, "origin"), "two_sms") ? " with two SMs" : "",
                  report->device, (long long)json_get_int(failing, "seed", 0),
                  replay_tiling(arena, report));
  } else if (!isnan(coverage->error_share)) {
    screen_status(
        screen, TONE_NOTE, "Checked", "%lld cases on %s; the largest error is %s of its bound%s",
        (long long)coverage->cases_run, report->device, show_share(arena, coverage->error_share),
        coverage->exact_binary ? "" : "; the requested binary itself has not run");
  }
  const Json *benchmark = coverage->benchmark;
  if (benchmark) {
    const double share = json_get_number(benchmark, "error_share");
    screen_status(
        screen, TONE_NOTE, "Benchmark", "%s allows rtol=%g,atol=%g; the largest error is %s",
        json_get_text(benchmark, "name"), json_get_number(benchmark, "rtol"),
        json_get_number(benchmark, "atol"),
        share <= 1 ? str_format(arena, "%s of that", show_share(arena, share)) : "above that");
  }
  if (json_count(coverage->covers))
    screen_status(screen, TONE_NOTE, "Covers", "%s", covers_text(arena, coverage->covers));
  if (report->fixed_inputs)
    screen_status(screen, TONE_WARNING, "Note", "this rests on the op's recorded inputs alone");
  JSON_EACH (ran, coverage->cases) {
    if (str_equal(json_get_text(ran, "origin"), "shrunk"))
      screen_fields(screen, TONE_NOTE, "Shrunk to", ran, "{params}");
    if (json_get_int(ran, "blocks", 0))
      screen_fields(screen, TONE_NOTE, "Sampled", ran, "{blocks} blocks of {params}");
  }
  JSON_EACH (skipped, coverage->skipped) {
    const char *params = show_pairs(arena, json_get(skipped, "params"), " ");
    screen_status(screen, TONE_WARNING, "Skipped", "%s: %s", *params ? params : "the request",
                  json_get_text(skipped, "why"));
  }
}

static void view_never_run(Screen *screen, const Json *lines) {
  Text places = text_open(screen->text.arena);
  const char *file = NULL;
  JSON_EACH (line, lines) {
    const bool same_file = str_equal(file, json_get_text(line, "file"));
    file = json_get_text(line, "file");
    text_separate(&places, same_file ? ", " : "\n");
    if (!same_file) text_printf(&places, "%s:", file);
    text_printf(&places, "%lld", (long long)json_get_int(line, "line", 0));
  }
  if (file)
    screen_status(screen, TONE_WARNING, "Never run", "%s\nadd `cases` that reach these lines",
                  places.data);
}

// A pass is not announced for a shape that never ran. The first case stands in for the request.
static const char *headline(Arena *arena, const Report *report, const Json *json) {
  const Json *first = json_first(report->coverage.cases);
  const char *subject = view_subject(arena, json);
  if (first && finding_passed(&report->finding) &&
      !str_equal(json_get_text(first, "origin"), "request")) {
    Json *params = json_clone(arena, report->params);
    json_merge(params, json_get(first, "params"));
    subject = str_format(arena, "%s %s, in place of a request too large to simulate", report->plan,
                         show_pairs(arena, params, " "));
  }
  return str_format(arena, "%s%s", subject, view_tolerance(arena, json));
}

void view_attempt(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Report report = report_read(result);
  view_verdict(screen, result, headline(arena, &report, result));
  if (report.gpu_error) screen_status(screen, TONE_WARNING, "No GPU", "%s", report.gpu_error);
  view_violations(screen, &report);
  view_diagnostics(screen, &report);
  view_tiling(screen, &report);
  view_cases(screen, &report);
  view_never_run(screen, report.coverage.never_run);
  JSON_EACH (hazard, report.coverage.hazards)
    screen_status(screen, TONE_WARNING, "Hazard", "%s", json_get_text(hazard, "reason"));
  if (report.coverage.output)
    screen_status(screen, TONE_NOTE, "Printed", "%s", str_trim(arena, report.coverage.output));
  if (finding_passed(&report.finding)) view_timing(screen, report.timing);
  if (report.overruled_by) {
    screen_status(screen, TONE_WARNING, "Overruled",
                  "this binary failed in run %.12s, so this pass is not ranked",
                  report.overruled_by);
  }
  if (report.run) screen_status(screen, TONE_FAINT, "Run", "%.12s", report.run);
}
