// Taking samples. Contenders take turns in a random order, since a GPU's speed drifts with its
// load. Each sample is a whole trial: fresh poison, a cold cache, the launch, and a check of its
// output.
//
// Where a module's code lands in memory moves a short kernel's time by a percent or so, so a
// careful timing has several repetitions, and each loads the contenders anew in another order.
#pragma once

#include "judge/internal.h"

// When a repetition ends.
typedef struct {
  size_t rounds_per_batch;
  size_t least_samples;
  size_t most_samples;
  double noise;    // sampling stops once every median is this sure
  double seconds;  // or after this long
} StoppingRule;

// What gives one sample: some work, and the trials that it runs.
typedef struct {
  Work *work;
  const Trial *trials;
  size_t trial_count;
} Turn;

// A contender, with its samples.
typedef struct {
  Turn turns[SIDES];  // taken alternately; the trials of both have the same tallies
  CheckResult result;
  const Trial *culprit;  // where it was found wrong, or NULL
  Samples span, busy, stage_start[MAX_SPAN_PARTS], stage[MAX_SPAN_PARTS];
  Samples latest;   // the spans of the present repetition
  Samples medians;  // of the repetitions
} Timed;

static inline bool timed_is_running(const Timed *timed) {
  return finding_passed(&timed->result.finding);
}

typedef struct {
  Judge *judge;
  TimingOptions options;
  Json *conditions;
  Vigil vigil;
  uint64_t shuffle;
  size_t repetition;  // counts from 1
  double start;
  // Picks the part of a turn's span that counts; NULL if all of it does.
  Span (*narrow)(const Span *whole, const Turn *turn);
} Turns;

// Begins the job, and writes `timer`, `cache` and `conditions`.
bool turns_open(Judge *judge, TimingOptions options, size_t contenders, Json *result, Turns *turns,
                Error *error);

// The inputs of timed launches, one set for each side.
bool turns_get_fixtures(const Turns *turns, const Question *question,
                        const Fixture *fixtures[SIDES], Error *error);

// Starts the next repetition, or returns false after the last.
bool turns_repeat(Turns *turns);

// Who is the `nth` to be loaded in this repetition.
size_t turns_load_order(const Turns *turns, size_t nth, size_t count);

// Takes the samples of one repetition from the contenders that have not failed.
bool turns_take(Turns *turns, Timed *all, size_t count, const StoppingRule *rule, Error *error);

// Writes the finding. If that is a pass, it adds the figures of the span, and unless this is the
// first contender its `ratio` to that one, and returns true.
bool timed_write(Timed *timed, const Timed *first, Json *json);
