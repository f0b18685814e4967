// The order in which an op and a plan are linked.
#include "plan/link.h"

bool link_declares_dynamic(const Frame *frame, const Param *param) {
  const Strings dynamic = json_texts(frame->linker->arena, json_get(frame->json, "dynamic"));
  return strings_contain(dynamic, param->name);
}

static void declare_lets(Frame *frame, const Json *lets, bool of_plan) {
  JSON_EACH (json, lets) {
    const bool inherited = of_plan && link_is_inherited(frame, json);
    link_declare(frame, json, (Name){.cell = NO_CELL, .inherited = inherited});
  }
}

void link_op(Frame *frame, const CellId *params, RuleOwner owner) {
  const Op *op = frame->op;
  for (size_t i = 0; i < op->params.count; i++) {
    link_declare(frame, op->params.items[i].json, (Name){.cell = params[i]});
  }
  declare_lets(frame, json_get(op->json, "let"), false);
  link_all_names(frame);
  link_requirements(frame, json_get(op->json, "require"), owner);
  link_tensors(frame, owner);
  for (size_t i = 0; i < frame->names.count; i++) {
    frame->names.items[i].may_be_hidden = i >= op->params.count || op->params.items[i].feature;
  }
}

static void check_param_list(Frame *frame, const char *key) {
  const ParamList params = frame->op->params;
  const bool dynamic = str_equal(key, "dynamic");
  Strings allowed = {0};
  EACH (param, params) {
    const bool is_type =
        param->type == PARAM_ENUM || param->type == PARAM_DTYPE || param->type == PARAM_LAYOUT;
    if (!dynamic || !is_type) LIST_PUSH(frame->linker->arena, allowed, param->name);
  }
  JSON_EACH (item, json_get(frame->json, key)) {
    const char *name = json_display(frame->linker->arena, item);
    const bool is_foreign = link_is_inherited(frame, item) && params_find(params, name) < 0;
    if (!strings_contain(allowed, name) && !is_foreign)
      link_unknown(frame, item, dynamic ? "numeric param" : "param", name, allowed);
  }
}

static void link_features(Frame *frame, const CellId *params) {
  Arena *arena = frame->linker->arena;
  const Json *supports = json_get(frame->json, "supports");
  for (size_t i = 0; i < frame->op->params.count; i++) {
    const Param *param = &frame->op->params.items[i];
    if (!param->feature || strings_contain(json_texts(arena, supports), param->name)) continue;
    link_limit(
        frame, supports ? supports : frame->json, RULE_OF_PLAN, frame->active,
        str_format(arena, "%s == its_default", param->name),
        str_format(arena, "the plan does not list the feature `%s` in `supports`", param->name),
        LOCALS({param->name, params[i]},
               {"its_default", link_constant(frame, param->json, param->fallback)}));
  }
}

// Each term can use those before it. They may share names with the plan's own, as `bytes` often
// does.
static void link_model(Frame *frame) {
  Linker *linker = frame->linker;
  JSON_EACH (json, json_get(frame->json, "model")) {
    if (!link_identifier(frame, json)) return;
    const CellId cell = link_expression(frame, json, WANT_ANY);
    LIST_PUSH(linker->arena, frame->names,
              (Name){.name = json_key(json), .cell = cell, .is_model_term = true});
    LIST_PUSH(linker->arena, linker->plan->model, (NamedCell){json_key(json), cell});
  }
}

static void hash_without_prose(Linker *linker, Json *json) {
  static const char *const PROSE[] = {"summary", "cases", "techniques", "parent"};
  for (size_t i = 0; i < COUNT_OF(PROSE); i++) json_remove(json, PROSE[i]);
  hash_add_text(&linker->hash, json_print(linker->arena, json));
}

// Inherited lets are left to `keep_used_lets`, so a base can gain one without changing the digest.
static void hash_definition(Frame *frame) {
  Json *essence = json_clone(frame->linker->arena, frame->json);
  JSON_EACH (let, json_get(frame->json, "let")) {
    if (link_is_inherited(frame, let)) json_remove(json_get(essence, "let"), json_key(let));
  }
  hash_without_prose(frame->linker, essence);
}

static void keep_used_lets(Frame *frame, size_t first_let) {
  Linker *linker = frame->linker;
  for (size_t i = first_let; i < frame->names.count; i++) {
    const Name *let = &frame->names.items[i];
    if (let->is_model_term || !let->used) continue;
    if (frame->depth == 0)
      LIST_PUSH(linker->arena, linker->plan->lets, (NamedCell){let->name, let->cell});
    if (!let->inherited) continue;
    hash_add_text(&linker->hash, let->name);
    hash_without_prose(linker, json_clone(linker->arena, let->definition));
  }
}

uint32_t link_body(Frame *frame, const CellId *params, NamedCells pinned, uint32_t after) {
  Linker *linker = frame->linker;
  frame->sees_target = linker->purpose == PURPOSE_ANSWER;
  hash_definition(frame);
  check_param_list(frame, "dynamic");
  check_param_list(frame, "supports");
  if (linker->purpose == PURPOSE_ANSWER) link_features(frame, params);
  link_architectures(frame, json_get(frame->json, "arch"));

  link_declare_fields(frame, pinned);
  const size_t first_let = frame->names.count;
  declare_lets(frame, json_get(frame->json, "let"), true);
  link_declare_constants(frame);
  link_bases(frame);
  link_all_names(frame);
  link_requirements(frame, json_get(frame->json, "require"), RULE_OF_PLAN);
  if (frame->depth == 0) link_any_alignment(frame);
  link_scratch(frame);
  link_declare_prepared(frame);
  link_maps(frame);
  after = link_stages(frame, json_get(frame->json, "stages"), frame->active, after);
  link_unit(frame);
  link_prepare(frame);
  if (frame->depth == 0) link_model(frame);
  keep_used_lets(frame, first_let);
  if (linker->failed) link_explain_inherited_failure(frame);
  return after;
}

static void link_inputs(Frame *frame) {
  Plan *plan = frame->linker->plan;
  const Value first_cells[] = {
      [CELL_NULL] = {0},          [CELL_TRUE] = value_bool(true), [CELL_FALSE] = value_bool(false),
      [CELL_ZERO] = value_int(0), [CELL_ONE] = value_int(1),
  };
  for (size_t i = 0; i < COUNT_OF(first_cells); i++) link_constant(frame, NULL, first_cells[i]);

  for (size_t i = 0; i < frame->op->params.count; i++) {
    const Param *param = &frame->op->params.items[i];
    const bool dynamic = link_declares_dynamic(frame, param);
    const Cell input = {.depends = dynamic ? DEPENDS_ON_DYNAMIC : 0, .choices = param->choices};
    plan->params[i] = link_cell(frame, param->json, input);
    if (dynamic) {
      LIST_PUSH(frame->linker->arena, plan->blueprint.dynamic,
                (NamedCell){param->name, plan->params[i]});
    }
  }
}

static void link_costs(Frame *frame) {
  Plan *plan = frame->linker->plan;
  const Json *op = frame->op->json;
  const Json *compute = json_get(op, "compute");
  plan->flops = link_member(frame, op, "flops", WANT_NUMBER, CELL_ZERO);
  plan->bytes = link_member(frame, op, "bytes", WANT_NUMBER, NO_CELL);
  plan->link_bytes = link_member(frame, op, "link_bytes", WANT_NUMBER, CELL_ZERO);
  plan->network_bytes = link_member(frame, op, "network_bytes", WANT_NUMBER, CELL_ZERO);
  plan->compute =
      compute ? link_dtype(frame, compute) : link_constant(frame, op, value_string("f32"));
  plan->exact_on_integers = link_member(frame, op, "exact_on_integers", WANT_BOOL, CELL_FALSE);
  plan->peak = link_cell(frame, op, (Cell){0});
}

Plan *link_plan(Arena *arena, const Workspace *workspace, const Op *op, PlanDefinition definition,
                Purpose purpose, Error *error) {
  const Json *json = definition.json;
  Plan *plan = NEW(arena, Plan);
  *plan = (Plan){.name = op->name, .path = op->path, .json = json, .op = op};
  Linker linker = {arena, workspace, plan, purpose, .hash = hash_open(), .error = error};
  Frame frame = {.linker = &linker,
                 .op = op,
                 .json = json,
                 .bases = definition.bases,
                 .prefix = "",
                 .active = CELL_TRUE};
  link_inputs(&frame);
  link_op(&frame, plan->params, RULE_OF_OP);
  link_costs(&frame);
  link_ranks(&frame);
  if (json) link_body(&frame, plan->params, (NamedCells){0}, 0);
  link_find_fittable(&frame, definition);
  plan->digest = hash_finish(&linker.hash);
  return linker.failed ? NULL : plan;
}
