#include "lab/settings.h"

#include "lab/variations.h"

static Request with_other_params(const Request *request) {
  const ParamList params = request->plan->op->params;
  Request moved = *request;
  for (size_t i = 0; i < params.count; i++) {
    const bool is_static_float =
        params.items[i].type == PARAM_FLOAT && !plan_is_dynamic(request->plan, (int)i);
    if (!params.items[i].feature && !is_static_float) continue;
    Request next = moved;
    next.params.values[i] = param_other_value(&params.items[i], moved.params.values[i]);
    if (param_admits(&params.items[i], next.params.values[i]) && request_admitted(&next))
      moved = next;
  }
  return moved;
}

static void move_field(Request *request, size_t index, bool to_last) {
  const Field *field = &request->plan->fields.items[index];
  for (size_t step = 0; step < field->values.count; step++) {
    Request next = *request;
    next.tiling.values[index] =
        field->values.items[to_last ? field->values.count - 1 - step : step];
    if (!request_admitted(&next)) continue;
    *request = next;
    return;
  }
}

// A second pass moves the fields that a later one held back.
static Request with_outermost_tiling(const Request *request, bool to_last) {
  Request moved = *request;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < request->plan->fields.count; i++) move_field(&moved, i, to_last);
  }
  return moved;
}

static bool is_same(const Request *a, const Request *b) {
  return params_equal(a->plan->op->params, &a->params, &b->params) &&
         tiling_equal(a->plan, &a->tiling, &b->tiling);
}

Settings settings_of(Arena *arena, const Request *request) {
  const Request wanted[] = {with_other_params(request), with_outermost_tiling(request, false),
                            with_outermost_tiling(request, true)};
  Settings settings = {0};
  for (size_t i = 0; i < COUNT_OF(wanted); i++) {
    bool is_new = !is_same(&wanted[i], request);
    EACH (earlier, settings) is_new &= !is_same(&wanted[i], earlier);
    if (is_new) LIST_PUSH(arena, settings, wanted[i]);
  }
  return settings;
}
