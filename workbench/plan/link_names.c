// Names, and the expressions that use them. A definition is linked when something first asks for
// it, so the order in the file does not matter, and each cell comes after those that it reads.
#include <string.h>

#include "plan/link.h"
#include "program/target.h"

enum { MAX_NAMES = 512, MAX_NESTING = 32 };

typedef struct {
  Frame *frame;
  const NamedCell *locals;  // if given, these and the target are all that can be seen
  const Json *at;
} Lookup;

bool link_ok(Frame *frame, bool ok) {
  frame->linker->failed |= !ok;
  return !frame->linker->failed;
}

bool link_shape(Frame *frame, const Json *object, const Key *keys) {
  return !frame->linker->failed && link_ok(frame, schema_check(object, keys, frame->linker->error));
}

int link_choice(Frame *frame, const Json *json, const char *const *choices, int otherwise) {
  int choice = otherwise;
  if (!frame->linker->failed)
    link_ok(frame, schema_choice(json, choices, &choice, frame->linker->error));
  return choice;
}

void link_fail(Frame *frame, const Json *at, const char *hint, const char *format, ...) {
  Linker *linker = frame->linker;
  if (linker->failed) return;
  va_list arguments;
  va_start(arguments, format);
  const char *message = str_vformat(linker->arena, format, arguments);
  va_end(arguments);
  schema_error(linker->error, at, "%s", message);
  error_hint(linker->error, "%s", hint);
  linker->failed = true;
}

void link_unknown(Frame *frame, const Json *at, const char *what, const char *name, Strings known) {
  if (frame->linker->failed) return;
  link_fail(frame, at, "", "there is no %s `%s`", what, name);
  error_suggest(frame->linker->error, name, known);
}

bool link_room(Frame *frame, const Json *at, size_t used, size_t limit, const char *what) {
  if (used >= limit) {
    link_fail(frame, at, "simplify the plan", "a plan may have at most %zu %s", limit, what);
  }
  return !frame->linker->failed;
}

bool link_identifier(Frame *frame, const Json *member) {
  const char *name = json_key(member);
  if (!str_is_identifier(name) || strlen(frame->prefix) + strlen(name) >= MAX_NAME - 10) {
    link_fail(frame, member, "use up to 50 letters, digits and underscores, and no leading digit",
              "`%s` cannot be a name", name);
  }
  return !frame->linker->failed;
}

CellId link_cell(Frame *frame, const Json *at, Cell cell) {
  Sheet *sheet = &frame->linker->plan->blueprint.sheet;
  if (!link_room(frame, at, sheet->count, SHEET_MAX_CELLS, "values, its checks included")) {
    return CELL_NULL;
  }
  return sheet_add(frame->linker->arena, sheet, cell);
}

CellId link_constant(Frame *frame, const Json *at, Value value) {
  return link_cell(frame, at, (Cell){.formula = expr_constant(frame->linker->arena, value, at)});
}

bool link_is_dynamic(const Frame *frame, CellId cell) {
  return frame->linker->plan->blueprint.sheet.items[cell].depends & DEPENDS_ON_DYNAMIC;
}

// The model's terms are hidden from a let, even one that is first asked for by the model.
static Name *find_name(const Frame *frame, const char *name) {
  for (size_t i = frame->names.count; i-- > 0;) {
    if (frame->names.items[i].is_model_term && frame->linker->nesting) continue;
    if (str_equal(frame->names.items[i].name, name)) return &frame->names.items[i];
  }
  return NULL;
}

void link_declare(Frame *frame, const Json *member, Name name) {
  if (!link_identifier(frame, member)) return;
  if (!link_room(frame, member, frame->names.count, MAX_NAMES, "names")) return;
  name.name = json_key(member);
  name.definition = member;
  const Name *earlier = find_name(frame, name.name);
  bool taken = earlier && !earlier->may_be_hidden;
  EACH (view, frame->views) {
    taken |= str_equal(view->form.name, name.name) && view->form.present == CELL_TRUE;
  }
  if (taken) link_fail(frame, member, "choose another", "the name `%s` is taken", name.name);
  LIST_PUSH(frame->linker->arena, frame->names, name);
}

CellId link_name(Frame *frame, Name *name) {
  Linker *linker = frame->linker;
  name->used = true;
  if (name->cell != NO_CELL) return name->cell;
  if (name->linking || linker->nesting == MAX_NESTING) {
    link_fail(frame, name->definition, "define each name from earlier ones",
              "`%s` is defined in a circle, or too far ahead of its use", name->name);
  }
  if (linker->failed) return CELL_NULL;
  name->linking = true;
  linker->nesting++;
  const Want want = name->is_constant ? WANT_FLOAT : WANT_ANY;
  name->cell =
      name->is_field ? link_field(frame, name) : link_expression(frame, name->definition, want);
  linker->nesting--;
  return name->cell;
}

void link_all_names(Frame *frame) {
  EACH (name, frame->names) {
    if (!name->inherited) link_name(frame, name);
  }
}

static CellId resolve_fact(const Lookup *lookup, const char *fact) {
  Frame *frame = lookup->frame;
  Plan *plan = frame->linker->plan;
  Arena *arena = frame->linker->arena;
  if (!frame->sees_target && !lookup->locals) {
    link_fail(frame, lookup->at, "move this into the plan", "an op cannot depend on the target");
    return NO_CELL;
  }
  if (str_equal(fact, "peak_tflops")) return plan->peak;
  const CellId known = cells_find(plan->facts, fact);
  if (known != NO_CELL) return known;
  if (!strings_contain(target_fact_names(arena), fact)) return NO_CELL;
  const CellId cell = link_cell(frame, lookup->at, (Cell){0});
  LIST_PUSH(arena, plan->facts, (NamedCell){fact, cell});
  return cell;
}

static CellId resolve(void *context, const char *name, Error *error) {
  (void)error;  // it is the linker's own
  const Lookup *lookup = context;
  CellId cell = NO_CELL;
  if (str_starts(name, "target.")) {
    cell = resolve_fact(lookup, name + strlen("target."));
  } else if (lookup->locals) {
    for (const NamedCell *local = lookup->locals; local->name; local++) {
      if (str_equal(local->name, name)) cell = local->cell;
    }
  } else if (find_name(lookup->frame, name)) {
    cell = link_name(lookup->frame, find_name(lookup->frame, name));
  }
  return lookup->frame->linker->failed ? NO_CELL : cell;
}

static Strings visible_names(void *context) {
  const Frame *frame = ((const Lookup *)context)->frame;
  Arena *arena = frame->linker->arena;
  Strings names = link_view_names(frame);
  EACH (map, frame->maps) LIST_PUSH(arena, names, map->name);
  EACH (name, frame->names) LIST_PUSH(arena, names, name->name);
  if (!frame->sees_target) return names;
  const Strings facts = target_fact_names(arena);
  EACH (fact, facts) LIST_PUSH(arena, names, str_format(arena, "target.%s", *fact));
  LIST_PUSH(arena, names, "target.peak_tflops");
  return names;
}

static const Expr *parse(Frame *frame, const Json *at, const char *text, const NamedCell *locals) {
  Linker *linker = frame->linker;
  if (linker->failed) return NULL;
  Lookup lookup = {frame, locals, at};
  const Scope scope = {resolve, visible_names, &lookup};
  const Expr *expr = expr_parse(linker->arena, (ExprSource){text, at}, scope, linker->error);
  link_ok(frame, expr != NULL);
  return expr;
}

const Expr *link_parse(Frame *frame, const Json *json) {
  Linker *linker = frame->linker;
  if (linker->failed) return NULL;
  if (!link_ok(frame, schema_expect(json, IS_EXPRESSION | IS_NULL, linker->error))) return NULL;
  if (json_text(json)) return parse(frame, json, json_text(json), NULL);
  return expr_constant(linker->arena, value_from_json(json), json);
}

CellId link_expression(Frame *frame, const Json *json, Want want) {
  const Expr *formula = link_parse(frame, json);
  const Sheet *sheet = &frame->linker->plan->blueprint.sheet;
  const Value misuse = formula ? sheet_find_dynamic_layout(sheet, formula) : (Value){0};
  if (misuse.kind == VALUE_FAULT) link_ok(frame, expr_report(misuse, frame->linker->error));
  return link_cell(frame, json, (Cell){.formula = formula, .want = want});
}

CellId link_member(Frame *frame, const Json *object, const char *key, Want want, CellId otherwise) {
  const Json *member = json_get(object, key);
  return member ? link_expression(frame, member, want) : otherwise;
}

CellId link_formula(Frame *frame, const Json *at, Want want, const char *text,
                    const NamedCell *locals) {
  return link_cell(frame, at, (Cell){.formula = parse(frame, at, text, locals), .want = want});
}

CellId link_both(Frame *frame, const Json *at, CellId a, CellId b) {
  if (a == CELL_TRUE || b == CELL_TRUE) return a == CELL_TRUE ? b : a;
  return link_formula(frame, at, WANT_BOOL, "a && b", LOCALS({"a", a}, {"b", b}));
}

CellId link_dtype(Frame *frame, const Json *json) {
  Dtype dtype;
  if (dtype_parse(json_text(json), &dtype) && !find_name(frame, json_text(json))) {
    return link_constant(frame, json, value_string(dtype_name(dtype)));
  }
  return link_expression(frame, json, WANT_DTYPE);
}

int link_integers(Frame *frame, const Json *array, int fewest, int most, CellId *cells) {
  const int count = (int)MIN_OF(json_count(array), 1000);
  if (count < fewest || count > most) {
    const char *wanted = fewest == most
                             ? str_format(frame->linker->arena, "%d", most)
                             : str_format(frame->linker->arena, "%d to %d", fewest, most);
    link_fail(frame, array, "give one for each dimension", "expected %s values, not %d", wanted,
              count);
    return 0;
  }
  JSON_EACH (item, array) *cells++ = link_expression(frame, item, WANT_INT);
  return count;
}
