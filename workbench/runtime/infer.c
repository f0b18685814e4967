#include "runtime/infer.h"

#include <math.h>

static const int64_t LARGEST_SIZE = INT64_C(1) << 40;

typedef struct {
  Arena *arena;
  Request request;
  bool known[MAX_PARAMS];
  Json *inferred;
} Solver;

static void settle(Solver *solver, int param, Value value) {
  solver->known[param] = true;
  solver->request.params.values[param] = value;
  json_set(solver->inferred, solver->request.plan->op->params.items[param].name,
           value_to_json(solver->arena, value));
}

// The param that a cell is only another name for, or -1.
static int param_named(const Plan *plan, CellId cell) {
  const Cell *cells = plan->blueprint.sheet.items;
  while (cells[cell].formula && cells[cell].formula->kind == EXPR_NAME)
    cell = cells[cell].formula->cell;
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    if (plan->params[i] == cell) return i;
  }
  return -1;
}

// The one unknown param that a cell depends on, or -1. With `defaults`, features that are unknown
// count as standing at their defaults.
static int only_unknown(const Solver *solver, CellId cell, bool defaults) {
  const Plan *plan = solver->request.plan;
  bool *needed = NEW_ARRAY(solver->arena, bool, plan->blueprint.sheet.count);
  needed[cell] = true;
  sheet_mark_inputs(&plan->blueprint.sheet, needed);
  int found = -1;
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    if (solver->known[i] || !needed[plan->params[i]]) continue;
    const Param *param = &plan->op->params.items[i];
    if (defaults && (param->feature || param->type != PARAM_INT)) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

static Value outcome(const Solver *solver, CellId cell, int param, Value value) {
  Request request = solver->request;
  request.params.values[param] = value;
  return request_evaluate(solver->arena, &request)[cell];
}

// Tries the present value, and then all others that the param lists.
static bool solve_listed(Solver *solver, const Observation *seen, int index) {
  const Param *param = &solver->request.plan->op->params.items[index];
  LIST(Value) candidates = {0};
  LIST_PUSH(solver->arena, candidates, param->fallback);
  EACH (value, param->values) LIST_PUSH(solver->arena, candidates, *value);
  if (param->type == PARAM_BOOL)
    LIST_PUSH(solver->arena, candidates, value_bool(!param->fallback.integer));
  const Value *answer = NULL;
  EACH (candidate, candidates) {
    if (!value_equal(outcome(solver, seen->cell, index, *candidate), seen->value)) continue;
    if (answer && seen->needs_one_answer && !value_equal(*answer, *candidate)) return false;
    if (!answer) answer = candidate;
  }
  if (answer) settle(solver, index, *answer);
  return answer;
}

// By bisection, since sizes grow with their params. ceil_div(k, 128) has many answers, so none.
static bool solve_size(Solver *solver, const Observation *seen, int index) {
  const Param *param = &solver->request.plan->op->params.items[index];
  int64_t low = (int64_t)fmin(fmax(param->min, 0), (double)LARGEST_SIZE);
  for (int64_t high = LARGEST_SIZE; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    const double size = value_number(outcome(solver, seen->cell, index, value_int(middle)));
    if (size < value_number(seen->value)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (!value_equal(outcome(solver, seen->cell, index, value_int(low)), seen->value) ||
      value_equal(outcome(solver, seen->cell, index, value_int(low + 1)), seen->value)) {
    return false;
  }
  settle(solver, index, value_int(low));
  return true;
}

static bool solve_one(Solver *solver, Observations all, bool defaults) {
  EACH (seen, all) {
    const int index = only_unknown(solver, seen->cell, defaults);
    if (index < 0) continue;
    const Param *param = &solver->request.plan->op->params.items[index];
    const bool is_size = param->type == PARAM_INT && !param->values.count;
    if (is_size && seen->value.kind == VALUE_INT && solve_size(solver, seen, index)) return true;
    const bool is_listed = param->type == PARAM_BOOL || param->values.count;
    if (is_listed && solve_listed(solver, seen, index)) return true;
  }
  return false;
}

Json *params_infer(Arena *arena, const Request *request, const Json *given, Observations seen) {
  const ParamList params = request->plan->op->params;
  Solver solver = {arena, *request, .inferred = json_object(arena)};
  for (size_t i = 0; i < params.count; i++) solver.known[i] = json_get(given, params.items[i].name);
  EACH (one, seen) {
    const int index = param_named(request->plan, one->cell);
    if (index >= 0 && !solver.known[index] && one->needs_one_answer)
      settle(&solver, index, one->value);
  }
  while (solve_one(&solver, seen, false) || solve_one(&solver, seen, true)) {
  }
  return solver.inferred;
}
