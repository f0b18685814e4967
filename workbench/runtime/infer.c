#include "runtime/infer.h"

#include <math.h>

static const int64_t LARGEST_SIZE = INT64_C(1) << 40;

typedef struct {
  Arena *arena;
  Request request;
  uint32_t unknown;
  Json *inferred;
} Solver;

static void settle(Solver *solver, int param, Value value) {
  solver->unknown &= ~(1U << param);
  solver->request.params.values[param] = value;
  json_set(solver->inferred, solver->request.plan->op->params.items[param].name,
           value_to_json(solver->arena, value));
}

// Which of some open params each cell reads: bit i for param i. The others are fixed, so a choice
// that rests on them alone has only one branch.
typedef struct {
  Arena *arena;
  const Plan *plan;
  const Value *values;
  uint32_t *reads;
} Trace;

static int param_of(const Plan *plan, CellId cell) {
  for (int i = 0; i < (int)plan->op->params.count; i++) {
    if (plan->params[i] == cell) return i;
  }
  return -1;
}

static uint32_t expr_reads(const Trace *trace, const Expr *expr) {
  if (expr->kind == EXPR_NAME) return trace->reads[expr->cell];
  uint32_t reads = 0;
  EACH (operand, expr->operands) {
    reads |= expr_reads(trace, *operand);
    if (expr->kind != EXPR_CHOICE || reads || operand != expr->operands.items) continue;
    const bool truth = value_is_true(expr_evaluate(*operand, trace->values, trace->arena));
    return expr_reads(trace, expr->operands.items[truth ? 1 : 2]);
  }
  return reads;
}

// Without fixed choices, and without factors that are fixed at 1.
static const Expr *simplify(const Trace *trace, const Expr *expr) {
  const size_t deciders = expr->kind == EXPR_MULTIPLY ? 2 : expr->kind == EXPR_CHOICE;
  for (size_t i = 0; i < deciders; i++) {
    if (expr_reads(trace, expr->operands.items[i])) continue;
    const Value value = expr_evaluate(expr->operands.items[i], trace->values, trace->arena);
    if (expr->kind == EXPR_CHOICE)
      return simplify(trace, expr->operands.items[value_is_true(value) ? 1 : 2]);
    if (value_equal(value, value_int(1))) return simplify(trace, expr->operands.items[1 - i]);
  }
  return expr;
}

static Trace trace_open(Arena *arena, const Request *request, uint32_t open) {
  const Sheet *sheet = &request->plan->blueprint.sheet;
  Trace trace = {arena, request->plan, request_evaluate(arena, request),
                 NEW_ARRAY(arena, uint32_t, sheet->count)};
  for (CellId cell = 0; cell < (CellId)sheet->count; cell++) {
    const int param = param_of(request->plan, cell);
    if (param >= 0) trace.reads[cell] = open & 1U << param;
    if (sheet->items[cell].formula)
      trace.reads[cell] = expr_reads(&trace, sheet->items[cell].formula);
  }
  return trace;
}

// The param that a cell is only another name for, or -1.
static int param_named(const Trace *trace, CellId cell) {
  const Expr *formula = trace->plan->blueprint.sheet.items[cell].formula;
  if (!formula) return param_of(trace->plan, cell);
  formula = simplify(trace, formula);
  return formula->kind == EXPR_NAME ? param_named(trace, formula->cell) : -1;
}

// Features, and params that are no integers, more often stand at their defaults than not.
static uint32_t size_params(const Op *op) {
  uint32_t sizes = 0;
  for (size_t i = 0; i < op->params.count; i++) {
    if (op->params.items[i].type == PARAM_INT && !op->params.items[i].feature) sizes |= 1U << i;
  }
  return sizes;
}

Json *sizes_explain(Arena *arena, const Request *request, const CellId *cells, int count) {
  const Op *op = request->plan->op;
  const Trace trace = trace_open(arena, request, size_params(op));
  Json *sources = json_array(arena);
  for (const CellId *cell = cells; cell < cells + count; cell++) {
    const int param = param_named(&trace, *cell);
    const Json *name = json_string(arena, param < 0 ? NULL : op->params.items[param].name);
    json_push(sources, trace.reads[*cell] ? name : value_to_json(arena, trace.values[*cell]));
  }
  return sources;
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

// Takes an observation that reads just one of the open params.
static bool solve_one(Solver *solver, Observations all, uint32_t open) {
  const Trace trace = trace_open(solver->arena, &solver->request, open & solver->unknown);
  EACH (seen, all) {
    if (__builtin_popcount(trace.reads[seen->cell]) != 1) continue;
    int index = 0;
    while (!(trace.reads[seen->cell] >> index & 1)) index++;
    if (seen->needs_one_answer && param_named(&trace, seen->cell) == index) {
      settle(solver, index, seen->value);
      return true;
    }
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
  for (size_t i = 0; i < params.count; i++) {
    if (!json_get(given, params.items[i].name)) solver.unknown |= 1U << i;
  }
  const uint32_t sizes = size_params(request->plan->op);
  while (solve_one(&solver, seen, UINT32_MAX) || solve_one(&solver, seen, sizes)) {
  }
  return solver.inferred;
}
