// An op's tensors, a plan's scratch, and the buffers that an op's own pipelines derive from
// tensors.
#include <string.h>

#include "plan/link.h"

static const Key TENSOR_KEYS[] = {
    {"role", IS_STRING | IS_REQUIRED},
    {"dtype", IS_STRING | IS_REQUIRED},
    {"shape", IS_ARRAY | IS_REQUIRED},
    {"summary", IS_STRING},
    {"layout", IS_ARRAY},
    {"when", IS_EXPRESSION},
    {"range", IS_ARRAY},
    {"values", IS_STRING},
    {"mask", IS_BOOL},
    {"constant", IS_BOOL},
    {"settled", IS_BOOL},
    {"pool", IS_STRING},
    {"per_page", IS_EXPRESSION},
    {"check", IS_STRING | IS_OBJECT},
    {0},
};

static const Key SCRATCH_KEYS[] = {
    {"dtype", IS_STRING | IS_REQUIRED},
    {"shape", IS_ARRAY | IS_REQUIRED},
    {"summary", IS_STRING},
    {"when", IS_EXPRESSION},
    {"init", IS_STRING},
    {"window", IS_BOOL},
    {0},
};

static const Key PREPARED_KEYS[] = {
    {"dtype", IS_STRING | IS_REQUIRED},
    {"shape", IS_ARRAY | IS_REQUIRED},
    {"summary", IS_STRING},
    {"when", IS_EXPRESSION},
    {0},
};

void link_strides(Frame *frame, const Json *at, const Json *given, int rank, const CellId *shape,
                  CellId *strides) {
  if (given) {
    link_integers(frame, given, rank, rank, strides);
    return;
  }
  for (int i = rank - 1; i >= 0; i--) {
    strides[i] = i == rank - 1
                     ? CELL_ONE
                     : link_formula(frame, at, WANT_INT, "size * stride",
                                    LOCALS({"size", shape[i + 1]}, {"stride", strides[i + 1]}));
  }
}

CellId link_span(Frame *frame, const Json *at, int rank, const CellId *shape,
                 const CellId *strides) {
  CellId span = CELL_ONE;
  for (int i = 0; i < rank; i++) {
    span = link_formula(frame, at, WANT_INT, "span && size ? span + (size - 1) * stride : 0",
                        LOCALS({"span", span}, {"size", shape[i]}, {"stride", strides[i]}));
  }
  return span;
}

static CellId link_bytes(Frame *frame, const Json *at, const BufferForm *form) {
  return link_formula(frame, at, WANT_INT, "ceil_div(elements * bits(dtype), 8)",
                      LOCALS({"elements", form->span}, {"dtype", form->dtype}));
}

static BufferForm link_buffer(Frame *frame, const Json *json, RuleOwner owner) {
  BufferForm form = {.name = json_key(json), .tensor = -1, .elements = CELL_ONE};
  const CellId when = link_member(frame, json, "when", WANT_BOOL, CELL_TRUE);
  const Json *layout = json_get(json, "layout");
  form.present = link_both(frame, json, frame->active, when);
  form.dtype = link_dtype(frame, json_get(json, "dtype"));
  form.rank = link_integers(frame, json_get(json, "shape"), 0, MAX_RANK, form.shape);
  link_strides(frame, json, layout, form.rank, form.shape, form.strides);
  for (int i = 0; i < form.rank; i++) {
    const NamedCell *locals =
        LOCALS({"elements", form.elements}, {"size", form.shape[i]}, {"stride", form.strides[i]});
    link_limit(frame, json, owner, form.present, layout ? "size >= 0 && stride >= 0" : "size >= 0",
               "no size or stride of a tensor is negative", locals);
    form.elements = link_formula(frame, json, WANT_INT, "elements * size", locals);
  }
  form.span = layout ? link_span(frame, json, form.rank, form.shape, form.strides) : form.elements;
  form.bytes = link_bytes(frame, json, &form);
  link_limit(frame, json, owner, form.present, "bytes < 1 << 56", "no memory is that large",
             LOCALS({"bytes", form.bytes}));
  return form;
}

static int add_buffer(Frame *frame, const Json *at, BufferForm form) {
  Linker *linker = frame->linker;
  Blueprint *blueprint = &linker->plan->blueprint;
  if (!link_room(frame, at, blueprint->buffers.count, MAX_BUFFERS, "tensors")) return 0;
  form.name = str_format(linker->arena, "%s%s", frame->prefix, form.name);
  LIST_PUSH(linker->arena, blueprint->buffers, form);
  return (int)blueprint->buffers.count - 1;
}

static bool name_is_free(Frame *frame, const Json *json) {
  bool taken = strings_contain(link_view_names(frame), json_key(json));
  EACH (name, frame->names) taken |= str_equal(name->name, json_key(json)) && !name->may_be_hidden;
  if (taken) link_fail(frame, json, "choose another", "the name `%s` is taken", json_key(json));
  return link_identifier(frame, json);
}

static InputForm link_input(Frame *frame, const Json *json, const BufferForm *form) {
  InputForm input = {NO_CELL, NO_CELL, link_member(frame, json, "values", WANT_ANY, NO_CELL),
                     link_member(frame, json, "per_page", WANT_INT, NO_CELL)};
  if (input.per_page != NO_CELL) {
    link_limit(
        frame, json, RULE_OF_OP, form->present,
        "per_page >= 1 && (dtype == 'i32' || dtype == 'i64')",
        "a tensor that points into a pool holds i32 or i64, and counts at least 1 for a page",
        LOCALS({"per_page", input.per_page}, {"dtype", form->dtype}));
  }
  if (input.values != NO_CELL) {
    link_limit(frame, json, RULE_OF_OP, form->present, "len(values) == elements",
               "`values` gives one value for each element",
               LOCALS({"values", input.values}, {"elements", form->elements}));
  }
  const Json *range = json_get(json, "range");
  if (!range) return input;
  if (json_count(range) != 2) link_fail(frame, range, "write [low, high]", "a range has two ends");
  input.low = link_expression(frame, json_at(range, 0), WANT_FLOAT);
  input.high = link_expression(frame, json_at(range, 1), WANT_FLOAT);
  link_limit(frame, range, RULE_OF_OP, form->present, "low <= high", "a range cannot be empty",
             LOCALS({"low", input.low}, {"high", input.high}));
  return input;
}

void link_tensors(Frame *frame, RuleOwner owner) {
  static const char *const ROLES[] = {"in", "out", "inout", NULL};
  Linker *linker = frame->linker;
  JSON_EACH (json, json_get(frame->op->json, "tensors")) {
    if (!link_shape(frame, json, TENSOR_KEYS) || !name_is_free(frame, json) ||
        !link_room(frame, json, frame->views.count, MAX_TENSORS, "tensors in its op")) {
      return;
    }
    const Role role = (Role)link_choice(frame, json_get(json, "role"), ROLES, ROLE_IN);
    View view = {-1, link_buffer(frame, json, owner)};
    view.form.role = role;
    view.form.tensor = (int)frame->views.count;
    view.form.constant = json_get_bool(json, "constant");
    view.form.settled = json_get_bool(json, "settled");
    if (frame->depth == 0) {
      view.buffer = add_buffer(frame, json, view.form);
      linker->plan->inputs[view.form.tensor] = link_input(frame, json, &view.form);
    }
    LIST_PUSH(linker->arena, frame->views, view);
  }
}

void link_any_alignment(Frame *frame) {
  JSON_EACH (name, json_get(frame->json, "any_alignment")) {
    const View *view = link_view(frame, name);
    if (!view) return;
    const Json *declared = json_get(json_get(frame->op->json, "tensors"), json_text(name));
    if (view->form.role != ROLE_IN || view->form.constant || json_get(declared, "pool") ||
        json_get(frame->json, "ranks")) {
      link_fail(frame, name,
                "list only inputs that are neither constant nor pools, in a plan without ranks",
                "`%s` must keep its alignment", json_text(name));
    }
    frame->linker->plan->blueprint.buffers.items[view->buffer].any_alignment = true;
  }
}

static bool is_window(Frame *frame, const Json *json, int init) {
  if (!json_get_bool(json, "window")) return false;
  if (!json_get(frame->json, "nodes"))
    link_fail(frame, json, "add \"nodes\" to the plan", "there is no network to reach a window");
  if (init != INIT_POISON)
    link_fail(frame, json, "take out `init`", "a window holds whatever was last put into it");
  return true;
}

void link_scratch(Frame *frame) {
  static const char *const INITS[] = {"poison", "zero", "kept_zero", NULL};
  JSON_EACH (json, json_get(frame->json, "scratch")) {
    if (!link_shape(frame, json, SCRATCH_KEYS) || !name_is_free(frame, json)) return;
    const int init = link_choice(frame, json_get(json, "init"), INITS, INIT_POISON);
    BufferForm form = link_buffer(frame, json, RULE_OF_PLAN);
    form.role = ROLE_SCRATCH;
    form.init = is_window(frame, json, init) ? INIT_WINDOW : (ScratchInit)init;
    LIST_PUSH(frame->linker->arena, frame->views, (View){add_buffer(frame, json, form), form});
  }
}

void link_prepared_tensors(Frame *frame, const Json *tensors) {
  JSON_EACH (json, tensors) {
    if (!link_shape(frame, json, PREPARED_KEYS) || !name_is_free(frame, json)) return;
    BufferForm form = link_buffer(frame, json, RULE_OF_PLAN);
    form.role = ROLE_SCRATCH;
    form.init = INIT_PREPARED;
    form.constant = true;
    LIST_PUSH(frame->linker->arena, frame->views, (View){add_buffer(frame, json, form), form});
  }
}

const View *link_byte_scratch(Frame *frame, const Json *at, const char *name, int64_t bytes) {
  Arena *arena = frame->linker->arena;
  Json *json = json_set_object(json_object(arena), name);
  json_set_string(json, "dtype", "u8");
  json_push(json_set_array(json, "shape"), json_int(arena, bytes));
  BufferForm form = link_buffer(frame, json, RULE_OF_PLAN);
  form.role = ROLE_SCRATCH;
  LIST_PUSH(arena, frame->views, (View){add_buffer(frame, at, form), form});
  return &frame->views.items[frame->views.count - 1];
}

Strings link_view_names(const Frame *frame) {
  Strings names = {0};
  EACH (view, frame->views) LIST_PUSH(frame->linker->arena, names, view->form.name);
  return names;
}

static const View *find_view(const Frame *frame, const char *name) {
  const int index = strings_find(link_view_names(frame), name);
  return index < 0 ? NULL : &frame->views.items[index];
}

// The role of "y.<suffix>" for an output y, or ROLE_COUNT if this pipeline has no such thing.
static Role derived_role(Purpose purpose, const BufferForm *tensor, const char *suffix) {
  if (!role_is_output(tensor->role) || purpose == PURPOSE_ANSWER || purpose == PURPOSE_SETUP) {
    return ROLE_COUNT;
  }
  if (str_equal(suffix, "in")) return tensor->role == ROLE_INOUT ? ROLE_BEFORE : ROLE_COUNT;
  if (str_equal(suffix, "expected")) return ROLE_EXPECTED;
  if (str_equal(suffix, "bound")) return ROLE_BOUND;
  if (str_equal(suffix, "mask")) return ROLE_MASK;
  return purpose == PURPOSE_VERIFY && str_equal(suffix, "wrong") ? ROLE_WRONG : ROLE_COUNT;
}

const View *link_find_view(Frame *frame, const Json *at, const char *name) {
  Linker *linker = frame->linker;
  const View *view = find_view(frame, name);
  if (view && linker->purpose == PURPOSE_REFERENCE && role_is_output(view->form.role)) {
    return link_find_view(frame, at, str_format(linker->arena, "%s.expected", name));
  }
  const char *dot = strchr(name, '.');
  if (view || !dot) return view;

  const View *tensor = find_view(frame, arena_copy(linker->arena, name, (size_t)(dot - name)));
  const Role role = tensor ? derived_role(linker->purpose, &tensor->form, dot + 1) : ROLE_COUNT;
  if (role == ROLE_COUNT) return NULL;
  BufferForm form = tensor->form;
  form.name = name;
  form.role = role;
  if (role != ROLE_BEFORE) {
    const bool wide = role == ROLE_EXPECTED || role == ROLE_BOUND;
    form.dtype = link_constant(frame, at, value_string(wide ? "f64" : "u8"));
    form.bytes = link_bytes(frame, at, &form);
  }
  LIST_PUSH(linker->arena, frame->views, (View){add_buffer(frame, at, form), form});
  return &frame->views.items[frame->views.count - 1];
}

const View *link_view(Frame *frame, const Json *name) {
  Linker *linker = frame->linker;
  if (linker->failed || !link_ok(frame, schema_expect(name, IS_STRING, linker->error))) return NULL;
  const View *view = link_find_view(frame, name, json_text(name));
  if (!view) link_unknown(frame, name, "tensor", json_text(name), link_view_names(frame));
  return linker->failed ? NULL : view;
}
