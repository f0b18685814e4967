#include "plan/param.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/schema.h"
#include "expr/layouts.h"

static const char *const TYPE_NAMES[] = {"int",   "float", "bool",   "enum",
                                         "dtype", "list",  "layout", NULL};

static const Key PARAM_KEYS[] = {
    {"type", IS_STRING | IS_REQUIRED},
    {"default", IS_EXPRESSION | IS_ARRAY | IS_REQUIRED},
    {"summary", IS_STRING},
    {"min", IS_NUMBER | IS_STRING},
    {"max", IS_NUMBER | IS_STRING},
    {"values", IS_ARRAY},
    {"feature", IS_BOOL},
    {"infer", IS_STRING},
    {0},
};

// A list is [1, 2, 3], or that as text, with or without the brackets.
static bool read_list(Arena *arena, const Json *json, Value *value, Error *error) {
  const Json *items = json;
  if (json_kind(json) != JSON_ARRAY) {
    const char *text = json_display(arena, json);
    if (text[0] != '[') text = str_format(arena, "[%s]", text);
    items = json_parse(arena, text, strlen(text), NULL, error);
  }
  if (!items || json_count(items) > MAX_LIST_LENGTH) {
    schema_error(error, json, "expected a list of up to %d integers", MAX_LIST_LENGTH);
    return HINT(error, "write it as 3,1,4 or [3, 1, 4]");
  }
  int64_t *list = NEW_ARRAY(arena, int64_t, json_count(items));
  *value = (Value){.kind = VALUE_LIST, .list = list};
  JSON_EACH (item, items) {
    if (!schema_int(item, &list[value->count++], error)) return false;
  }
  return true;
}

static bool read_dtype(Arena *arena, const Json *json, Value *value, Error *error) {
  Dtype dtype;
  if (!dtype_parse(json_text(json), &dtype)) {
    schema_error(error, json, "`%s` is not a dtype", json_display(arena, json));
    return error_suggest(error, json_display(arena, json), dtype_names(arena));
  }
  *value = value_string(dtype_name(dtype));
  return true;
}

static bool read_layout(Arena *arena, const Json *json, Value *value, Error *error) {
  *value = value_as_layout(value_string(json_display(arena, json)), NULL, arena);
  if (value->kind != VALUE_FAULT) return true;
  schema_error(error, json, "%s", value->refusal->message);
  return HINT(error, "%s", value->refusal->hint);
}

static bool read_typed(Arena *arena, ParamType type, const Json *json, Value *value, Error *error) {
  bool truth = false;
  switch (type) {
    case PARAM_INT: *value = value_int(0); return schema_int(json, &value->integer, error);
    case PARAM_FLOAT: *value = value_float(0); return schema_number(json, &value->real, error);
    case PARAM_DTYPE: return read_dtype(arena, json, value, error);
    case PARAM_LIST: return read_list(arena, json, value, error);
    case PARAM_LAYOUT: return read_layout(arena, json, value, error);
    case PARAM_ENUM:
      *value = value_string(json_text(json));
      return schema_expect(json, IS_STRING, error);
    default:
      if (!schema_bool(json, &truth, error)) return false;
      *value = value_bool(truth);
      return true;
  }
}

static bool is_within(const Param *param, Value value) {
  for (uint32_t i = 0; value.kind == VALUE_LIST && i < value.count; i++) {
    if (!is_within(param, value_int(value.list[i]))) return false;
  }
  return !(value_number(value) < param->min || value_number(value) > param->max);
}

bool param_admits(const Param *param, Value value) {
  bool listed = !param->values.count;
  EACH (allowed, param->values) listed |= value_equal(*allowed, value);
  return listed && is_within(param, value);
}

static bool read_value(Arena *arena, const Param *param, const Json *json, Value *value,
                       Error *error) {
  if (!read_typed(arena, param->type, json, value, error)) return false;
  if (param_admits(param, *value)) return true;

  const char *text = str_clip(arena, value_text(arena, *value), 60);
  schema_error(error, json, "`%s` cannot be %s", param->name, text);
  if (is_within(param, *value)) {
    Strings allowed = {0};
    EACH (other, param->values) LIST_PUSH(arena, allowed, value_text(arena, *other));
    return HINT(error, "choose from: %s", str_join(arena, allowed, ", "));
  }
  if (isinf(param->max)) return HINT(error, "it must be at least %.15g", param->min);
  if (isinf(param->min)) return HINT(error, "it must be at most %.15g", param->max);
  return HINT(error, "it must be from %.15g to %.15g", param->min, param->max);
}

static bool declare_values(Arena *arena, Param *param, Error *error) {
  JSON_EACH (item, json_get(param->json, "values")) {
    Value *value = LIST_ADD(arena, param->values);
    if (!read_typed(arena, param->type, item, value, error)) return false;
    if (value->kind != VALUE_STRING) continue;
    LIST_PUSH(arena, param->choices, value->string);
    if (str_is_identifier(value->string)) continue;
    schema_error(error, item, "`%s` cannot name a member of a C++ enum", value->string);
    return HINT(error, "use letters, digits and underscores");
  }
  if (param->type == PARAM_DTYPE && !param->values.count) param->choices = dtype_names(arena);
  if (param->type != PARAM_ENUM || param->values.count) return true;
  schema_error(error, param->json, "an enum has no `values`");
  return HINT(error, "list them, as \"values\": [\"silu\", \"gelu\"]");
}

static bool declare(Arena *arena, const Json *json, Param *param, Error *error) {
  *param = (Param){.name = json_key(json), .min = -INFINITY, .max = INFINITY, .json = json};
  int type = PARAM_INT;
  if (!schema_check(json, PARAM_KEYS, error)) return false;
  if (!schema_choice(json_get(json, "type"), TYPE_NAMES, &type, error)) return false;
  param->type = (ParamType)type;
  param->feature = json_get_bool(json, "feature");
  static const char *const INFERENCES[] = {"exact", "largest", NULL};
  int inference = 0;
  if (!schema_choice(json_get(json, "infer"), INFERENCES, &inference, error)) return false;
  param->infer_largest = inference;
  const Json *min = json_get(json, "min");
  const Json *max = json_get(json, "max");
  return (!min || schema_number(min, &param->min, error)) &&
         (!max || schema_number(max, &param->max, error)) && declare_values(arena, param, error) &&
         read_value(arena, param, json_get(json, "default"), &param->fallback, error);
}

bool params_declare(Arena *arena, const Json *declarations, ParamList *list, Error *error) {
  if (json_count(declarations) > MAX_PARAMS) {
    schema_error(error, declarations, "an op may have at most %d params", MAX_PARAMS);
    return HINT(error, "gather related ones in a list");
  }
  JSON_EACH (json, declarations) {
    if (!declare(arena, json, LIST_ADD(arena, *list), error)) return false;
  }
  return true;
}

int params_find(ParamList list, const char *name) {
  EACH (param, list) {
    if (str_equal(param->name, name)) return (int)(param - list.items);
  }
  return -1;
}

Params params_default(ParamList list) {
  Params params = {0};
  for (size_t i = 0; i < list.count; i++) params.values[i] = list.items[i].fallback;
  return params;
}

bool params_read(Arena *arena, ParamList list, const Json *given, Params *params, Error *error) {
  if (!schema_expect(given, IS_OBJECT | IS_NULL, error)) return false;
  JSON_EACH (json, given) {
    const int index = params_find(list, json_key(json));
    if (index >= 0) {
      if (!read_value(arena, &list.items[index], json, &params->values[index], error)) return false;
      continue;
    }
    Strings names = {0};
    EACH (param, list) LIST_PUSH(arena, names, param->name);
    schema_error(error, json, "the op has no param `%s`", json_key(json));
    return error_suggest(error, json_key(json), names);
  }
  return true;
}

Json *params_to_json(Arena *arena, ParamList list, const Params *params) {
  Json *json = json_object(arena);
  for (size_t i = 0; i < list.count; i++) {
    if (list.items[i].feature && value_equal(params->values[i], list.items[i].fallback)) continue;
    json_set(json, list.items[i].name, value_to_json(arena, params->values[i]));
  }
  return json;
}

Params params_copy(Arena *arena, ParamList list, const Params *params) {
  Params copy = *params;
  for (size_t i = 0; i < list.count; i++) {
    Error impossible;
    const Json *json = value_to_json(arena, params->values[i]);
    read_typed(arena, list.items[i].type, json, &copy.values[i], &impossible);
  }
  return copy;
}

bool params_equal(ParamList list, const Params *a, const Params *b) {
  for (size_t i = 0; i < list.count; i++) {
    if (!value_equal(a->values[i], b->values[i])) return false;
  }
  return true;
}

// NaN if it has none.
static double size_of(Value value) {
  if (value.kind != VALUE_LIST) return value.kind == VALUE_INT ? (double)value.integer : NAN;
  double sum = 0;
  for (uint32_t i = 0; i < value.count; i++) sum += (double)value.list[i];
  return sum;
}

Distance params_distance(ParamList list, const Params *a, const Params *b) {
  static const double TIE_BREAK = 1 + 1e-9, OTHER_KIND = 16;
  Distance distance = {1, 1};
  for (size_t i = 0; i < list.count; i++) {
    if (value_equal(a->values[i], b->values[i])) continue;
    const double one = size_of(a->values[i]);
    const double other = size_of(b->values[i]);
    double ratio = one > 0 && other > 0 ? fmax(one / other, other / one) : OTHER_KIND;
    if (list.items[i].type == PARAM_FLOAT || ratio == 1) ratio = TIE_BREAK;
    distance = (Distance){distance.product * ratio, fmax(distance.largest, ratio)};
  }
  return distance;
}
