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

const uint32_t *sizes_read(Arena *arena, const Request *request) {
  return trace_open(arena, request, size_params(request->plan->op)).reads;
}

Json *sizes_explain(Arena *arena, const Request *request, const Launch *tensors) {
  const Op *op = request->plan->op;
  const Trace trace = trace_open(arena, request, size_params(op));
  Json *all = json_array(arena);
  for (int index = 0; index < tensors->buffer_count; index++) {
    Json *sources = json_push(all, json_array(arena));
    const CellId *shape = request->plan->blueprint.buffers.items[index].shape;
    for (const CellId *cell = shape; cell < shape + tensors->buffers[index].rank; cell++) {
      const int param = param_named(&trace, *cell);
      const Json *name = json_string(arena, param < 0 ? NULL : op->params.items[param].name);
      json_push(sources, trace.reads[*cell] ? name : value_to_json(arena, trace.values[*cell]));
    }
  }
  return all;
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

static double size_at(const Solver *solver, const Observation *seen, int index, int64_t value) {
  return value_number(outcome(solver, seen->cell, index, value_int(value)));
}

// The least value at which the size reaches `wanted`: by bisection, since sizes grow with their
// params.
static int64_t least_reaching(const Solver *solver, const Observation *seen, int index,
                              double wanted) {
  const Param *param = &solver->request.plan->op->params.items[index];
  int64_t low = (int64_t)fmin(fmax(param->min, 0), (double)LARGEST_SIZE);
  for (int64_t high = LARGEST_SIZE; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (size_at(solver, seen, index, middle) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// ceil_div(k, 128) has many answers, so none, unless the op asks for the largest.
static bool solve_size(Solver *solver, const Observation *seen, int index) {
  const Param *param = &solver->request.plan->op->params.items[index];
  const double size = value_number(seen->value);
  // Most often the param is the size itself, unless it is 0.
  int64_t answer = MIN_OF(seen->value.integer, LARGEST_SIZE);
  if (param->infer_largest) {
    answer = least_reaching(solver, seen, index, size + 1) - 1;
  } else if (!param_admits(param, value_int(answer)) ||
             size_at(solver, seen, index, answer) != size ||
             (answer > 1 && size_at(solver, seen, index, answer - 1) == size)) {
    answer = least_reaching(solver, seen, index, size);
  }
  if (size_at(solver, seen, index, answer) != size ||
      size_at(solver, seen, index, answer + 1) == size)
    return false;
  settle(solver, index, value_int(answer));
  return true;
}

// For an observation that reads just one of the open params.
static bool solve_one(Solver *solver, const Trace *trace, const Observation *seen) {
  const int index = __builtin_ctz(trace->reads[seen->cell]);
  if (!(solver->unknown >> index & 1)) return false;
  if (seen->needs_one_answer && param_named(trace, seen->cell) == index) {
    settle(solver, index, seen->value);
    return true;
  }
  const Param *param = &solver->request.plan->op->params.items[index];
  if (param->type == PARAM_BOOL || param->values.count) return solve_listed(solver, seen, index);
  return param->type == PARAM_INT && seen->value.kind == VALUE_INT &&
         solve_size(solver, seen, index);
}

// Whether it settled any.
static bool solve_all(Solver *solver, const Trace *trace, Observations all) {
  bool any = false;
  EACH (seen, all) {
    if (__builtin_popcount(trace->reads[seen->cell]) == 1) any |= solve_one(solver, trace, seen);
  }
  return any;
}

// Once the sizes are known, the other params are most often right as they are.
static bool explains_all(const Trace *trace, Observations all, uint32_t sizes) {
  bool explains = true;
  EACH (seen, all)
    explains &=
        !(trace->reads[seen->cell] & sizes) && value_equal(trace->values[seen->cell], seen->value);
  return explains;
}

Json *params_infer(Arena *arena, const Request *request, const Json *given, Observations seen) {
  const ParamList params = request->plan->op->params;
  Solver solver = {arena, *request, .inferred = json_object(arena)};
  for (size_t i = 0; i < params.count; i++) {
    if (!json_get(given, params.items[i].name)) solver.unknown |= 1U << i;
  }
  const uint32_t sizes = size_params(request->plan->op);
  for (;;) {
    const Trace of_all = trace_open(arena, &solver.request, solver.unknown);
    if (explains_all(&of_all, seen, sizes)) return solver.inferred;
    if (solve_all(&solver, &of_all, seen)) continue;
    const Trace of_sizes = trace_open(arena, &solver.request, solver.unknown & sizes);
    if (!solve_all(&solver, &of_sizes, seen)) return solver.inferred;
  }
}
