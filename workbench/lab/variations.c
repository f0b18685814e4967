#include "lab/variations.h"

#include <math.h>

// Within a variation no two sizes are equal, so that a kernel cannot take one for another.
typedef enum { SCALE_ONE, SCALE_SMALL, SCALE_LARGE } Scale;

bool param_is_size(const Param *param) {
  return param->type == PARAM_INT && !param->feature;
}

Value param_size_near(const Param *param, int64_t size) {
  if (!param->values.count)
    return value_int((int64_t)fmin(fmax((double)size, ceil(param->min)), floor(param->max)));
  Value best = param->values.items[0];
  EACH (value, param->values) {
    const bool is_better = best.integer < size
                               ? value->integer > best.integer
                               : value->integer >= size && value->integer < best.integer;
    if (is_better) best = *value;
  }
  return best;
}

static int64_t nth_size(Scale scale, int nth) {
  static const int64_t SMALL[] = {7, 5, 3, 2, 9, 6, 11, 4};
  if (scale == SCALE_ONE) return 1;
  return scale == SCALE_SMALL ? SMALL[nth % (int)COUNT_OF(SMALL)] : LARGE_SIZE + 9 * nth;
}

// A power of two changes no rounding, so a bound that holds at the request's value holds here too.
// Signs stay, and so does a fraction below 1: ops often leave such limits unsaid.
static double other_float(const Param *param, double value, bool greater) {
  if (value == 0) return greater ? 0.5 : 0.25;
  if (!greater) return value / 4;
  if (param->min < 0 && isfinite(param->min)) return -value;
  return fabs(value) < 1 && fabs(4 * value) >= 1 ? value / 16 : 4 * value;
}

// For a param that is no size.
static Value other_value(const Param *param, Value value, Scale scale) {
  if (scale == SCALE_LARGE) return value;
  for (size_t i = 0; i < param->values.count; i++) {
    const size_t step = scale == SCALE_SMALL ? 1 : param->values.count - 1;
    if (value_equal(param->values.items[i], value))
      return param->values.items[(i + step) % param->values.count];
  }
  switch (param->type) {
    case PARAM_FLOAT: return value_float(other_float(param, value.real, scale == SCALE_ONE));
    case PARAM_BOOL: return scale == SCALE_SMALL ? value_bool(!value_is_true(value)) : value;
    case PARAM_INT: return param_size_near(param, scale == SCALE_SMALL ? 3 : 2);
    default: return value;
  }
}

Value param_other_value(const Param *param, Value value) {
  return other_value(param, value, SCALE_SMALL);
}

static Params vary(const Request *request, Scale scale) {
  Params params = request->params;
  for (int i = 0, nth = 0; i < (int)request->plan->op->params.count; i++) {
    const Param *param = &request->plan->op->params.items[i];
    if (!plan_is_dynamic(request->plan, i)) continue;
    const Value value = param_is_size(param) ? param_size_near(param, nth_size(scale, nth++))
                                             : other_value(param, params.values[i], scale);
    if (param_admits(param, value)) params.values[i] = value;
  }
  return params;
}

Variations variations_of(Arena *arena, const Request *request) {
  const ParamList list = request->plan->op->params;
  const Params ones = vary(request, SCALE_ONE);
  const Params small = vary(request, SCALE_SMALL);
  const Params large = vary(request, SCALE_LARGE);
  Variations variations = {0};
  LIST_PUSH(arena, variations, (Variation){small, false});
  LIST_PUSH(arena, variations, (Variation){ones, true});
  LIST_PUSH(arena, variations, (Variation){large, true});
  // Lopsided: each size is large in turn, beside small others.
  for (size_t i = 0; i < list.count; i++) {
    if (!param_is_size(&list.items[i]) || !plan_is_dynamic(request->plan, (int)i)) continue;
    Params lopsided = large;
    for (size_t other = 0; other < list.count; other++) {
      if (other != i && param_is_size(&list.items[other]))
        lopsided.values[other] = small.values[other];
    }
    LIST_PUSH(arena, variations, (Variation){lopsided, true});
  }
  return variations;
}
