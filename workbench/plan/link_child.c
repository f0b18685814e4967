// A stage that is another plan. It is linked into the same sheet, with its params and tensors bound
// to the parent's, so nothing after linking knows that plans can nest.
#include "plan/link.h"

enum { MAX_DEPTH = 4 };

static const Key CHILD_KEYS[] = {
    {"id", IS_STRING | IS_REQUIRED}, {"plan", IS_STRING | IS_REQUIRED},
    {"params", IS_OBJECT},           {"bind", IS_OBJECT},
    {"tiling", IS_OBJECT},           {"when", IS_EXPRESSION},
    {"summary", IS_STRING},          {0},
};

static void expect_known(Frame *parent, const Json *given, const Json *known, const char *what) {
  Strings names = {0};
  JSON_EACH (member, known) LIST_PUSH(parent->linker->arena, names, json_key(member));
  JSON_EACH (member, given) {
    if (!json_get(known, json_key(member)))
      link_unknown(parent, member, what, json_key(member), names);
  }
}

// One of `choices` stands for itself, unless the parent has such a name.
static const Expr *parse_or_choice(Frame *parent, const Json *json, Strings choices) {
  bool literal = json_text(json) && strings_contain(choices, json_text(json));
  EACH (name, parent->names) literal &= !str_equal(name->name, json_text(json));
  if (literal) return expr_constant(parent->linker->arena, value_from_json(json), json);
  return link_parse(parent, json);
}

static void expect_static(Frame *parent, const Json *json, CellId cell) {
  if (!link_is_dynamic(parent, cell)) return;
  link_fail(parent, json, "take the params that it uses out of this plan's `dynamic`",
            "`%s` is compiled into the other plan, so it cannot depend on a dynamic param",
            json_key(json));
}

static void limit_param(Frame *child, const Json *at, const Param *param, CellId cell) {
  Arena *arena = child->linker->arena;
  Text that = text_open(arena);
  EACH (value, param->values) {
    text_separate(&that, " || ");
    text_printf(&that, param->type == PARAM_LAYOUT ? "%s == layout(%s)" : "%s == %s", param->name,
                json_print(arena, value_to_json(arena, *value)));
  }
  if (!that.length && param->type != PARAM_LIST) {
    if (json_get(param->json, "min")) text_printf(&that, "%s >= %.17g", param->name, param->min);
    if (json_get(param->json, "max")) {
      text_separate(&that, " && ");
      text_printf(&that, "%s <= %.17g", param->name, param->max);
    }
  }
  if (!that.length) return;
  link_limit(child, at, RULE_OF_PLAN, child->active, that.data, "its op allows no other value",
             LOCALS({param->name, cell}));
}

static CellId bind_param(Frame *parent, Frame *child, const Json *stage, const Param *param) {
  static const Want WANTS[] = {
      [PARAM_INT] = WANT_INT,       [PARAM_FLOAT] = WANT_FLOAT, [PARAM_BOOL] = WANT_BOOL,
      [PARAM_ENUM] = WANT_STRING,   [PARAM_DTYPE] = WANT_DTYPE, [PARAM_LIST] = WANT_ANY,
      [PARAM_LAYOUT] = WANT_LAYOUT,
  };
  const Json *given = json_get(json_get(stage, "params"), param->name);
  const bool dynamic = link_declares_dynamic(child, param);
  const Cell form = {
      .formula = given ? parse_or_choice(parent, given, param->choices)
                       : expr_constant(parent->linker->arena, param->fallback, stage),
      .want = WANTS[param->type],
      .depends = dynamic ? DEPENDS_ON_DYNAMIC : 0,
      .choices = param->choices,
  };
  const CellId cell = link_cell(parent, stage, form);
  if (given && !dynamic) expect_static(parent, given, cell);
  if (given) limit_param(child, given, param, cell);
  return cell;
}

static NamedCells pin_fields(Frame *parent, const Frame *child, const Json *stage) {
  Arena *arena = parent->linker->arena;
  NamedCells pinned = {0};
  JSON_EACH (json, json_get(stage, "tiling")) {
    const Json *field = json_get(json_get(child->json, "tiling"), json_key(json));
    const Strings choices = json_texts(arena, json_get(field, "values"));
    const CellId cell =
        link_cell(parent, json, (Cell){.formula = parse_or_choice(parent, json, choices)});
    expect_static(parent, json, cell);
    LIST_PUSH(arena, pinned, (NamedCell){json_key(json), cell});
  }
  return pinned;
}

// A tensor that `bind` leaves out is bound to the parent's of the same name.
static void bind_tensor(Frame *parent, Frame *child, const Json *stage, View *view) {
  Arena *arena = parent->linker->arena;
  const Json *given = json_get(json_get(stage, "bind"), view->form.name);
  const View *bound =
      given ? link_view(parent, given) : link_find_view(parent, stage, view->form.name);
  const char *why = str_format(
      arena, "`%s` must be bound to a tensor of its dtype that is large enough", view->form.name);
  if (!bound) {
    const Json *tensor = json_get(json_get(child->op->json, "tensors"), view->form.name);
    if (!json_get(tensor, "when")) link_fail(parent, stage, "add it to `bind`", "%s", why);
    link_limit(child, stage, RULE_OF_PLAN, view->form.present, "false", why, LOCALS({0}));
    return;
  }
  view->buffer = bound->buffer;
  link_limit(child, given ? given : stage, RULE_OF_PLAN, view->form.present,
             "bound_present && dtype == bound_dtype && bytes <= bound_bytes", why,
             LOCALS({"bound_present", bound->form.present}, {"dtype", view->form.dtype},
                    {"bound_dtype", bound->form.dtype}, {"bytes", view->form.bytes},
                    {"bound_bytes", bound->form.bytes}));
}

static bool open_child(Frame *parent, const Json *stage, Frame *child) {
  Linker *linker = parent->linker;
  const char *id = json_get_text(stage, "id");
  if (!str_is_identifier(id)) link_fail(parent, stage, "use a C name", "`%s` cannot be an id", id);
  if (parent->depth == MAX_DEPTH) {
    link_fail(parent, stage, "a plan cannot contain itself", "plans nest more than %d deep",
              MAX_DEPTH);
  }
  child->prefix = str_format(linker->arena, "%s%s.", parent->prefix, id);
  EACH (field, linker->plan->fields) {
    if (str_starts(field->name, child->prefix))
      link_fail(parent, stage, "choose another", "the id `%s` is taken", id);
  }
  if (linker->failed) return false;

  PlanDefinition definition;
  if (!link_ok(parent, plan_read(linker->arena, linker->workspace, json_get_text(stage, "plan"),
                                 &definition, &child->op, linker->error)))
    return FAIL_AT(linker->error, "%s", json_place(stage));
  child->json = definition.json;
  child->bases = definition.bases;
  LIST_PUSH(linker->arena, linker->plan->definitions,
            (Draft){definition.own.entry.path, definition.own.text});
  expect_known(parent, json_get(stage, "params"), json_get(child->op->json, "params"), "param");
  expect_known(parent, json_get(stage, "bind"), json_get(child->op->json, "tensors"), "tensor");
  expect_known(parent, json_get(stage, "tiling"), json_get(child->json, "tiling"), "tiling field");
  return !linker->failed;
}

uint32_t link_child(Frame *parent, const Json *stage, CellId active, uint32_t after) {
  Frame child = {.linker = parent->linker, .active = active, .depth = parent->depth + 1};
  if (!link_shape(parent, stage, CHILD_KEYS) || !open_child(parent, stage, &child)) return after;

  CellId params[MAX_PARAMS] = {0};
  for (size_t i = 0; i < child.op->params.count; i++) {
    params[i] = bind_param(parent, &child, stage, &child.op->params.items[i]);
  }
  link_op(&child, params, RULE_OF_PLAN);
  link_ranks(&child);
  EACH (view, child.views) bind_tensor(parent, &child, stage, view);
  return link_body(&child, params, pin_fields(parent, &child, stage), after);
}
