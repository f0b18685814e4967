// The first round of a search: a rough time for every candidate.
#include <math.h>

#include "base/clock.h"
#include "tune/search.h"

void search_note_failure(Search *search, const Request *request, const Finding *finding,
                         const char *run) {
  JSON_EACH (earlier, search->failures) {
    if (str_equal(json_get_text(earlier, "verdict"), verdict_name(finding->verdict))) return;
  }
  Json *failure = json_push_object(search->failures);
  json_set_string(failure, "verdict", verdict_name(finding->verdict));
  json_set_string(failure, "reason", finding->reason);
  json_set_string(failure, "plan", request->plan->name);
  json_set(failure, "tiling", tiling_to_json(json_arena(failure), request->plan, &request->tiling));
  json_set_string(failure, "run", run);
}

// A stored run that settles this candidate: a failure of its own, or else a time.
static bool find_stored(const Search *search, Study *study, const Request *request,
                        const Json **stored, Error *error) {
  Specialization form;
  *stored = NULL;
  if (search->options.fresh || !specialize(study->arena, request, &form, error) || !form.program)
    return true;
  const Digest digest = build_digest(study, &form);
  Json *where = study_run_filter(study, search->posed);
  json_set_string(where, "program_hash", digest.hex);
  const Json *runs =
      records_find(study->lab->store, study->arena, TABLE_RUNS, where, ORDER_NEWEST, 0, error);
  JSON_EACH (run, runs) {
    const Verdict verdict = verdict_from_name(json_get_text(run, "verdict"));
    const bool timed = str_equal(json_get_text(run, "cache"), study->warm ? "warm" : "cold");
    const bool condemned = verdict == VERDICT_WRONG || verdict == VERDICT_FAULT;
    if (condemned || (!*stored && (timed || verdict == VERDICT_TIMEOUT))) *stored = run;
    if (condemned) break;
  }
  return runs;
}

static bool screen_one(Search *search, Study *study, Prospect *prospect, Error *error) {
  const Request *request = &prospect->candidate.request;
  const Json *run = NULL;
  if (!find_stored(search, study, request, &run, error)) return false;
  Finding finding = finding_read(run);
  const char *id = json_get_text(run, "id");
  if (run) {
    finding.reason = json_get_text(json_get(run, "detail"), "reason");
    search->reused++;
  } else {
    Attempt attempt;
    Attempt *const one = &attempt;
    if (!attempt_open(study, request, &attempt, error) ||
        !attempts_time(study, &one, 1, true, error) ||
        !attempt_record(study, &attempt, "screen", error)) {
      return false;
    }
    run = attempt.report;
    finding = attempt.finding;
    id = json_get_text(run, "run");
  }
  prospect->tried = true;
  prospect->verdict = finding.verdict;
  prospect->time_us = json_get_number(run, "time_us");
  if (!finding_passed(&finding)) search_note_failure(search, request, &finding, id);
  return true;
}

static void prefetch_unless_stored(const Search *search, Study *study, const Request *request) {
  const Json *run = NULL;
  Error reported_later;
  if (find_stored(search, study, request, &run, &reported_later) && !run)
    build_prefetch(study, request);
}

bool search_screen(Search *search, Error *error) {
  const size_t lookahead = 3 * (size_t)jit_parallelism();
  const double budget_s = search->options.budget_s;
  const double end = budget_s > 0 ? clock_seconds() + budget_s : INFINITY;
  build_prefetch_question(search->study, search->posed);

  bool ok = true;
  size_t prefetched = 0;
  for (size_t i = 0; ok && i < search->field.count; i++) {
    if (i > 0 && (clock_seconds() > end || watch_expired(search->study->watch))) {
      search->complete = false;
      break;
    }
    watch_progress(search->study->watch, "Tuning", i, search->field.count);
    Study study = *search->study;
    study.arena = arena_open();
    for (; prefetched < MIN_OF(i + lookahead, search->field.count); prefetched++) {
      prefetch_unless_stored(search, &study, &search->field.items[prefetched].candidate.request);
    }
    Prospect *prospect = &search->field.items[i];
    const bool prepares = i == 0 && !search->options.shard.count;
    ok = (!prepares ||
          study_prepare_baseline(&study, &prospect->candidate.request, search->posed, error)) &&
         screen_one(search, &study, prospect, error);
    arena_close(study.arena);
    if (ok && i + 1 == search->field.count) ok = search_extend(search, error);
  }
  jit_abandon(search->study->lab->jit);
  return ok && watch_continue(search->study->watch, error);
}
