#include "knowledge/trigger.h"

// clang-format off
static const char *const FIGURES[] = {
    // Words come first.
    "op", "language", "target", "bound", "bottleneck", "limiter",
    // The problem and the card.
    "flops", "bytes", "intensity", "floor_us", "compute_bits", "compute_capability", "sms", "l2_bytes",
    // The pipeline.
    "stages", "pdl", "time_us", "roofline_share", "at_roofline", "gap_share", "overlap_share",
    "model_traffic", "dram_traffic", "l2_traffic",
    // The main stage's launch.
    "blocks", "threads", "cluster", "cooperative", "launch_bounds", "registers", "smem_bytes",
    "spill_bytes", "stack_bytes", "blocks_per_sm", "occupancy", "warps_per_sm", "waves",
    "wave_efficiency", "sm_share", "bytes_per_thread",
    // Its code.
    "load_bytes", "store_bytes", "instructions.total", "instructions.global_load",
    "instructions.global_store", "instructions.shared", "instructions.local",
    "instructions.async_copy", "instructions.tma", "instructions.mma", "instructions.wgmma",
    "instructions.float", "instructions.f64", "instructions.special", "instructions.division",
    "instructions.convert", "instructions.integer", "instructions.shuffle", "instructions.atomic",
    "instructions.barrier", "instructions.mbarrier", "instructions.fence",
    "instructions.setmaxnreg", "instructions.branch", "instructions.other",
    // Its counters.
    "dram_share", "l2_share", "l1_share", "issue_share", "tensor_share", "achieved_occupancy",
    "eligible_warps", "l2_hit_rate", "sector_efficiency", "bank_conflicts",
    "sector_traffic", "unused_traffic", "conflict_traffic",
    "active_lanes", "stalls.memory", "stalls.shared", "stalls.barrier", "stalls.math",
    "stalls.throttle", "stalls.dependency",
    NULL};
// clang-format on

enum { WORD_FIGURES = 6, FIGURE_COUNT = COUNT_OF(FIGURES) - 1 };

typedef enum { TRUTH_FALSE, TRUTH_TRUE, TRUTH_UNKNOWN } Truth;

static Strings figure_names(void *context) {
  (void)context;
  return strings_of(FIGURES);
}

static CellId resolve(void *context, const char *name, Error *error) {
  (void)error;
  return strings_find(figure_names(context), name);
}

// Evaluates every part on stand-ins of the right kinds, to find what could never be computed.
static bool check_kinds(Arena *arena, const Expr *expr, bool needs_number, Error *error) {
  Value cells[FIGURE_COUNT];
  for (int i = 0; i < FIGURE_COUNT; i++)
    cells[i] = i < WORD_FIGURES ? value_string("") : value_int(1);
  Value value = expr_evaluate(expr, cells, arena);
  if (needs_number && !value_is_number(value)) value = value_misfit(value, FAULT_NOT_NUMBER, expr);
  if (value.kind == VALUE_FAULT && value.fault >= FAULT_MISMATCH) return expr_report(value, error);
  EACH (operand, expr->operands) {
    if (!check_kinds(arena, *operand, expr->kind == EXPR_AND || expr->kind == EXPR_OR, error))
      return false;
  }
  return true;
}

const Expr *trigger_parse(Arena *arena, const char *text, Error *error) {
  const Scope scope = {resolve, figure_names, NULL};
  const Expr *expr = expr_parse(arena, (ExprSource){text, NULL}, scope, error);
  return expr && check_kinds(arena, expr, true, error) ? expr : NULL;
}

// Gives each figure in the expression its cell, and copies it to `used`. False if one is unknown.
static bool gather(const Expr *expr, const Json *figures, Value *cells, Json *used) {
  if (expr->kind == EXPR_NAME) {
    const Json *figure = json_get(figures, FIGURES[expr->cell]);
    cells[expr->cell] = value_from_json(figure);
    json_set(used, FIGURES[expr->cell], figure);
    return cells[expr->cell].kind != VALUE_NULL;
  }
  bool known = true;
  EACH (operand, expr->operands) known &= gather(*operand, figures, cells, used);
  return known;
}

static Truth decide(const Expr *expr, const Json *figures, Json *because);

static Truth decide_both(const Expr *expr, const Json *figures, Json *because) {
  const Truth decisive = expr->kind == EXPR_OR ? TRUTH_TRUE : TRUTH_FALSE;
  Json *of_both = json_object(json_arena(because));
  Truth truth = decisive == TRUTH_TRUE ? TRUTH_FALSE : TRUTH_TRUE;
  EACH (operand, expr->operands) {
    Json *used = json_object(json_arena(because));
    const Truth side = decide(*operand, figures, used);
    if (side == decisive) {
      json_merge(because, used);
      return side;
    }
    if (side == TRUTH_UNKNOWN) truth = side;
    json_merge(of_both, used);
  }
  json_merge(because, of_both);
  return truth;
}

static Truth decide(const Expr *expr, const Json *figures, Json *because) {
  if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) return decide_both(expr, figures, because);
  if (expr->kind == EXPR_NOT) {
    const Truth truth = decide(expr->operands.items[0], figures, because);
    return truth == TRUTH_UNKNOWN ? truth : truth == TRUTH_TRUE ? TRUTH_FALSE : TRUTH_TRUE;
  }
  Value cells[FIGURE_COUNT] = {0};
  if (!gather(expr, figures, cells, because)) return TRUTH_UNKNOWN;
  const Value value = expr_evaluate(expr, cells, json_arena(because));
  if (!value_is_number(value)) return TRUTH_UNKNOWN;
  return value_is_true(value) ? TRUTH_TRUE : TRUTH_FALSE;
}

bool trigger_holds(const Expr *trigger, const Json *figures, Json *because) {
  return decide(trigger, figures, because) == TRUTH_TRUE;
}

double trigger_weigh(const Expr *weight, const Json *figures) {
  Value cells[FIGURE_COUNT] = {0};
  gather(weight, figures, cells, json_object(json_arena(figures)));
  return value_number(expr_evaluate(weight, cells, json_arena(figures)));
}
