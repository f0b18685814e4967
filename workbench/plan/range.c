#include "plan/range.h"

#include <math.h>
#include <string.h>

#include "base/schema.h"

// As one-member objects, which `params_read` takes.
static bool split_ends(Arena *arena, const Json *json, Json *low, Json *high) {
  const char *text = json_text(json);
  const char *dots = text ? strstr(text, "..") : NULL;
  if (dots) {
    json_set_string(low, json_key(json), arena_copy(arena, text, (size_t)(dots - text)));
    json_set_string(high, json_key(json), dots + strlen(".."));
    return true;
  }
  json_set(low, json_key(json), json_at(json, 0));
  json_set(high, json_key(json), json_at(json, 1));
  return json_kind(json) == JSON_ARRAY && json_count(json) == 2;
}

static bool read_one(Arena *arena, ParamList list, const Json *json, Range *range, Error *error) {
  Json *low = json_object(arena);
  Json *high = json_object(arena);
  const int index = params_find(list, json_key(json));
  if (index >= 0 && list.items[index].type != PARAM_INT) {
    schema_error(error, json, "`%s` is no integer, so it cannot have a range", json_key(json));
    return HINT(error, "give it one value among the params");
  }
  if (!split_ends(arena, json, low, high)) {
    schema_error(error, json, "%s is no range", json_print(arena, json));
    return HINT(error, "give its least and its greatest value, as in 1..4096 or [1, 4096]");
  }
  if (!params_read(arena, list, low, &range->low, error) ||
      !params_read(arena, list, high, &range->high, error))
    return false;
  if (range->low.values[index].integer <= range->high.values[index].integer) return true;
  schema_error(error, json, "the range of `%s` is empty", json_key(json));
  return HINT(error, "give the least value first");
}

bool range_read(Arena *arena, ParamList list, const Json *given, Range *range, Error *error) {
  JSON_EACH (json, given) {
    if (!read_one(arena, list, json, range, error)) return false;
  }
  return true;
}

uint32_t range_open_params(ParamList list, const Range *range) {
  uint32_t open = 0;
  for (size_t i = 0; i < list.count; i++) {
    if (!value_equal(range->low.values[i], range->high.values[i])) open |= 1U << i;
  }
  return open;
}

bool range_holds(ParamList list, const Range *range, const Params *params) {
  bool holds = true;
  for (size_t i = 0; holds && i < list.count; i++) {
    const Value value = params->values[i];
    holds = list.items[i].type == PARAM_INT ? range->low.values[i].integer <= value.integer &&
                                                  value.integer <= range->high.values[i].integer
                                            : value_equal(range->low.values[i], value);
  }
  return holds;
}

int64_t size_rounded_up(int64_t size) {
  int64_t power = 1;
  while (power < size && power <= INT64_MAX / 2) power *= 2;
  return MAX_OF(power, size);
}

typedef LIST(int64_t) Sizes;

// Each rung is 2^`doublings` times the one before. From each, `parts` even steps lead to twice its
// size, and each step has so many `odd_sizes` within it.
typedef struct {
  int doublings, parts, odd_sizes;
} Spacing;

static void add_between(Arena *arena, const Param *param, int64_t size, int64_t high,
                        Sizes *sizes) {
  if (size > sizes->items[sizes->count - 1] && size <= high && param_admits(param, value_int(size)))
    LIST_PUSH(arena, *sizes, size);
}

// Round sizes flatter a tile, which they fill. So others lie between them, at places that the
// golden ratio spreads without a pattern. They are odd, which some tilings refuse.
static Sizes sample_sizes(Arena *arena, const Param *param, int64_t low, int64_t high,
                          Spacing spacing) {
  static const double GOLDEN = 0.6180339887;
  Sizes sizes = {0};
  LIST_PUSH(arena, sizes, low);
  for (int64_t rung = 1; rung < high && rung <= INT64_MAX >> spacing.doublings;
       rung <<= spacing.doublings) {
    const int64_t step = rung / spacing.parts;
    for (int part = 0; part < spacing.parts; part++) {
      const int64_t start = rung + step * part;
      add_between(arena, param, start, high, &sizes);
      for (int odd = 0; odd < spacing.odd_sizes; odd++) {
        const double share = (odd + fmod(GOLDEN * (double)sizes.count, 1)) / spacing.odd_sizes;
        add_between(arena, param, (start + (int64_t)(share * (double)step)) | 1, high, &sizes);
      }
    }
  }
  add_between(arena, param, high, high, &sizes);
  return sizes;
}

// None if there would be too many.
static Points sample_grid(Arena *arena, ParamList list, const Range *range, Spacing spacing,
                          size_t most) {
  const uint32_t open = range_open_params(list, range);
  Points points = {0};
  LIST_PUSH(arena, points, range->low);
  for (size_t i = 0; i < list.count; i++) {
    if (!(open >> i & 1)) continue;
    const Sizes sizes = sample_sizes(arena, &list.items[i], range->low.values[i].integer,
                                     range->high.values[i].integer, spacing);
    if (points.count * sizes.count > most) return (Points){0};
    const Points earlier = points;
    points = (Points){0};
    EACH (size, sizes) {
      EACH (point, earlier) {
        LIST_PUSH(arena, points, *point);
        points.items[points.count - 1].values[i] = value_int(*size);
      }
    }
  }
  return points;
}

Points range_sample(Arena *arena, ParamList list, const Range *range, size_t most) {
  static const Spacing SPACINGS[] = {{1, 4, 2}, {1, 1, 1}, {1, 1, 0},
                                     {2, 1, 0}, {4, 1, 0}, {62, 1, 0}};
  Points points = {0};
  for (size_t i = 0; !points.count && i < COUNT_OF(SPACINGS); i++)
    points = sample_grid(arena, list, range, SPACINGS[i], most);
  if (points.count) return points;
  LIST_PUSH(arena, points, range->low);
  LIST_PUSH(arena, points, range->high);
  return points;
}
