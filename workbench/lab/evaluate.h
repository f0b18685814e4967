// Checking and timing requests, and recording what came of it.
#pragma once

#include "lab/build.h"

// One request on its way through the lab.
typedef struct {
  Build build;
  const Posed *posed;
  bool checked;  // it has passed every case
  Report report;
  Json *lines;    // what its check ran, as program/lines.h says; NULL unless it was simulated
  Json *profile;  // further members for the report, or NULL
} Attempt;

// What a tool answers, verdict first.
Json *attempt_to_json(Arena *arena, const Attempt *attempt);

// Specializes and compiles. The finding may already be a failure.
bool attempt_open(Study *study, const Request *request, Attempt *attempt, Error *error);

// Starts compiling the cases that `attempt_check` will run.
void attempt_prefetch_cases(Study *study, const Request *request);

// Runs the full check, unless the attempt has failed already.
bool attempt_check(Study *study, Attempt *attempt, Error *error);

// Times attempts at one problem, interleaved, if the device gives times. Those that have failed are
// left out. A `quick` timing only ranks; a careful one also times the op's baseline.
bool attempts_time(Study *study, Attempt *const *attempts, size_t count, bool quick, Error *error);

// One contender's time, from the judge's answer `all` and its own part of that.
Timing timing_read(const Json *all, const Json *own, const Roofline *roofline);

// Has the worker load the op's baseline, if it has one, and choose among its kernels. A careful
// timing would do that anyway; this is for when the GPU would otherwise wait for the compiler.
bool study_prepare_baseline(Study *study, const Request *request, const Posed *posed, Error *error);

// Opens and checks an attempt, and with `timed` times it.
bool attempt_evaluate(Study *study, const Request *request, bool timed, Attempt *attempt,
                      Error *error);

// Stores the attempt as a run of this kind, and adds the run's id to the report.
// One that breaks a rule has no program, and is not stored.
bool attempt_record(Study *study, Attempt *attempt, const char *kind, Error *error);

// All of the above: what `kwb check` does, or with `timed`, `kwb evaluate`.
bool study_evaluate(Study *study, const Request *request, bool timed, Attempt *attempt,
                    Error *error);

// Holds the op's baseline to the check that the request would get, which tests the op's bound.
// Nothing is stored.
bool study_check_baseline(Study *study, const Request *request, Report *report, Error *error);
