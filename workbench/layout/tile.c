// The operations that take a tiler: composition by mode, the divides and the products.
#include "layout/algebra.h"
#include "layout/f2.h"
#include "layout/notation.h"

typedef const Layout *(*Operation)(Algebra *algebra, const Layout *a, const Layout *b);

static const Layout *by_mode(Algebra *algebra, const Layout *a, const Term *tiler,
                             Operation operation) {
  if (tiler->kind == TERM_BLANK) return a;
  if (tiler->kind != TERM_TUPLE) return operation(algebra, a, term_as_layout(algebra, tiler));
  if (tiler->items.count > layout_rank(a)) {
    algebra_refuse(algebra, "a tuple tiles mode by mode; layout(...) makes one layout of it",
                   "the tiler %s has more modes than %s", term_quote(algebra, tiler),
                   layout_quote(algebra, a));
  }
  Layouts modes = {0};
  for (size_t i = 0; i < layout_rank(a); i++) {
    const Term *part = i < tiler->items.count ? tiler->items.items[i] : term_blank();
    const Layout *mode = layout_bare(algebra, layout_mode(a, i));
    LIST_PUSH(algebra->arena, modes, by_mode(algebra, mode, part, operation));
  }
  return layout_framed(algebra, layout_tuple(algebra, modes), a->frame);
}

static bool needs_f2(const Term *tiler) {
  if (tiler->kind != TERM_TUPLE) return tiler->kind == TERM_LAYOUT && f2_is_needed(tiler->layout);
  EACH (item, tiler->items) {
    if (needs_f2(*item)) return true;
  }
  return false;
}

// The modes are combined by adding, so if one of them turns into xor, all must.
static const Layout *apply_tiler(Algebra *algebra, const Layout *a, const Term *tiler,
                                 Operation operation) {
  if (tiler->kind == TERM_TUPLE && needs_f2(tiler) && a->kind != STRIDE_F2) {
    a = f2_convert(algebra, a);
  }
  return by_mode(algebra, a, tiler, operation);
}

const Layout *layout_compose_tiler(Algebra *algebra, const Layout *a, const Term *tiler) {
  return apply_tiler(algebra, a, tiler, layout_compose);
}

static const Layout *divide(Algebra *algebra, const Layout *a, const Layout *tile) {
  if (f2_is_needed(tile)) tile = f2_convert(algebra, tile);
  const Layout *rest = layout_complement(algebra, tile, a->size);
  return layout_compose(algebra, a, layout_pair(algebra, tile, rest));
}

const Layout *layout_logical_divide(Algebra *algebra, const Layout *a, const Term *tiler) {
  return apply_tiler(algebra, a, tiler, divide);
}

// From ((T0,R0),(T1,R1),X) to ((T0,T1),(R0,R1,X)).
static const Layout *zip(Algebra *algebra, const Layout *divided, const Term *tiler) {
  if (tiler->kind == TERM_BLANK) {
    algebra_refuse(algebra, "give the mode's size instead, or use logical_divide",
                   "`_` leaves a mode with no tile to group");
  }
  if (tiler->kind != TERM_TUPLE) return divided;
  Layouts tiles = {0};
  Layouts rests = {0};
  for (size_t i = 0; i < layout_rank(divided); i++) {
    const Layout *mode = layout_mode(divided, i);
    if (i < tiler->items.count) {
      const Layout *zipped = zip(algebra, mode, tiler->items.items[i]);
      LIST_PUSH(algebra->arena, tiles, layout_mode(zipped, 0));
      mode = layout_mode(zipped, 1);
    }
    LIST_PUSH(algebra->arena, rests, mode);
  }
  return layout_pair(algebra, layout_tuple(algebra, tiles), layout_tuple(algebra, rests));
}

// Of the zipped result's two modes, the last `lifted` give their own modes to the top level.
static const Layout *divide_and_group(Algebra *algebra, const Layout *a, const Term *tiler,
                                      size_t lifted) {
  const Layout *divided = layout_logical_divide(algebra, a, tiler);
  const Layout *zipped = zip(algebra, divided, tiler);
  Layouts modes = {0};
  for (size_t half = 0; half < 2; half++) {
    const Layout *part = layout_mode(zipped, half);
    const bool lift = half + lifted >= 2;
    for (size_t i = 0; i < (lift ? layout_rank(part) : 1); i++) {
      LIST_PUSH(algebra->arena, modes, lift ? layout_mode(part, i) : part);
    }
  }
  return layout_framed(algebra, layout_tuple(algebra, modes), divided->frame);
}

const Layout *layout_zipped_divide(Algebra *algebra, const Layout *a, const Term *tiler) {
  return divide_and_group(algebra, a, tiler, 0);
}

const Layout *layout_tiled_divide(Algebra *algebra, const Layout *a, const Term *tiler) {
  return divide_and_group(algebra, a, tiler, 1);
}

const Layout *layout_flat_divide(Algebra *algebra, const Layout *a, const Term *tiler) {
  return divide_and_group(algebra, a, tiler, 2);
}

// As in CuTe, a swizzle stays outside, and so acts on every repetition.
static const Layout *multiply(Algebra *algebra, const Layout *a, const Layout *b) {
  layout_need_plain(algebra, b, "the right side");
  const int64_t extent = algebra_multiply(algebra, a->size, layout_cosize(algebra, b));
  const Layout *gaps = layout_complement(algebra, layout_bare(algebra, a), extent);
  const Layout *product = layout_pair(algebra, a, layout_compose(algebra, gaps, b));
  return layout_framed(algebra, product, a->frame);
}

const Layout *layout_logical_product(Algebra *algebra, const Layout *a, const Term *tiler) {
  return by_mode(algebra, a, tiler, multiply);
}

static const Layout *padded(Algebra *algebra, const Layout *layout, size_t rank) {
  Layouts modes = {0};
  for (size_t i = 0; i < rank; i++) LIST_PUSH(algebra->arena, modes, layout_mode(layout, i));
  return layout_framed(algebra, layout_tuple(algebra, modes), layout->frame);
}

// Pairs each mode of A with that of its repetitions; `first` is 0 if A's mode leads.
static const Layout *interleave(Algebra *algebra, const Layout *a, const Term *right,
                                size_t first) {
  const Layout *b = term_as_layout(algebra, right);
  const size_t rank = MAX_OF(layout_rank(a), layout_rank(b));
  const Layout *product = multiply(algebra, padded(algebra, a, rank), padded(algebra, b, rank));
  Layouts modes = {0};
  for (size_t i = 0; i < rank; i++) {
    LIST_PUSH(algebra->arena, modes,
              layout_pair(algebra, layout_mode(layout_mode(product, first), i),
                          layout_mode(layout_mode(product, 1 - first), i)));
  }
  return layout_framed(algebra, layout_tuple(algebra, modes), a->frame);
}

const Layout *layout_blocked_product(Algebra *algebra, const Layout *a, const Term *b) {
  return interleave(algebra, a, b, 0);
}

const Layout *layout_raked_product(Algebra *algebra, const Layout *a, const Term *b) {
  return interleave(algebra, a, b, 1);
}
