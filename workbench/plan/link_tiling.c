// The fields of a tiling.
#include "plan/link.h"
#include "plan/request.h"

static const Key FIELD_KEYS[] = {
    {"type", IS_STRING},    {"default", IS_EXPRESSION | IS_NULL},
    {"values", IS_ARRAY},   {"polish", IS_BOOL},
    {"summary", IS_STRING}, {0},
};

// As stated, or else as the values show; integers if they show nothing.
static Want field_type(Frame *frame, const Json *json) {
  static const char *const NAMES[] = {"int", "bool", "string", NULL};
  static const Want WANTS[] = {WANT_INT, WANT_BOOL, WANT_STRING};
  int type = json_kind(json_get(json, "default")) == JSON_BOOL;
  JSON_EACH (value, json_get(json, "values")) {
    if (json_kind(value) == JSON_BOOL) type = 1;
    if (json_text(value) && str_is_identifier(json_text(value))) type = 2;
  }
  return WANTS[link_choice(frame, json_get(json, "type"), NAMES, type)];
}

static void declare_field(Frame *frame, const Json *json) {
  Linker *linker = frame->linker;
  Plan *plan = linker->plan;
  if (!link_room(frame, json, plan->fields.count, MAX_FIELDS, "tiling fields")) return;
  Field field = {
      .name = str_format(linker->arena, "%s%s", frame->prefix, json_key(json)),
      .want = field_type(frame, json),
      .polish = json_get_bool(json, "polish"),
  };
  JSON_EACH (item, json_get(json, "values")) {
    Value value;
    if (linker->failed || !link_ok(frame, field_read(&field, item, &value, linker->error))) return;
    bool repeated = false;
    EACH (earlier, field.values) repeated |= value_equal(*earlier, value);
    if (!link_room(frame, item, field.values.count, 1024, "values in a field")) return;
    if (!repeated) LIST_PUSH(linker->arena, field.values, value);
  }
  if (!field.values.count && !json_get(json, "default")) {
    link_fail(frame, json, "add \"default\", and \"values\" to search", "the field has no value");
  }
  link_declare(frame, json,
               (Name){.cell = NO_CELL, .is_field = true, .field = (int)plan->fields.count});
  LIST_PUSH(linker->arena, plan->fields, field);
}

void link_declare_fields(Frame *frame, NamedCells pinned) {
  JSON_EACH (json, json_get(frame->json, "tiling")) {
    if (!link_shape(frame, json, FIELD_KEYS)) return;
    const CellId cell = cells_find(pinned, json_key(json));
    if (cell == NO_CELL) {
      declare_field(frame, json);
      continue;
    }
    Cell *parents = &frame->linker->plan->blueprint.sheet.items[cell];
    Strings choices = {0};
    JSON_EACH (value, json_get(json, "values")) {
      if (json_text(value)) LIST_PUSH(frame->linker->arena, choices, json_text(value));
    }
    if (choices.count) parents->choices = choices;
    link_declare(frame, json, (Name){.cell = cell});
  }
}

CellId link_field(Frame *frame, const Name *name) {
  Linker *linker = frame->linker;
  Field *field = &linker->plan->fields.items[name->field];
  Cell cell = {.want = field->want, .nullable = true, .depends = UINT64_C(1) << name->field};
  EACH (value, field->values) {
    if (value->kind == VALUE_STRING) LIST_PUSH(linker->arena, cell.choices, value->string);
  }

  // A string that is one of the field's values means itself, and is not an expression.
  const Json *fallback = json_get(name->definition, "default");
  if (!fallback) {
    cell.formula = expr_constant(linker->arena, field->values.items[0], name->definition);
  } else if (json_text(fallback) && strings_contain(cell.choices, json_text(fallback))) {
    cell.formula = expr_constant(linker->arena, value_from_json(fallback), fallback);
  } else {
    cell.formula = link_parse(frame, fallback);
  }
  field->cell = link_cell(frame, name->definition, cell);

  // A default may look at dynamic params. Once chosen, it is as fixed as any other tiling.
  linker->plan->blueprint.sheet.items[field->cell].depends &= ~DEPENDS_ON_DYNAMIC;
  return field->cell;
}
