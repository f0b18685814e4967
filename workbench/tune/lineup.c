#include "tune/lineup.h"

#include <math.h>

#include "base/threads.h"
#include "tune/forecast.h"

enum { MOST_PROBES = 256, MOST_PICKS = 20 };

// No more binaries are picked once the predicted losses are within both of these.
static const double MEAN_LOSS = 0.01, WORST_LOSS = 0.05;

// The loss where a binary cannot serve, or would lose more than HOPELESS_LOSS. It outweighs all
// others together.
static const double UNSERVED = 1e6, HOPELESS_LOSS = 0.5;

typedef struct {
  Request request;
  double *losses;  // at each probe
  bool is_tried;
} Option;

typedef struct {
  Chooser *chooser;
  Arena *arena;
  uint32_t open;
  Shortlists shortlists;  // one for each probe
  LIST(double) best_us;   // likewise: the predicted time of the chooser's answer
  LIST(Option) options;
  Lineup *lineup;
} Picker;

static void add_probe(Picker *picker, const Params *params) {
  const Op *op = picker->chooser->ledger.op;
  const Request problem = {op->alone, picker->chooser->study->target, *params, {0}};
  bool is_wanted = range_holds(op->params, &picker->lineup->range, params);
  EACH (one, picker->shortlists) is_wanted &= !params_equal(op->params, &one->params, params);
  if (is_wanted && request_admitted(&problem))
    LIST_PUSH(picker->arena, picker->shortlists, (Shortlist){.params = *params});
}

static bool find_probes(Picker *picker, Error *error) {
  const Op *op = picker->chooser->ledger.op;
  const Range *range = &picker->lineup->range;
  const Points grid = range_sample(picker->arena, op->params, range, MOST_PROBES);
  EACH (point, grid) add_probe(picker, point);
  const Neighbours tuned =
      chooser_neighbours(picker->chooser, picker->arena, &range->low, INFINITY);
  EACH (neighbour, tuned) add_probe(picker, &neighbour->params);
  if (picker->shortlists.count) return true;
  const Request problem = {op->alone, picker->chooser->study->target, range->high, {0}};
  Specialization form;
  if (!specialize(picker->arena, &problem, &form, error)) return false;
  error_set(error, ERROR_BAD_INPUT, "the op `%s` takes none of these sizes", op->name);
  return HINT(error, "give another range");
}

// A plan may take only multiples of some size, or only a part of the range.
static bool drop_refused_probes(Picker *picker, Error *error) {
  Request last = {0};
  size_t kept = 0;
  EACH (one, picker->shortlists) {
    last = one->choice.request;
    if (request_admitted(&last)) picker->shortlists.items[kept++] = *one;
  }
  picker->shortlists.count = kept;
  Specialization form;
  if (kept || !last.plan) return true;
  if (!specialize(picker->arena, &last, &form, error)) return false;
  error_set(error, ERROR_BAD_INPUT, "the plan `%s` takes none of these sizes: %s", last.plan->name,
            violation_text(picker->arena, json_first(form.violations)));
  return HINT(error, "give another range, or another plan");
}

static bool is_same_binary(const Request *a, const Request *b) {
  return a->plan == b->plan && tiling_equal(a->plan, &a->tiling, &b->tiling);
}

// -1 if the plan has none of the range's params compiled in.
static int compiled_in(const Picker *picker, const Plan *plan) {
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    if (picker->open >> i & 1 && !plan_is_dynamic(plan, i)) return i;
  }
  return -1;
}

static void add_option(Picker *picker, const Request *request) {
  bool is_wanted = compiled_in(picker, request->plan) < 0;
  EACH (option, picker->options) is_wanted &= !is_same_binary(&option->request, request);
  if (!is_wanted) return;
  double *losses = NEW_ARRAY(picker->arena, double, picker->shortlists.count);
  LIST_PUSH(picker->arena, picker->options, (Option){*request, losses, false});
}

static bool enter_answer(Picker *picker, Shortlist *one, Error *error) {
  Request *answer = &one->choice.request;
  const Plan *plan = answer->plan;
  const int fixed = compiled_in(picker, plan);
  if (fixed >= 0) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is compiled into the plan `%s`, so it has no range",
              plan->op->params.items[fixed].name, plan->name);
    return HINT(error, "warm up each of its values by itself");
  }
  const ChosenBy chosen_by = answer->tiling.chosen_by;
  answer->tiling = tiling_of(plan, request_evaluate(picker->arena, answer));
  answer->tiling.chosen_by = chosen_by;
  add_option(picker, answer);
  LIST_PUSH(picker->chooser->study->arena, picker->lineup->probes,
            (Probe){one->params, chosen_by, one->choice.run, 0, UNSERVED});
  return true;
}

static double loss_at(const Picker *picker, const Request *binary, const Forecast *forecast,
                      size_t probe) {
  const Request *answer = &picker->shortlists.items[probe].choice.request;
  if (is_same_binary(binary, answer)) return 0;
  if (answer->tiling.chosen_by != CHOSEN_MODEL) return UNSERVED;
  Request moved = *binary;
  moved.params = answer->params;
  const double loss = forecast_time_us(forecast, &moved.params) / picker->best_us.items[probe] - 1;
  return loss <= HOPELESS_LOSS && request_admitted(&moved) ? fmax(loss, 0) : UNSERVED;
}

static void predict_losses(void *context, size_t index) {
  SCRATCH(arena);
  const Picker *picker = context;
  const Option *option = &picker->options.items[index];
  const Forecast forecast = forecast_make(arena, &option->request, picker->open);
  for (size_t i = 0; i < picker->shortlists.count; i++)
    option->losses[i] = loss_at(picker, &option->request, &forecast, i);
}

// NULL if none would lower the sum of the losses.
static Option *most_helpful(const Picker *picker) {
  const Probe *probes = picker->lineup->probes.items;
  Option *best = NULL;
  double most = 0;
  EACH (option, picker->options) {
    double gain = 0;
    for (size_t i = 0; !option->is_tried && i < picker->shortlists.count; i++)
      gain += fmax(probes[i].loss - option->losses[i], 0);
    if (gain <= most) continue;
    best = option;
    most = gain;
  }
  return best;
}

Losses lineup_losses(const Lineup *lineup) {
  Losses losses = {0};
  EACH (probe, lineup->probes) {
    losses.mean += probe->loss / (double)lineup->probes.count;
    losses.worst = fmax(losses.worst, probe->loss);
  }
  return losses;
}

static bool is_good_enough(const Lineup *lineup) {
  const Losses losses = lineup_losses(lineup);
  if (losses.worst >= UNSERVED) return false;
  return lineup->picks.count >= MOST_PICKS ||
         (losses.worst <= WORST_LOSS && losses.mean <= MEAN_LOSS);
}

// The chooser's own answers stand even if they have failed, as they do for a single call.
static bool is_fit(Picker *picker, const Request *request) {
  EACH (one, picker->shortlists) {
    if (is_same_binary(request, &one->choice.request)) return true;
  }
  Request admitted;
  return chooser_admits(picker->chooser, request->plan->name,
                        tiling_to_json(picker->arena, request->plan, &request->tiling),
                        &request->params, &admitted);
}

static void take(Picker *picker, const Option *option) {
  Lineup *lineup = picker->lineup;
  for (size_t i = 0; i < lineup->probes.count; i++) {
    Probe *probe = &lineup->probes.items[i];
    if (option->losses[i] >= probe->loss) continue;
    probe->loss = option->losses[i];
    probe->pick = lineup->picks.count;
  }
  LIST_PUSH(picker->chooser->study->arena, lineup->picks, option->request);
}

// Puts the picks in the order of their first probes. An early pick may have lost all of its own to
// later ones, and is dropped.
static void order_picks(Arena *arena, Lineup *lineup) {
  const Picks picks = lineup->picks;
  size_t *numbers = NEW_ARRAY(arena, size_t, picks.count);  // from 1
  lineup->picks = (Picks){0};
  EACH (probe, lineup->probes) {
    if (!numbers[probe->pick]) {
      Request pick = picks.items[probe->pick];
      pick.params = probe->params;
      LIST_PUSH(arena, lineup->picks, pick);
      numbers[probe->pick] = lineup->picks.count;
    }
    probe->pick = numbers[probe->pick] - 1;
  }
}

bool lineup_pick(Chooser *chooser, const Range *range, const Json *tiling, Lineup *lineup,
                 Error *error) {
  SCRATCH(scratch);
  *lineup = (Lineup){.range = *range};
  Picker picker = {chooser, scratch, range_open_params(chooser->ledger.op->params, range),
                   .lineup = lineup};
  if (!find_probes(&picker, error) ||
      !chooser_choose_each(chooser, tiling, picker.shortlists, error) ||
      !drop_refused_probes(&picker, error))
    return false;
  EACH (one, picker.shortlists) {
    if (!enter_answer(&picker, one, error)) return false;
  }
  EACH (one, picker.shortlists) {
    const Forecast own = forecast_make(scratch, &one->choice.request, 0);
    LIST_PUSH(scratch, picker.best_us, forecast_time_us(&own, &one->params));
    EACH (candidate, one->ranked) add_option(&picker, &candidate->request);
  }
  threads_run(picker.options.count, predict_losses, &picker);

  for (Option *option; !is_good_enough(lineup) && (option = most_helpful(&picker));) {
    option->is_tried = true;
    if (is_fit(&picker, &option->request)) take(&picker, option);
  }
  order_picks(chooser->study->arena, lineup);
  return chooser->ledger.ok;
}
