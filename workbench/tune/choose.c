#include "tune/choose.h"

#include <string.h>

#include "base/threads.h"
#include "lab/build.h"
#include "versions/lineage.h"
#include "workspace/names.h"

enum { MOST_BOARDS = 2000, MOST_ENTRIES = 8, MOST_PLANS = 16, MOST_PLANS_ASKED = 64 };
static const double NEAR_RATIO = 2;

// A card's times count under any target, since a card that had none may have been given one.
static BoardFilter timed_boards(const Chooser *chooser, int64_t limit) {
  const bool is_card = chooser->device && !str_equal(chooser->device, SIMULATOR);
  return (BoardFilter){.op = chooser->ledger.op->name,
                       .target = is_card ? NULL : chooser->study->target->name,
                       .device = chooser->device,
                       .cache = chooser->study->warm ? "warm" : "cold",
                       .limit = limit};
}

static bool find_boards(Chooser *chooser, Error *error) {
  Study *study = chooser->study;
  Store *store = study->lab->store;
  Boards any;
  const BoardFilter of_op = {.op = chooser->ledger.op->name, .limit = 1};
  if (!boards_find(store, study->arena, of_op, &any, error)) return false;
  chooser->has_runs = any.count;
  if (str_equal(study->device_name, SIMULATOR)) {
    if (!boards_find(store, study->arena, timed_boards(chooser, 1), &any, error)) return false;
    if (any.count) chooser->device = any.items->device;
  }
  if (!chooser->device) chooser->device = study->device_name;
  return boards_find(store, study->arena, timed_boards(chooser, MOST_BOARDS), &chooser->boards,
                     error);
}

bool chooser_open(Study *study, const char *name, bool with_shipped, Chooser *chooser,
                  Error *error) {
  Arena *arena = study->arena;
  Entry entry;
  if (!names_find(arena, &study->workspace, name, &entry, error)) return false;
  const Plan *plan = entry.is_op ? NULL : plan_load(arena, &study->workspace, name, error);
  const Op *op = entry.is_op ? op_load(arena, &study->workspace, name, error) : NULL;
  if (!plan && !op) return false;
  *chooser = (Chooser){study, ledger_open(study, plan ? plan->op : op, error),
                       .plan = plan ? plan->name : NULL};
  chooser->ledger.tolerance = NULL;  // a caller's tolerance changes the verdict, not the choice
  if (plan) LIST_PUSH(arena, chooser->ledger.plans, plan);
  return find_boards(chooser, error) &&
         (!with_shipped || shipped_load(study, chooser->ledger.op, &chooser->shipped, error));
}

bool chooser_params(const Chooser *chooser, const Json *given, Params *params, Error *error) {
  const ParamList list = chooser->ledger.op->params;
  *params = params_default(list);
  return params_read(chooser->study->arena, list, given, params, error);
}

static bool has_failed(Chooser *chooser, const Request *request) {
  Run binary;
  return chooser->has_runs && ledger_binary(&chooser->ledger, request, &binary) &&
         ledger_failure(&chooser->ledger, &binary);
}

// A failure that only an earlier judge saw still counts, but not one under another compiler.
static bool was_judged_wrong(Chooser *chooser, const char *plan) {
  if (!chooser->has_runs) return false;
  const Outcome outcome = ledger_version(&chooser->ledger, plan);
  const Verdict verdict = outcome_verdict(&outcome);
  return verdict != VERDICT_PASS && verdict != VERDICT_UNSUPPORTED && verdict != VERDICT_INVALID &&
         !(outcome.changes & ~CHANGED_JUDGE) &&
         str_equal(outcome.failure->toolchain, ledger_toolchain(&chooser->ledger));
}

bool chooser_admits(Chooser *chooser, const char *plan, const Json *tiling, const Params *params,
                    Request *request) {
  Study *study = chooser->study;
  const bool is_wanted =
      chooser->plan ? str_equal(plan, chooser->plan)
                    : !plan_is_retired(&study->workspace, chooser->ledger.op->name, plan) &&
                          !was_judged_wrong(chooser, plan);
  Error unfit;
  *request = (Request){
      is_wanted ? ledger_plan(&chooser->ledger, plan) : NULL, study->target, *params, {0}};
  if (!request->plan ||
      !tiling_read(study->arena, request->plan, tiling, &request->tiling, &unfit) ||
      !request_admitted(request) || !build_has_compilers(study, request->plan, &unfit)) {
    return false;
  }
  request->tiling = tiling_of(request->plan, request_evaluate(study->arena, request));
  return !has_failed(chooser, request);
}

static Outcomes leaderboard_at(Chooser *chooser, BoardFilter filter, const Params *params) {
  Ledger *ledger = &chooser->ledger;
  Boards boards = {0};
  Outcomes entries = {0};
  filter.params = params_to_json(ledger->arena, ledger->op->params, params);
  ledger->ok = ledger->ok && boards_find(chooser->study->lab->store, ledger->arena, filter, &boards,
                                         ledger->error);
  EACH (board, boards) leaderboard_add(ledger, board, chooser->plan, MOST_ENTRIES, &entries);
  return entries;
}

// The op may have gained a param since, so that the stored ones are spelled otherwise.
Outcomes chooser_leaderboard(Chooser *chooser, const Params *params) {
  Ledger *ledger = &chooser->ledger;
  Outcomes entries = leaderboard_at(chooser, timed_boards(chooser, MOST_ENTRIES), params);
  EACH (board, chooser->boards) {
    Params stored;
    if (!entries.count && ledger_params(ledger, board->params, &stored) &&
        params_equal(ledger->op->params, &stored, params)) {
      leaderboard_add(ledger, board, chooser->plan, MOST_ENTRIES, &entries);
    }
  }
  return entries;
}

const ShippedRow *chooser_shipped(const Chooser *chooser, const Params *params) {
  EACH (row, chooser->shipped) {
    const bool is_wanted = !chooser->plan || str_equal(row->plan, chooser->plan);
    if (is_wanted && params_equal(chooser->ledger.op->params, &row->params, params)) return row;
  }
  return NULL;
}

// A link is stored with its time alone, so it is on the leaderboard too, though perhaps not first.
static const Run *find_chained(Chooser *chooser, Outcomes timed) {
  if (!timed.count) return NULL;
  const Run *leader = timed.items->run;
  const RunFilter filter = {.op_hash = leader->op_hash,
                            .device = leader->device,
                            .cache = leader->cache,
                            .only = RUNS_DECIDED,
                            .limit = 1};
  const Runs newest = ledger_runs(&chooser->ledger, chooser->ledger.arena, filter);
  return newest.count && str_equal(newest.items->kind, CHAIN_KIND) ? newest.items : NULL;
}

bool chooser_is_chained(Chooser *chooser, const Params *params) {
  return find_chained(chooser, chooser_leaderboard(chooser, params));
}

static bool take_chained(Chooser *chooser, Outcomes timed, const Params *params, Choice *choice) {
  const Run *run = find_chained(chooser, timed);
  if (!run || !chooser_admits(chooser, run->plan, run->tiling, params, &choice->request))
    return false;
  if (!ledger_changes(&chooser->ledger, run) && ledger_is_rebuilt(&chooser->ledger, run))
    choice->run = run;
  return true;
}

static bool take_stored(Chooser *chooser, Outcomes timed, const Params *params, Choice *choice) {
  EACH (entry, timed) {
    const Run *run = entry->run;
    if (!chooser_admits(chooser, run->plan, run->tiling, params, &choice->request)) continue;
    if (!entry->changes && ledger_is_rebuilt(&chooser->ledger, run)) choice->run = run;
    return true;
  }
  if (!str_equal(chooser->study->device_name, SIMULATOR)) return false;
  BoardFilter simulated = timed_boards(chooser, MOST_ENTRIES);
  simulated.device = SIMULATOR;
  simulated.cache = "";
  const Outcomes untimed = leaderboard_at(chooser, simulated, params);
  EACH (entry, untimed) {
    if (!entry->changes && run_report(entry->run).winner &&
        chooser_admits(chooser, entry->run->plan, entry->run->tiling, params, &choice->request)) {
      return true;
    }
  }
  return false;
}

static bool take_shipped(Chooser *chooser, const Params *params, Choice *choice) {
  const ShippedRow *row = chooser_shipped(chooser, params);
  return row && chooser_admits(chooser, row->plan, row->tiling, params, &choice->request);
}

static int by_distance(const void *left, const void *right) {
  const Neighbour *a = left;
  const Neighbour *b = right;
  if (a->distance != b->distance) return a->distance < b->distance ? -1 : 1;
  return (a->row != NULL) - (b->row != NULL);
}

Neighbours chooser_neighbours(Chooser *chooser, Arena *arena, const Params *params, double ratio) {
  Neighbours near = {0};
  const size_t boards = chooser->boards.count;
  for (size_t i = 0; i < boards + chooser->shipped.count; i++) {
    Neighbour one = {.board = i < boards ? &chooser->boards.items[i] : NULL,
                     .row = i < boards ? NULL : &chooser->shipped.items[i - boards]};
    if (one.row) one.params = one.row->params;
    if (one.board && !ledger_params(&chooser->ledger, one.board->params, &one.params)) continue;
    const Distance distance = params_distance(chooser->ledger.op->params, &one.params, params);
    one.distance = distance.product;
    if (distance.largest <= ratio) LIST_PUSH(arena, near, one);
  }
  LIST_SORT(near, by_distance);
  return near;
}

// Floats, such as an epsilon, do not decide which tiling is fast.
static bool serves_both(const Plan *plan, const Params *a, const Params *b) {
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    const bool is_float = plan->op->params.items[i].type == PARAM_FLOAT;
    if (!is_float && !plan_is_dynamic(plan, i) && !value_equal(a->values[i], b->values[i]))
      return false;
  }
  return true;
}

static bool take_neighbour(Chooser *chooser, const Neighbour *neighbour, const Params *params,
                           Request *request) {
  const ShippedRow *row = neighbour->row;
  if (row) {
    const Plan *plan = ledger_plan(&chooser->ledger, row->plan);
    return plan && !plan_has_model(plan) && serves_both(plan, &row->params, params) &&
           chooser_admits(chooser, row->plan, row->tiling, params, request);
  }
  Outcomes entries = {0};
  leaderboard_add(&chooser->ledger, neighbour->board, chooser->plan, 1, &entries);
  const Run *best = entries.count ? entries.items->run : NULL;
  const Plan *plan = best ? ledger_plan(&chooser->ledger, best->plan) : NULL;
  return plan && serves_both(plan, &neighbour->params, params) &&
         chooser_admits(chooser, best->plan, best->tiling, params, request);
}

static bool take_nearest(Chooser *chooser, const Params *params, Choice *choice) {
  const Neighbours all = chooser_neighbours(chooser, chooser->study->arena, params, NEAR_RATIO);
  EACH (neighbour, all) {
    if (take_neighbour(chooser, neighbour, params, &choice->request)) return true;
  }
  return false;
}

static int in_reverse_order(const void *a, const void *b) {
  return strverscmp(*(const char *const *)b, *(const char *const *)a);
}

// The plans that the name may stand for, the last by name first.
static Strings list_plans(Chooser *chooser) {
  Arena *arena = chooser->study->arena;
  Strings names = {0};
  if (chooser->plan) {
    LIST_PUSH(arena, names, chooser->plan);
    return names;
  }
  Strings all = op_usual_plans(arena, &chooser->study->workspace, chooser->ledger.op->name);
  all = versions_by_age(arena, all);
  for (size_t i = 0; i < MIN_OF(all.count, MOST_PLANS_ASKED) && names.count < MOST_PLANS; i++) {
    if (!was_judged_wrong(chooser, all.items[i])) LIST_PUSH(arena, names, all.items[i]);
  }
  if (!names.count) names = (Strings){all.items, MIN_OF(all.count, MOST_PLANS), 0};
  LIST_SORT(names, in_reverse_order);
  return names;
}

// None unless each has a model.
static Plans modelled_plans(Chooser *chooser, Strings names) {
  Plans plans = {0};
  EACH (name, names) {
    const Plan *plan = ledger_plan(&chooser->ledger, *name);
    if (!plan || !plan_has_model(plan)) return (Plans){0};
    LIST_PUSH(chooser->study->arena, plans, plan);
  }
  return plans;
}

static Candidates rank_at(const Chooser *chooser, Arena *arena, Plans plans, const Params *params) {
  const Request problem = {NULL, chooser->study->target, *params, {0}};
  return rank_plans(arena, plans, &problem, MOST_ENTRIES);
}

// A plan that is named stands for its first choice even if that has failed, so that checking it
// again shows the same failure.
static bool take_by_model(Chooser *chooser, Candidates ranked, Choice *choice) {
  if (!ranked.count || !ranked.items->is_modelled) return false;
  const Candidate *first = ranked.items;
  while (!chooser->plan && first < ranked.items + ranked.count &&
         has_failed(chooser, &first->request))
    first++;
  choice->request = first < ranked.items + ranked.count ? first->request : ranked.items->request;
  return true;
}

// If no plan is fit, the first that takes the tiling is chosen all the same, to say what is wrong.
static bool take_first_fit(Chooser *chooser, Strings names, const Params *params,
                           const Json *tiling, Choice *choice, Error *error) {
  Study *study = chooser->study;
  const char *op = chooser->ledger.op->name;
  error_set(error, ERROR_NOT_FOUND, "the op `%s` has no plan", op);
  error_hint(error, "write one as plans/%s/<name>.json", op);
  choice->request.plan = NULL;
  EACH (name, names) {
    Request request = {ledger_plan(&chooser->ledger, *name), study->target, *params, {0}};
    if (!request.plan) plan_load(study->arena, &study->workspace, *name, error);
    if (!request.plan || !tiling_read(study->arena, request.plan, tiling, &request.tiling, error))
      continue;
    const bool is_fit =
        chooser->plan || (request_admitted(&request) && !has_failed(chooser, &request));
    if (is_fit || !choice->request.plan) choice->request = request;
    if (is_fit) break;
  }
  return choice->request.plan;
}

static ChosenBy take_known(Chooser *chooser, const Params *params, Choice *choice) {
  const Outcomes timed = chooser_leaderboard(chooser, params);
  if (take_chained(chooser, timed, params, choice)) return CHOSEN_CHAIN;
  if (take_stored(chooser, timed, params, choice)) return CHOSEN_STORED;
  if (take_shipped(chooser, params, choice)) return CHOSEN_SHIPPED;
  return take_nearest(chooser, params, choice) ? CHOSEN_NEAREST : CHOSEN_UNKNOWN;
}

// For when nothing is known.
static ChosenBy take_untuned(Chooser *chooser, Strings names, Candidates ranked,
                             const Params *params, const Json *tiling, Choice *choice,
                             Error *error) {
  if (take_by_model(chooser, ranked, choice)) return CHOSEN_MODEL;
  if (!chooser->ledger.ok || !take_first_fit(chooser, names, params, tiling, choice, error))
    return CHOSEN_UNKNOWN;
  return json_count(tiling) ? CHOSEN_GIVEN : CHOSEN_DEFAULT;
}

bool chooser_choose(Chooser *chooser, const Params *params, const Json *tiling, bool defaults,
                    Choice *choice, Error *error) {
  *choice = (Choice){0};
  const bool is_free = !json_count(tiling) && !defaults;
  ChosenBy chosen_by = is_free ? take_known(chooser, params, choice) : CHOSEN_UNKNOWN;
  if (!chosen_by) {
    const Strings names = list_plans(chooser);
    const Plans plans = is_free ? modelled_plans(chooser, names) : (Plans){0};
    const Candidates ranked = rank_at(chooser, chooser->study->arena, plans, params);
    chosen_by = take_untuned(chooser, names, ranked, params, tiling, choice, error);
  }
  choice->request.tiling.chosen_by = chosen_by;
  return chosen_by && chooser->ledger.ok;
}

typedef struct {
  const Chooser *chooser;
  Plans plans;
  Shortlists all;
} Ranking;

// An arena serves one thread, so each shortlist has been given its room.
static void rank_shortlist(void *context, size_t index) {
  const Ranking *ranking = context;
  Shortlist *one = &ranking->all.items[index];
  SCRATCH(arena);
  const Candidates ranked = rank_at(ranking->chooser, arena, ranking->plans, &one->params);
  EACH (candidate, ranked) one->ranked.items[one->ranked.count++] = *candidate;
}

bool chooser_choose_each(Chooser *chooser, const Json *tiling, Shortlists all, Error *error) {
  const bool is_free = !json_count(tiling);
  const Strings names = list_plans(chooser);
  Ranking ranking = {chooser, is_free ? modelled_plans(chooser, names) : (Plans){0}, all};
  EACH (one, all) {
    one->ranked =
        (Candidates){NEW_ARRAY(chooser->study->arena, Candidate, MOST_ENTRIES), 0, MOST_ENTRIES};
  }
  if (ranking.plans.count) threads_run(all.count, rank_shortlist, &ranking);
  EACH (one, all) {
    Choice *choice = &one->choice;
    ChosenBy chosen_by = is_free ? take_known(chooser, &one->params, choice) : CHOSEN_UNKNOWN;
    if (!chosen_by)
      chosen_by = take_untuned(chooser, names, one->ranked, &one->params, tiling, choice, error);
    choice->request.tiling.chosen_by = chosen_by;
    if (!chosen_by || !chooser->ledger.ok) return false;
  }
  return true;
}

bool choose(Study *study, const char *name, const Json *params, const Json *tiling, bool defaults,
            Choice *choice, Error *error) {
  Chooser chooser;
  Params values;
  return chooser_open(study, name, true, &chooser, error) &&
         chooser_params(&chooser, params, &values, error) &&
         chooser_choose(&chooser, &values, tiling, defaults, choice, error);
}
