// The last round of a search: the full check for the most promising, and their careful timing.

#include "base/clock.h"
#include "tune/search.h"

enum { MOST_CLOSE_FINALISTS = 4, MOST_FINALISTS = 12 };
static const double CLOSE =
    1.04;  // how much slower than the best a finalist may have been screened

typedef LIST(Candidate *) Queue;

static int by_screened_time(const void *a, const void *b) {
  return ORDER_OF((*(Candidate *const *)a)->time_us, (*(Candidate *const *)b)->time_us);
}

static int by_final_time(const void *a, const void *b) {
  return ORDER_OF((*(Attempt *const *)a)->report.timing.time_us,
                  (*(Attempt *const *)b)->report.timing.time_us);
}

// Without a GPU nothing was screened, and the ranking's order stands.
static Queue order_candidates(const Search *search) {
  Queue queue = {0};
  EACH (candidate, search->candidates) {
    const bool passed = candidate->tried && candidate->verdict == VERDICT_PASS;
    if (passed || (!search->study->can.give_times && !candidate->tried))
      LIST_PUSH(search->study->arena, queue, candidate);
  }
  if (search->study->can.give_times) LIST_SORT(queue, by_screened_time);
  return queue;
}

// Those close to the fastest go on, and each plan's fastest, so that every version gets its figure.
static bool deserves_final(const Search *search, Queue chosen, const Candidate *candidate) {
  if (!chosen.count) return true;
  if (!search->study->can.give_times)
    return !candidate->tried || chosen.count < MOST_CLOSE_FINALISTS;
  if (chosen.count == MOST_FINALISTS) return false;
  bool first_of_plan = true;
  EACH (other, chosen) first_of_plan &= (*other)->request.plan != candidate->request.plan;
  return first_of_plan || (chosen.count < MOST_CLOSE_FINALISTS &&
                           candidate->time_us <= CLOSE * chosen.items[0]->time_us);
}

static void prefetch_likely(const Search *search, Queue queue) {
  Queue likely = {0};
  EACH (candidate, queue) {
    if (likely.count == MOST_FINALISTS || !deserves_final(search, likely, *candidate)) continue;
    LIST_PUSH(search->study->arena, likely, *candidate);
    attempt_prefetch_cases(search->study, &(*candidate)->request);
  }
}

// Tilings that differ only in a field that the kernel ignores are answered by one run.
static bool is_listed(const Search *search, const Report *report) {
  EACH (finalist, search->finalists) {
    if (report->run && str_equal((*finalist)->report.run, report->run)) return true;
  }
  return false;
}

// Without times the first to pass is the best, and its run says so for the chooser.
static bool settle(Search *search, Candidate *candidate, Attempt *attempt, Error *error) {
  Study *study = search->study;
  Report *report = &attempt->report;
  const bool wins = !study->can.give_times && !search->options.shard.count && attempt->checked &&
                    !search->finalists.count;
  const bool is_stored = report->run && (report->winner || !wins);
  report->winner = wins;
  report->predicted_us = candidate->predicted_us;
  if (!is_stored && !attempt_record(study, attempt, "final", error)) return false;

  const Run *failure = NULL;
  if (report->overruled_by &&
      !runs_get(study->lab->store, study->arena, report->overruled_by, &failure, error))
    return false;
  if (failure) *report = run_report(failure);
  search_settle(search, candidate, report);
  if (finding_passed(&report->finding) && !is_listed(search, report))
    LIST_PUSH(study->arena, search->finalists, attempt);
  return true;
}

// Without a GPU the checks are the whole search, so one that was stopped takes its verdicts from
// the store. The attempt's report then names its run.
static bool recall(Search *search, const Candidate *candidate, Attempt *attempt, Error *error) {
  Runs runs = {0};
  if (search->study->can.give_times || !finding_passed(&attempt->report.finding)) return true;
  if (!search_find_stored(search, search->study, candidate, &runs, error)) return false;
  EACH (run, runs) {
    const bool has_failed = run->verdict == VERDICT_WRONG || run->verdict == VERDICT_FAULT;
    if (run->verdict != VERDICT_PASS && !has_failed) break;
    const bool is_final = str_equal(run->kind, "final") &&
                          str_equal(run->plan_hash, candidate->request.plan->digest.hex);
    if (!has_failed && !is_final) continue;
    attempt->report = run_report(run);
    attempt->checked = run->checked;
    search->reused++;
    break;
  }
  return true;
}

// The careful timing is never left out, so there the budget ends only the screening.
static bool is_out_of_time(const Search *search, bool has_new_verdict, bool has_new_pass) {
  if (has_new_pass && watch_expired(search->study->watch)) return true;
  return has_new_verdict && !search->study->can.give_times && clock_seconds() > search->budget_end;
}

bool search_decide(Search *search, Error *error) {
  Study *study = search->study;
  const Queue queue = order_candidates(search);
  Queue chosen = {0};
  LIST(Attempt *) attempts = {0};
  bool has_new_verdict = false;
  bool has_new_pass = false;
  prefetch_likely(search, queue);
  EACH (candidate, queue) {
    if (!deserves_final(search, chosen, *candidate)) continue;
    if (is_out_of_time(search, has_new_verdict, has_new_pass)) {
      search->complete = false;
      break;
    }
    Attempt *attempt = NEW(study->arena, Attempt);
    if (!attempt_open(study, &(*candidate)->request, attempt, error) ||
        !recall(search, *candidate, attempt, error))
      return false;
    const bool is_new = !attempt->report.run;
    if (is_new && !attempt_check(study, attempt, error)) return false;
    has_new_verdict |= is_new && attempt->build.routine;
    has_new_pass |= is_new && attempt->checked;
    const bool to_be_timed = attempt->checked && study->can.give_times;
    if (!to_be_timed && !settle(search, *candidate, attempt, error)) return false;
    if (to_be_timed) LIST_PUSH(study->arena, attempts, attempt);
    if (finding_passed(&attempt->report.finding)) LIST_PUSH(study->arena, chosen, *candidate);
  }
  if (!attempts.count) return true;

  if (!attempts_time(study, attempts.items, attempts.count, false, error)) return false;
  for (size_t i = 0; i < attempts.count && chosen.items; i++) {
    if (!settle(search, chosen.items[i], attempts.items[i], error)) return false;
  }
  LIST_SORT(search->finalists, by_final_time);
  return true;
}
