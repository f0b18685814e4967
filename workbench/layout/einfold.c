// Regrouping modes by name. Each side of a pattern is read into a tuple of one-character texts.
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "layout/algebra.h"
#include "layout/notation.h"

static const char ADVICE[] = "name each mode with one letter or digit, as in '(ab)c -> a(bc)'";

typedef struct {
  Algebra *algebra;
  const char *at, *end;
  int names;  // read on this side so far
  const Layout *bound[UCHAR_MAX + 1];
} Fold;

// items = (name | "(" items ")")+
static const Term *read_items(Fold *fold, int depth) {
  Algebra *algebra = fold->algebra;
  Terms items = {0};
  bool closed = false;
  while (!closed && !algebra->failed && fold->at < fold->end) {
    const char *next = fold->at++;
    if (isalnum((unsigned char)*next)) {
      fold->names++;
      LIST_PUSH(algebra->arena, items, term_text(algebra, arena_copy(algebra->arena, next, 1)));
    } else if (*next == '(' && depth < LAYOUT_MAX_DEPTH) {
      LIST_PUSH(algebra->arena, items, read_items(fold, depth + 1));
    } else if (*next == ')' && depth) {
      closed = true;
    } else if (!isspace((unsigned char)*next)) {
      algebra_refuse(algebra, ADVICE, "the pattern cannot go on with `%s`",
                     str_sanitize(algebra->arena, next, strnlen(next, 12)));
    }
  }
  if (depth && !closed) algebra_refuse(algebra, ADVICE, "a group in the pattern never ends");
  if (!items.count) algebra_refuse(algebra, ADVICE, "a side or a group of the pattern is empty");
  return term_tuple(algebra, items);
}

// A side with a single name in all stands for its one item.
static const Term *read_side(Fold *fold, const char *start, const char *end) {
  fold->at = start;
  fold->end = end;
  fold->names = 0;
  const Term *side = read_items(fold, 0);
  return fold->names == 1 && !fold->algebra->failed ? side->items.items[0] : side;
}

static void bind_names(Fold *fold, const Term *side, const Layout *layout, bool outermost) {
  Algebra *algebra = fold->algebra;
  if (side->kind == TERM_TEXT) {
    const Layout **bound = &fold->bound[(unsigned char)side->text[0]];
    if (*bound) algebra_refuse(algebra, ADVICE, "`%s` stands twice on the left", side->text);
    *bound = layout;
    return;
  }
  const size_t count = side->items.count;
  if (outermost ? count > layout->modes.count : count != layout->modes.count) {
    algebra_refuse(algebra, "a group matches a tuple with as many modes as it has items",
                   "%s on the left does not fit %s", term_quote(algebra, side),
                   layout_quote(algebra, layout));
    return;
  }
  for (size_t i = 0; i < count; i++)
    bind_names(fold, side->items.items[i], layout_mode(layout, i), false);
}

static const Layout *build(Fold *fold, const Term *side) {
  Algebra *algebra = fold->algebra;
  if (side->kind == TERM_TEXT) {
    const Layout *bound = fold->bound[(unsigned char)side->text[0]];
    if (!bound) algebra_refuse(algebra, ADVICE, "`%s` does not stand on the left", side->text);
    return bound ? bound : layout_unit();
  }
  Layouts modes = {0};
  EACH (item, side->items) LIST_PUSH(algebra->arena, modes, build(fold, *item));
  return layout_tuple(algebra, modes);
}

const Layout *layout_einfold(Algebra *algebra, const char *pattern, const Layout *layout) {
  const char *arrow = strstr(pattern, "->");
  if (!arrow) {
    algebra_refuse(algebra, ADVICE, "the pattern has no `->`");
    return layout;
  }
  Fold fold = {.algebra = algebra};
  const Term *left = read_side(&fold, pattern, arrow);
  const Term *right = read_side(&fold, arrow + 2, arrow + strlen(arrow));
  if (algebra->failed) return layout;
  bind_names(&fold, left, layout, true);
  const Layout *result = build(&fold, right);

  if (left->kind == TERM_TUPLE && left->items.count < layout->modes.count) {
    Layouts modes = {0};
    if (right->kind == TERM_TEXT) LIST_PUSH(algebra->arena, modes, result);
    for (size_t i = 0; right->kind == TERM_TUPLE && i < right->items.count; i++) {
      LIST_PUSH(algebra->arena, modes, layout_mode(result, i));
    }
    for (size_t i = left->items.count; i < layout->modes.count; i++) {
      LIST_PUSH(algebra->arena, modes, layout_mode(layout, i));
    }
    result = layout_tuple(algebra, modes);
  }
  return layout_framed(algebra, result, layout->frame);
}
