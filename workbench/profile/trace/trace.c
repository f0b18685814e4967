#include "profile/trace/trace.h"

#include <math.h>

#include "lab/shrink.h"
#include "profile/trace/instrument.h"
#include "profile/trace/summary.h"

// Above this, the timeline is no longer quite that of the plain kernel.
static const double MOST_OVERHEAD = 0.03;

// clang-format off
const Member TRACE_SHAPE[] = {
    FIELD(traced, MEMBER_ARRAY, 0, "What each stage's warps did", .shape = TRACED_STAGE_SHAPE),
    FIELD(traced_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The time with tracing on, taken in turns with `time_us`"),
    FIELD(overhead, MEMBER_FIGURE, MEMBER_NULLABLE, "By what share tracing lengthens the time"),
    FIELD(overhead_low, MEMBER_FIGURE, MEMBER_NULLABLE, "The lower end of its 99% interval"),
    FIELD(overhead_high, MEMBER_FIGURE, MEMBER_NULLABLE, "The upper end"),
    FIELD(notes, MEMBER_ARRAY, 0, "What the trace lacks or distorts, each with a remedy"),
    {0},
};
// clang-format on

static bool capture(Study *study, const Question *question, const Twin *twin, Timeline *timeline,
                    Finding *finding, Error *error) {
  Packet job = study_job(study, "capture");
  json_set_bool(job.head, "warm", study->warm);
  json_set_int(job.head, "buffer", twin->buffer);
  study_add_question(study, &job, question);
  study_add_routine(study, &job, &twin->routine);
  Answer answer;
  watch_progress(study->watch, "Tracing", 0, 0);
  if (!study_run(study, &job, &answer, error)) return false;
  *finding = answer.result ? finding_read(answer.result) : answer.finding;
  if (!finding_passed(finding)) return true;
  const Bytes words = packet_blob(&answer.reply, json_get(answer.result, "contents"));
  *timeline =
      timeline_read(study->arena, words, twin->logs, twin->routine.launch.stage_count, twin->marks);
  return true;
}

// The twin has failed. Either the plan itself does so, or the probes are to blame.
static bool blame(Study *study, Attempt *attempt, const Finding *finding, Error *error) {
  if (!attempt_check(study, attempt, error)) return false;
  if (!finding_passed(&attempt->report.finding)) return true;
  error_set(error, ERROR_BAD_INPUT, "the plan passes its check, but fails when it is traced: %s",
            finding->reason);
  return HINT(error, "probes shift the timing of warps, so look for a race; `kwb check --device "
                     "sim` finds those");
}

// A trace is of the plan alone, so no vendor's library is loaded to be timed beside it.
static bool time_both(const Study *study, Attempt *plain, Attempt *traced, Error *error) {
  Study alone = *study;
  alone.can.run_libraries = false;
  Attempt *const both[] = {plain, traced};
  return attempts_time(&alone, both, COUNT_OF(both), false, error);
}

static void note(Json *notes, const char *text) {
  json_push(notes, json_string(json_arena(notes), text));
}

static void note_stage(const Routine *plain, const Twin *twin, int index, const StageTrack *track,
                       Json *notes) {
  Arena *arena = json_arena(notes);
  const Stage *stage = &plain->launch.stages[index];
  const int64_t more_spills = routine_kernel(&twin->routine, stage)->spill_bytes -
                              routine_kernel(plain, stage)->spill_bytes;
  if (more_spills > 0) {
    note(notes, str_format(arena, "with probes, `%s` spills %lld more bytes of registers",
                           track->kernel, (long long)more_spills));
  }
  if (track->cut_short) {
    note(notes, str_format(arena,
                           "warps of `%s` passed more marks than a log holds; take the marks out "
                           "of its innermost loop",
                           track->kernel));
  }
  if (track->may_have_gap) {
    note(notes, str_format(arena,
                           "marks in `%s` are over 16 million cycles apart, so time may be given "
                           "to the wrong region; add marks between them",
                           track->kernel));
  }
}

static void write_notes(const Attempt *attempt, const Twin *twin, const Timeline *timeline,
                        Json *json) {
  Arena *arena = json_arena(json);
  Json *notes = json_set_array(json, "notes");
  if (!twin->marks.count && !twin->unseen.count) {
    note(notes, "the source has no marks, so only the starts and ends of warps are known; in CUDA, "
                "add those of <kwb/trace.cuh>");
  }
  if (twin->unseen.count) {
    const char *names = str_clip(arena, str_join(arena, twin->unseen, ", "), 200);
    note(notes, str_format(arena,
                           "these marks are in functions that were not inlined, and were left "
                           "out: %s; make the functions __forceinline__",
                           names));
  }
  if (json_get_number(json, "overhead_low") > MOST_OVERHEAD) {
    note(notes, str_format(arena,
                           "tracing slows this plan by more than %.0f%%; a longer kernel, or one "
                           "with fewer marks in its innermost loop, is disturbed less",
                           100 * MOST_OVERHEAD));
  }
  if (json_get_number(json, "overhead_high") < -MOST_OVERHEAD) {
    note(notes, "this plan is faster when traced, so the probes may have changed how it compiles; "
                "take marks out until the two times agree");
  }
  for (size_t i = 0; i < timeline->stages.count; i++)
    note_stage(attempt->build.routine, twin, (int)i, &timeline->stages.items[i], notes);
}

static void write_trace(const Study *study, Attempt *attempt, const Timing *traced,
                        const Twin *twin, const Timeline *timeline) {
  Json *json = attempt->profile = json_object(study->arena);
  Json *stages = json_set_array(json, "traced");
  EACH (stage, timeline->stages)
    json_push(stages, summary_of_stage(study->arena, timeline, stage, study->can.give_times));
  Json *pictures = json_set_array(json, "pictures");
  EACH (stage, timeline->stages) {
    if (study->can.give_times) json_push(pictures, summary_picture(study->arena, timeline, stage));
  }
  json_set_figure(json, "traced_us", traced->time_us);
  json_set_figure(json, "overhead", traced->measurement.ratio - 1);
  json_set_figure(json, "overhead_low", traced->measurement.ratio_low - 1);
  json_set_figure(json, "overhead_high", traced->measurement.ratio_high - 1);
  write_notes(attempt, twin, timeline, json);
}

static bool trace_attempt(Study *study, Attempt *attempt, Timeline *result, Error *error) {
  Twin *twin = NEW(study->arena, Twin);
  build_prefetch_question(study, attempt->posed);
  if (!twin_open(&attempt->build, twin, error) ||
      !twin_assemble(study, &attempt->build, twin, error))
    return false;
  const Question *question = build_question(study, attempt->posed, error);
  if (!question) return false;

  Attempt traced = *attempt;
  traced.build.routine = &twin->routine;
  Finding *finding = &traced.report.finding;
  Timeline timeline = {0};
  for (;;) {
    if (!capture(study, question, twin, &timeline, finding, error)) return false;
    if (!finding_passed(finding) || !twin_grow(twin, &timeline)) break;
    if (!twin_assemble(study, &attempt->build, twin, error)) return false;
  }
  if (finding_passed(finding) && !time_both(study, attempt, &traced, error)) return false;
  if (!finding_passed(&attempt->report.finding)) return true;

  // Once more, now that the card's clock has settled under the load of the timing.
  if (finding_passed(finding) && study->can.give_times &&
      !capture(study, question, twin, &timeline, finding, error))
    return false;
  if (!finding_passed(finding)) return blame(study, attempt, finding, error);
  write_trace(study, attempt, &traced.report.timing, twin, &timeline);
  *result = timeline;
  return true;
}

bool study_trace(Study *study, const Request *request, Attempt *attempt, Timeline *timeline,
                 Error *error) {
  Request *runnable = arena_copy(study->arena, request, sizeof *request);
  *timeline = (Timeline){0};
  if (!study->can.run_any_size &&
      !request_shrink(study->arena, runnable, study->size_limit, study->size_limit)) {
    error_set(error, ERROR_MISSING, "this problem cannot be made small enough to simulate");
    return HINT(error, "trace it on a GPU, or give smaller params");
  }
  return attempt_open(study, runnable, attempt, error) &&
         (!finding_passed(&attempt->report.finding) ||
          trace_attempt(study, attempt, timeline, error)) &&
         attempt_record(study, attempt, "trace", error);
}
