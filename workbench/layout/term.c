#include "layout/term.h"

#include <inttypes.h>
#include <string.h>

#include "layout/notation.h"

static Term *term_new(Algebra *algebra, TermKind kind) {
  Term *term = NEW(algebra->arena, Term);
  term->kind = kind;
  term->nodes = 1;
  return term;
}

const Term *term_blank(void) {
  static const Term BLANK = {.kind = TERM_BLANK, .nodes = 1};
  return &BLANK;
}

Term *term_integer(Algebra *algebra, int64_t integer) {
  Term *term = term_new(algebra, TERM_INTEGER);
  term->integer = integer;
  return term;
}

Term *term_stride(Algebra *algebra, Stride stride) {
  if (stride.kind == STRIDE_INTEGER) return term_integer(algebra, stride.scale);
  Term *term = term_new(algebra, TERM_STRIDE);
  term->stride = stride;
  return term;
}

Term *term_tuple(Algebra *algebra, Terms items) {
  Term *tuple = term_new(algebra, TERM_TUPLE);
  EACH (item, items) {
    LIST_PUSH(algebra->arena, tuple->items, *item);
    tuple->depth = MAX_OF(tuple->depth, (*item)->depth + 1);
    tuple->nodes += (*item)->nodes;
    if (tuple->nodes > TERM_MAX_NODES) break;
  }
  if (!items.count) {
    algebra_refuse(algebra, "give it at least one item", "a tuple cannot be empty");
  } else if (tuple->depth > LAYOUT_MAX_DEPTH) {
    algebra_refuse(algebra, "flatten it", "a tuple is nested more than %d deep", LAYOUT_MAX_DEPTH);
  } else if (tuple->nodes > TERM_MAX_NODES) {
    algebra_refuse(algebra, "use a smaller one", "a tuple has more than %d parts", TERM_MAX_NODES);
  }
  return algebra->failed ? term_integer(algebra, 1) : tuple;
}

Term *term_integers(Algebra *algebra, const int64_t *integers, size_t count) {
  Terms items = {0};
  for (size_t i = 0; i < count; i++) {
    LIST_PUSH(algebra->arena, items, term_integer(algebra, integers[i]));
  }
  return term_tuple(algebra, items);
}

// 1@0 and 1@1@0 cannot be added: component 0 would be both a number and a tuple.
static void check_paths(Algebra *algebra, const Layout *layout) {
  const Leaves leaves = layout_leaves(algebra, layout);
  EACH (outer, leaves) {
    EACH (inner, leaves) {
      const size_t length = outer->stride.path_length;
      if (!length || length >= inner->stride.path_length) continue;
      if (memcmp(outer->stride.path, inner->stride.path, length) != 0) continue;
      algebra_refuse(algebra, "give all strides into one component the same depth",
                     "in %s, a component is both a number and a tuple",
                     layout_quote(algebra, layout));
      return;
    }
  }
}

Term *term_layout(Algebra *algebra, const Layout *layout) {
  if (layout->kind == STRIDE_COORDINATE) check_paths(algebra, layout);
  Term *term = term_new(algebra, TERM_LAYOUT);
  term->layout = layout;
  return term;
}

Term *term_text(Algebra *algebra, const char *text) {
  Term *term = term_new(algebra, TERM_TEXT);
  term->text = text;
  return term;
}

Term *term_record(Algebra *algebra) {
  return term_new(algebra, TERM_RECORD);
}

void term_set(Algebra *algebra, Term *term, const char *name, const Term *field) {
  LIST_PUSH(algebra->arena, term->fields, (NamedTerm){name, field});
}

void term_set_integer(Algebra *algebra, Term *term, const char *name, int64_t integer) {
  term_set(algebra, term, name, term_integer(algebra, integer));
}

const Term *term_find(NamedTerms terms, const char *name) {
  EACH (named, terms) {
    if (str_equal(named->name, name)) return named->term;
  }
  return NULL;
}

const Term *term_field(Algebra *algebra, const Term *term, const char *name) {
  const Term *field = term_find(term->fields, name);
  if (field || algebra->failed) return field ? field : term;
  Strings names = {0};
  EACH (known, term->fields) LIST_PUSH(algebra->arena, names, known->name);
  algebra_refuse(algebra, "only the results of some functions have fields", "%s has no field `%s`",
                 term_quote(algebra, term), name);
  if (names.count) error_suggest(algebra->error, name, names);
  return term;
}

const Term *term_item(Algebra *algebra, const Term *term, int64_t index) {
  size_t count = term->kind == TERM_INTEGER;
  if (term->kind == TERM_TUPLE) count = term->items.count;
  if (term->kind == TERM_LAYOUT) count = layout_rank(term->layout);
  if (index < 0 || (size_t)index >= count) {
    algebra_refuse(algebra, "modes count from 0, and rank() says how many there are",
                   "%s has no mode %" PRId64, term_quote(algebra, term), index);
    return term;
  }
  if (term->kind != TERM_LAYOUT) return term->kind == TERM_TUPLE ? term->items.items[index] : term;
  const Layout *mode = layout_mode(term->layout, (size_t)index);
  return term_layout(algebra, layout_framed(algebra, mode, term->layout->frame));
}

bool term_is_shape(const Term *term) {
  if (term->kind != TERM_TUPLE) return term->kind == TERM_INTEGER;
  EACH (item, term->items) {
    if (!term_is_shape(*item)) return false;
  }
  return true;
}

int64_t term_as_integer(Algebra *algebra, const Term *term, const char *what) {
  if (term->kind == TERM_INTEGER) return term->integer;
  algebra_refuse(algebra, "give a whole number", "%s must be an integer, not %s", what,
                 term_quote(algebra, term));
  return 1;
}

// The shape's nesting and extents, with every stride 0.
static const Layout *skeleton(Algebra *algebra, const Term *shape) {
  if (shape->kind != TERM_TUPLE) {
    return layout_leaf(algebra, term_as_integer(algebra, shape, "an extent"), stride_of(0));
  }
  Layouts modes = {0};
  EACH (item, shape->items) LIST_PUSH(algebra->arena, modes, skeleton(algebra, *item));
  return layout_tuple(algebra, modes);
}

static const Layout *next_column_major(Algebra *algebra, Leaf leaf, void *context) {
  int64_t *before = context;
  const Layout *result = layout_leaf(algebra, leaf.extent, stride_of(*before));
  *before *= leaf.extent;
  return result;
}

static const Layout *next_row_major(Algebra *algebra, Leaf leaf, void *context) {
  int64_t *after = context;
  *after /= leaf.extent;
  return layout_leaf(algebra, leaf.extent, stride_of(*after));
}

const Layout *layout_row_major(Algebra *algebra, const Term *shape) {
  const Layout *layout = skeleton(algebra, shape);
  return layout_map(algebra, layout, next_row_major, &(int64_t){layout->size});
}

const Layout *term_as_layout(Algebra *algebra, const Term *term) {
  if (term->kind == TERM_LAYOUT) return term->layout;
  if (term_is_shape(term)) {
    return layout_map(algebra, skeleton(algebra, term), next_column_major, &(int64_t){1});
  }
  if (term->kind != TERM_TUPLE) {
    algebra_refuse(algebra, "write shape:stride, as in (4,8):(8,1)", "%s is no layout",
                   term_quote(algebra, term));
    return layout_unit();
  }
  Layouts modes = {0};
  EACH (item, term->items) {
    const Layout *mode = term_as_layout(algebra, *item);
    if (layout_is_framed(mode)) {
      algebra_refuse(algebra, "join the plain layouts first, or convert a swizzle with f2()",
                     "%s has a swizzle or an origin, so it cannot be a mode of another layout",
                     layout_quote(algebra, mode));
    }
    LIST_PUSH(algebra->arena, modes, mode);
  }
  return layout_tuple(algebra, modes);
}

const Layout *layout_make(Algebra *algebra, const Term *shape, const Term *stride) {
  if (shape->kind == TERM_INTEGER && stride->kind == TERM_INTEGER) {
    return layout_leaf(algebra, shape->integer, stride_of(stride->integer));
  }
  if (shape->kind == TERM_INTEGER && stride->kind == TERM_STRIDE) {
    return layout_leaf(algebra, shape->integer, stride->stride);
  }
  if (shape->kind != TERM_TUPLE || stride->kind != TERM_TUPLE ||
      shape->items.count != stride->items.count) {
    algebra_refuse(algebra, "give each extent one stride, nested alike: (4,(2,3)):(6,(3,1))",
                   "the shape %s and the stride %s do not match", term_quote(algebra, shape),
                   term_quote(algebra, stride));
    return layout_unit();
  }
  Layouts modes = {0};
  for (size_t i = 0; i < shape->items.count; i++) {
    LIST_PUSH(algebra->arena, modes,
              layout_make(algebra, shape->items.items[i], stride->items.items[i]));
  }
  return layout_tuple(algebra, modes);
}

static const Layout *identity_at(Algebra *algebra, const Layout *shape, Stride place) {
  if (!shape->modes.count) return layout_leaf(algebra, shape->size, place);
  Layouts modes = {0};
  place.kind = STRIDE_COORDINATE;
  place.path_length++;
  for (size_t i = 0; i < shape->modes.count; i++) {
    place.path[place.path_length - 1] = (uint8_t)i;
    LIST_PUSH(algebra->arena, modes, identity_at(algebra, shape->modes.items[i], place));
  }
  return layout_tuple(algebra, modes);
}

const Layout *layout_identity(Algebra *algebra, const Term *shape) {
  const Layout *layout = skeleton(algebra, shape);
  if (layout->depth <= LAYOUT_MAX_PATH) return identity_at(algebra, layout, stride_of(1));
  algebra_refuse(algebra, "flatten the shape", "a coordinate is nested more than %d deep",
                 LAYOUT_MAX_PATH);
  return layout_unit();
}

static const Term *half_of(Algebra *algebra, const Layout *layout, bool strides) {
  if (!layout->modes.count) {
    return strides ? term_stride(algebra, layout->stride) : term_integer(algebra, layout->size);
  }
  Terms items = {0};
  EACH (mode, layout->modes) LIST_PUSH(algebra->arena, items, half_of(algebra, *mode, strides));
  return term_tuple(algebra, items);
}

const Term *layout_shape(Algebra *algebra, const Layout *layout) {
  return half_of(algebra, layout, false);
}

const Term *layout_strides(Algebra *algebra, const Layout *layout) {
  return half_of(algebra, layout, true);
}
