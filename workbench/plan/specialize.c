// From request to program, or to the list of rules that it breaks.
#include "base/schema.h"
#include "plan/request.h"
#include "program/interface.h"

const char *violation_text(Arena *arena, const Json *violation) {
  Text values = text_open(arena);
  JSON_EACH (value, json_get(violation, "values")) {
    text_append(&values, values.length ? ", " : " with ");
    text_printf(&values, "%s = %s", json_key(value),
                str_clip(arena, json_display(arena, value), 60));
  }
  return str_format(arena, "`%s` does not hold%s: %s", json_get_text(violation, "rule"),
                    values.data, json_get_text(violation, "why"));
}

// clang-format off
const Member VIOLATION_SHAPE[] = {
    FIELD(rule, MEMBER_TEXT, 0, "The expression that does not hold"),
    FIELD(values, MEMBER_OBJECT, 0, "The value of each name in it"),
    FIELD(why, MEMBER_TEXT, MEMBER_NULLABLE, "What the rule is for"),
    FIELD(place, MEMBER_TEXT, MEMBER_NULLABLE, "Where it is written"),
    {0},
};
// clang-format on

static Json *describe_violation(Arena *arena, const Sheet *sheet, const Rule *rule,
                                const Value *values) {
  Json *violation = json_object(arena);
  json_set_string(violation, "rule", sheet->items[rule->that].formula->source->text);
  json_set(violation, "values", sheet_explain(arena, sheet, rule->that, values));
  json_set_string(violation, "why", rule->why);
  json_set_string(violation, "place", json_place(rule->at));
  return violation;
}

static bool check_rules(Arena *arena, const Plan *plan, const Value *values, Json *violations,
                        Error *error) {
  const Value *first_fault = NULL;
  EACH (rule, plan->blueprint.rules) {
    const RuleState state = rule_state(rule, values);
    if (state == RULE_FAULTS && !first_fault) {
      first_fault = &values[values[rule->when].kind == VALUE_FAULT ? rule->when : rule->that];
    }
    if (state != RULE_BROKEN) continue;
    const Json *violation = describe_violation(arena, &plan->blueprint.sheet, rule, values);
    if (rule->owner == RULE_OF_OP) {
      schema_error(error, rule->at, "%s", violation_text(arena, violation));
      return HINT(error, "choose params that the op `%s` allows", plan->op->name);
    }
    json_push(violations, violation);
  }
  // A fault beside a broken rule is that rule's consequence.
  return !first_fault || json_count(violations) || expr_report(*first_fault, error);
}

static bool read_constants(Arena *arena, const Program *program, NamedCells cells, bool with_nulls,
                           Constants *constants, Error *error) {
  EACH (named, cells) {
    const Value value = program->values[named->cell];
    if (value.kind == VALUE_FAULT) return expr_report(value, error);
    if (value.kind == VALUE_NULL && !with_nulls) continue;
    const Strings choices = program->blueprint->sheet.items[named->cell].choices;
    LIST_PUSH(arena, *constants, (Constant){named->name, value, choices});
  }
  return true;
}

// The kernels of the next unit that this program may launch, and the symbols that it may fill.
static void find_used(Arena *arena, Program *program, Unit *unit) {
  for (size_t i = 0; i < program->blueprint->stages.count; i++) {
    const StageForm *stage = &program->blueprint->stages.items[i];
    if (stage->unit != (int)program->units.count || !program_may_run(program, stage)) continue;
    strings_add(arena, &unit->kernels, stage->kernel);
    program->kernel_of_stage[i] = strings_find(unit->kernels, stage->kernel);
    EACH (fill, stage->fills) strings_add(arena, &unit->symbols, fill->name);
    // Such a unit has one stage.
    if (language_is_python(unit->language))
      unit->interface = stage_interface(arena, program, stage);
  }
}

static bool build_units(Arena *arena, const Request *request, Program *program, Error *error) {
  EACH (form, request->plan->units) {
    Unit unit = {.language = form->language,
                 .arch = request->target->arch,
                 .sources = form->sources,
                 .libraries = form->libraries};
    find_used(arena, program, &unit);
    const bool ok =
        !unit.kernels.count ||
        (read_constants(arena, program, form->constants, unit.interface, &unit.constants, error) &&
         read_constants(arena, program, form->defines, false, &unit.defines, error) &&
         read_constants(arena, program, form->options, false, &unit.options, error));
    if (!ok) return false;
    LIST_PUSH(arena, program->units, unit);
  }
  return true;
}

bool specialize(Arena *arena, const Request *request, Specialization *result, Error *error) {
  const Plan *plan = request->plan;
  const Value *values = request_evaluate(arena, request);
  *result = (Specialization){*request, values, json_array(arena), NULL, NULL};
  result->request.tiling = tiling_of(plan, values);
  if (!check_rules(arena, plan, values, result->violations, error)) return false;
  if (json_count(result->violations)) return true;
  EACH (field, plan->fields) {
    if (values[field->cell].kind == VALUE_FAULT) return expr_report(values[field->cell], error);
  }

  Program *program = NEW(arena, Program);
  Launch *launch = NEW(arena, Launch);
  *program = (Program){.blueprint = &plan->blueprint, .values = values};
  if (!build_units(arena, request, program, error) || !program_bind(program, NULL, launch, error)) {
    return false;
  }
  result->program = program;
  result->launch = launch;
  return true;
}
