#include "runtime/growth.h"

#include <math.h>

#include "plan/posed.h"

enum { MOST_NOTED = 1024 };

// A warm-up needs FEW earlier sizes if the new one is within CLOSE_RATIO of one, and else MANY.
enum { FEW = 2, MANY = 8 };
static const double CLOSE_RATIO = 2;

// A range reaches ahead to LEAST_REACH, or by MOST_GROWTH, while its checks stay this light.
enum { LEAST_REACH = 256, MOST_GROWTH = 4 };
static const double LIGHT_FLOPS = 3e11, LIGHT_BYTES = 5e8;

void growth_note(Arena *arena, History *history, const Signature *signature, const Plan *plan) {
  const ParamList list = signature->op->params;
  const Params params = signature_with_pool(signature);
  uint32_t sizes = signature_batch_sizes(signature);
  for (int i = 0; i < (int)list.count; i++) {
    if (!plan_is_dynamic(plan, i)) sizes &= ~(1U << i);
  }
  bool is_wanted = sizes && history->count < MOST_NOTED;
  EACH (earlier, *history) is_wanted &= !params_equal(list, &earlier->params, &params);
  if (is_wanted)
    LIST_PUSH(arena, *history, (EarlierCall){params_copy(arena, list, &params), sizes, false});
}

void growth_note_range(Arena *arena, History *history, ParamList list, const Range *range) {
  LIST_PUSH(
      arena, *history,
      (EarlierCall){params_copy(arena, list, &range->high), range_open_params(list, range), true});
}

static bool is_light(const Signature *signature, const Params *params) {
  SCRATCH(arena);
  Error refused;
  const Posed *posed = op_pose(arena, signature->op, params, signature->target, &refused);
  return posed && posed->problem.flops <= LIGHT_FLOPS && posed->problem.bytes <= LIGHT_BYTES;
}

static void reach_ahead(const Signature *signature, uint32_t open, Params *high) {
  const ParamList list = signature->op->params;
  for (int growth = 2; growth <= LEAST_REACH; growth *= 2) {
    Params further = *high;
    for (size_t i = 0; i < list.count; i++) {
      const int64_t size = high->values[i].integer;
      const bool may_grow = open >> i & 1 && (growth <= MOST_GROWTH || size < LEAST_REACH);
      if (may_grow && size <= INT64_MAX / 2 && param_admits(&list.items[i], value_int(2 * size)))
        further.values[i] = value_int(2 * size);
    }
    if (!is_light(signature, &further)) return;
    *high = further;
  }
}

bool growth_foresee(const History *history, const Signature *signature, Range *range) {
  const ParamList list = signature->op->params;
  const Params params = signature_with_pool(signature);
  *range = (Range){params, params};
  uint32_t open = 0;
  int count = 0;
  bool is_close = false;
  EACH (earlier, *history) {
    const uint32_t differing = range_open_params(list, &(Range){earlier->params, params});
    if (!differing || differing & ~earlier->batch_sizes) continue;
    open |= differing;
    count += earlier->ends_range ? MANY : 1;
    is_close |= params_distance(list, &earlier->params, &params).largest < CLOSE_RATIO;
    for (size_t i = 0; i < list.count; i++) {
      if (differing >> i & 1 && earlier->params.values[i].integer > range->high.values[i].integer)
        range->high.values[i] = earlier->params.values[i];
    }
  }
  if (count < (is_close ? FEW : MANY)) return false;

  for (size_t i = 0; i < list.count; i++) {
    if (!(open >> i & 1)) continue;
    const Param *param = &list.items[i];
    const Value power = value_int(size_rounded_up(range->high.values[i].integer));
    if (param_admits(param, power)) range->high.values[i] = power;
    range->low.values[i].integer =
        MIN_OF(params.values[i].integer, (int64_t)fmax(ceil(param->min), 1));
  }
  reach_ahead(signature, open, &range->high);
  return true;
}
