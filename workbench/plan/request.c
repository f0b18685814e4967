#include "plan/request.h"

#include <math.h>

#include "base/schema.h"
#include "plan/fitted.h"

const char *const CHOSEN_BY_NAMES[] = {"",      "given",   "stored", "shipped", "nearest",
                                       "model", "default", "chain",  NULL};

bool field_read(const Field *field, const Json *json, Value *value, Error *error) {
  *value = (Value){0};
  if (json_kind(json) == JSON_NULL || str_equal(json_text(json), "null")) return true;
  if (field->want == WANT_INT) {
    *value = value_int(0);
    return schema_int(json, &value->integer, error);
  }
  if (field->want == WANT_BOOL) {
    bool truth = false;
    const bool ok = schema_bool(json, &truth, error);
    *value = value_bool(truth);
    return ok;
  }
  *value = value_string(json_text(json));
  if (value->string && str_is_identifier(value->string)) return true;
  schema_error(error, json, "`%s` takes a word", field->name);
  return HINT(error, "it names a member of a C++ enum: use letters, digits and underscores");
}

static bool read_member(Arena *arena, const Plan *plan, const Json *json, Tiling *tiling,
                        Error *error) {
  Strings names = {0};
  EACH (field, plan->fields) LIST_PUSH(arena, names, field->name);
  const int index = strings_find(names, json_key(json));
  if (index < 0) {
    schema_error(error, json, "`%s` has no tiling field `%s`", plan->name, json_key(json));
    return error_suggest(error, json_key(json), names);
  }
  const Field *field = &plan->fields.items[index];
  Value *value = &tiling->values[index];
  if (!field_read(field, json, value, error)) return false;
  tiling->given |= UINT64_C(1) << index;

  const Strings choices = plan->blueprint.sheet.items[field->cell].choices;
  if (value->kind != VALUE_STRING || strings_contain(choices, value->string)) return true;
  schema_error(error, json, "`%s` cannot be `%s`", field->name, value->string);
  return error_suggest(error, value->string, choices);
}

bool tiling_read(Arena *arena, const Plan *plan, const Json *given, Tiling *tiling, Error *error) {
  if (!schema_expect(given, IS_OBJECT | IS_NULL, error)) return false;
  JSON_EACH (json, given) {
    if (!read_member(arena, plan, json, tiling, error)) return false;
  }
  return true;
}

Json *tiling_to_json(Arena *arena, const Plan *plan, const Tiling *tiling) {
  Json *json = json_object(arena);
  for (size_t i = 0; i < plan->fields.count; i++) {
    if (!(tiling->given >> i & 1)) continue;
    json_set(json, plan->fields.items[i].name, value_to_json(arena, tiling->values[i]));
  }
  return json;
}

Tiling tiling_of(const Plan *plan, const Value *values) {
  Tiling tiling = {.given = (UINT64_C(1) << plan->fields.count) - 1};
  for (size_t i = 0; i < plan->fields.count; i++)
    tiling.values[i] = values[plan->fields.items[i].cell];
  return tiling;
}

bool tiling_equal(const Plan *plan, const Tiling *a, const Tiling *b) {
  for (size_t i = 0; i < plan->fields.count; i++) {
    if (!value_equal(a->values[i], b->values[i])) return false;
  }
  return true;
}

static Value peak_for(const Target *target, Value compute) {
  Dtype dtype;
  const bool known = compute.kind == VALUE_STRING && dtype_find(compute.string, &dtype) &&
                     !isnan(target->peak_tflops[dtype]);
  return known ? value_float(target->peak_tflops[dtype]) : (Value){0};
}

Value *request_evaluate(Arena *arena, const Request *request) {
  const Plan *plan = request->plan;
  const Sheet *sheet = &plan->blueprint.sheet;
  Value *values = NEW_ARRAY(arena, Value, sheet->count);
  bool *given = NEW_ARRAY(arena, bool, sheet->count);
  for (size_t i = 0; i < plan->op->params.count; i++)
    values[plan->params[i]] = request->params.values[i];
  EACH (fact, plan->facts) values[fact->cell] = target_fact(request->target, fact->name);
  for (size_t i = 0; i < plan->fields.count; i++) {
    values[plan->fields.items[i].cell] = request->tiling.values[i];
    given[plan->fields.items[i].cell] = request->tiling.given >> i & 1;
  }
  EACH (constant, plan->constants) {
    values[constant->cell] = value_float(fitted_value(request->target, constant));
    given[constant->cell] = true;
  }
  for (CellId cell = 0; cell < (CellId)sheet->count; cell++) {
    if (cell == plan->peak) values[cell] = peak_for(request->target, values[plan->compute]);
    if (sheet->items[cell].formula && !given[cell])
      values[cell] = sheet_evaluate(sheet, cell, values, arena);
  }
  return values;
}

bool request_admitted(const Request *request) {
  SCRATCH(arena);
  const Value *values = request_evaluate(arena, request);
  bool admitted = true;
  EACH (rule, request->plan->blueprint.rules) admitted &= rule_state(rule, values) == RULE_HOLDS;
  return admitted;
}
