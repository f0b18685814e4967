// Setting a search up, and writing its answer.
#include <math.h>

#include "base/clock.h"
#include "tune/search.h"
#include "versions/lineage.h"

enum { MOST_PLANS = 16 };

// Of an op with many versions, the newest take part, and those that lead its board.
static Strings choose_plans(Search *search) {
  Study *study = search->study;
  Arena *arena = study->arena;
  const char *op = search->chooser.ledger.op->name;
  Strings all = search->options.all_languages ? op_plans(arena, &study->workspace, op)
                                              : op_usual_plans(arena, &study->workspace, op);
  Strings wanted = versions_by_age(arena, all);
  wanted.count = MIN_OF(wanted.count, MOST_PLANS);
  const Outcomes leaders = chooser_leaderboard(&search->chooser, &search->params);
  EACH (entry, leaders) LIST_PUSH(arena, wanted, entry->run->plan);
  Strings names = {0};
  Strings older = {0};
  EACH (name, all) {
    if (plan_is_retired(&study->workspace, op, *name)) continue;
    Strings *list = strings_contain(wanted, *name) ? &names : &older;
    LIST_PUSH(arena, *list, *name);
  }
  if (older.count) {
    json_set_format(search->left_out, older.items[0],
                    "one of %zu older versions that lead no board here; name one to tune it",
                    older.count);
  }
  return names;
}

static bool load_plans(Search *search, Error *error) {
  Study *study = search->study;
  Chooser *chooser = &search->chooser;
  const char *const only[] = {chooser->plan, NULL};
  const Strings names = chooser->plan ? strings_of(only) : choose_plans(search);
  if (!chooser->ledger.ok) return false;
  error_set(error, ERROR_NOT_FOUND, "the op `%s` has no plan", chooser->ledger.op->name);
  error_hint(error, "write one as plans/%s/<name>.json", chooser->ledger.op->name);
  EACH (name, names) {
    Tiling held = {0};
    const Plan *plan = ledger_plan(&chooser->ledger, *name);
    if (!plan) plan_load(study->arena, &study->workspace, *name, error);
    if (plan && tiling_read(study->arena, plan, search->options.tiling, &held, error) &&
        build_has_compilers(study, plan, error)) {
      LIST_PUSH(study->arena, search->plans, plan);
      continue;
    }
    json_set_string(search->left_out, *name, error->message);
  }
  return search->plans.count;
}

// The same key means the same search: of the same plans, for the same question, on the same device.
static const char *search_key(const Search *search) {
  const TuneOptions *options = &search->options;
  Arena *arena = search->study->arena;
  Hash hash = hash_open();
  const Study *study = search->study;
  const char *const parts[] = {search->posed->problem.digest.hex, study->target->name,
                               study->device_name, study->toolchain};
  for (size_t i = 0; i < COUNT_OF(parts); i++) hash_add_text(&hash, parts[i]);
  hash_add_text(&hash, json_count(options->tiling) ? json_print(arena, options->tiling) : "");
  hash_add_text(
      &hash, str_format(arena, "%lld %d %d %d %d", (long long)options->top, options->all_languages,
                        options->exhaustive, options->no_shipped, search->study->warm));
  EACH (plan, search->plans) hash_add_text(&hash, (*plan)->digest.hex);
  const Digest digest = hash_finish(&hash);
  return str_format(arena, "tune %s", digest.hex);
}

static bool recall(Search *search, Json **answer, Error *error) {
  Study *study = search->study;
  Ledger *ledger = &search->chooser.ledger;
  const Run *best = NULL;
  if (!notes_get(study->lab->store, study->arena, search_key(search), answer, error)) return false;
  const char *id = json_get_text(json_get(*answer, "best"), "run");
  if (id && !runs_get(study->lab->store, study->arena, id, &best, error)) return false;
  if (!best || ledger_changes(ledger, best) || !ledger_is_rebuilt(ledger, best) ||
      ledger_failure(ledger, best) || chooser_is_chained(&search->chooser, &search->params))
    *answer = NULL;
  return ledger->ok;
}

static Json *summarize(Arena *arena, const Report *whole, bool in_full) {
  static const char *const KEYS[] = {
      "plan",
      "tiling",
      "time_us",
      "predicted_us",
      "run",
      "q1_us",
      "q3_us",
      "samples",
      "floor_us",
      "bound",
      "tflops",
      "gbs",
      "roofline_share",
      "copy_share",
      "baseline",
      "baseline_us",
      "speedup",
      "baseline_reason",
      "compiled_us",
      "compiled_speedup",
      "compiled_reason",
      "timer",
      "cache",
      "warning",
      "cases_run",
      "cases_skipped",
      "exact_binary",
      "disturbed",
      "gpu_error",
  };
  enum { BRIEF_KEYS = 5 };
  const Json *report = report_to_json(arena, whole);
  Json *summary = json_object(arena);
  for (size_t i = 0; i < (in_full ? COUNT_OF(KEYS) : BRIEF_KEYS); i++) {
    if (i < BRIEF_KEYS || json_get(report, KEYS[i]))
      json_set(summary, KEYS[i], json_get(report, KEYS[i]));
  }
  if (in_full) json_set_string(summary, "chosen_by", CHOSEN_BY_NAMES[CHOSEN_STORED]);
  return summary;
}

static void write_answer(const Search *search, Json *result) {
  Arena *arena = search->study->arena;
  const Json *failure = json_first(search->failures);
  if (!search->finalists.count) {
    json_set_string(result, "verdict", failure ? json_get_text(failure, "verdict") : "invalid");
    json_set_string(
        result, "reason",
        failure ? json_get_text(failure, "reason") : "no plan has a valid tiling for these params");
  }
  Json *runners_up = json_set_array(result, "runners_up");
  EACH (attempt, search->finalists) {
    if (attempt == search->finalists.items)
      json_set(result, "best", summarize(arena, &(*attempt)->report, true));
    if (attempt != search->finalists.items)
      json_push(runners_up, summarize(arena, &(*attempt)->report, false));
  }
  Json *counts = json_set_object(result, "counts");
  int64_t tried = 0;
  EACH (candidate, search->candidates) {
    const char *verdict = verdict_name(candidate->verdict);
    if (candidate->tried) json_set_int(counts, verdict, json_get_int(counts, verdict, 0) + 1);
    tried += candidate->tried;
  }
  if (json_count(search->left_out)) json_set(result, "left_out", search->left_out);
  json_set(result, "failures", search->failures);
  json_set_int(result, "valid_tilings", search->valid);
  json_set_int(result, "tried", tried);
  json_set_int(result, "reused", search->reused);
  json_set_bool(result, "complete", search->complete);
}

static void list_winners(const Search *search, Plans *winners) {
  EACH (attempt, search->finalists) {
    const Plan *plan = (*attempt)->build.form.request.plan;
    bool is_new = true;
    EACH (earlier, *winners) is_new &= *earlier != plan;
    if (is_new) LIST_PUSH(search->study->arena, *winners, plan);
  }
}

// Without a GPU there is no screening, so a shard gives its candidates the full check instead.
static bool hold_rounds(Search *search, Error *error) {
  const bool screens = search->study->can.give_times;
  if (search->options.shards)
    return search_adopt_shards(search, error) && search_decide(search, error);
  if (!search_gather(search, error)) return false;
  search_keep_shard(search);
  if (screens && !search_screen(search, error)) return false;
  return (screens && search->options.shard.count) || search_decide(search, error);
}

static bool open_search(Study *study, TuneOptions options, Search *search, Error *error) {
  *search = (Search){study, options, .complete = true, .failures = json_array(study->arena),
                     .left_out = json_object(study->arena)};
  return chooser_open(study, options.name, !options.no_shipped, &search->chooser, error) &&
         chooser_params(&search->chooser, options.params, &search->params, error) &&
         load_plans(search, error);
}

bool tune_candidates(Study *study, TuneOptions options, Candidates *candidates, Error *error) {
  Search search;
  const bool ok = open_search(study, options, &search, error) && search_gather(&search, error);
  *candidates = search.candidates;
  return ok;
}

bool tune_run(Study *study, TuneOptions options, Json *result, Plans *winners, Error *error) {
  const double start = clock_seconds();
  Search search;
  if (!open_search(study, options, &search, error)) return false;
  json_set_string(result, "verdict", "pass");
  json_set_bool(result, "measured", study->can.give_times);
  json_set(result, "best", NULL);
  search.budget_end = options.budget_s > 0 ? start + options.budget_s : INFINITY;
  const Op *op = search.chooser.ledger.op;
  search.posed = op_pose(study->arena, op, &search.params, study->target, error);
  Json *recalled = NULL;
  const bool whole = !options.shard.count;
  if (!search.posed || (whole && !options.fresh && !recall(&search, &recalled, error)))
    return false;

  json_set_string(result, "op", op->name);
  if (op->recording.samples) json_set_bool(result, "fixed_inputs", true);
  json_set(result, "params", params_to_json(study->arena, op->params, &search.params));
  json_set_string(result, "target", study->target->name);
  json_set_figure(result, "floor_us", search.posed->roofline.floor_us);
  if (recalled) {
    json_merge(result, recalled);
  } else {
    if (!hold_rounds(&search, error)) return false;
    write_answer(&search, result);
    if (whole) list_winners(&search, winners);
    if (!whole) search_write_shard(&search, result);
    if (whole && search.complete && !search.disturbed &&
        !notes_set(study->lab->store, search_key(&search), result, error))
      return false;
  }
  json_set_string(result, "device", study->device->name);
  json_set_bool(result, "from_store", recalled);
  json_set_figure(result, "seconds", clock_seconds() - start);
  return true;
}
