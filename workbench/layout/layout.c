// Making layouts, within the limits that keep all later arithmetic and recursion safe.
#include <inttypes.h>
#include <string.h>

#include "layout/notation.h"

void algebra_refuse(Algebra *algebra, const char *hint, const char *format, ...) {
  if (algebra->failed) return;
  va_list arguments;
  va_start(arguments, format);
  const char *message = str_vformat(algebra->arena, format, arguments);
  va_end(arguments);
  error_set(algebra->error, ERROR_BAD_INPUT, "%s", message);
  error_hint(algebra->error, "%s", hint);
  algebra->failed = true;
}

static int64_t overflow(Algebra *algebra, int64_t a, char operation, int64_t b) {
  algebra_refuse(algebra, "use smaller extents and strides",
                 "%" PRId64 " %c %" PRId64 " overflows 64 bits", a, operation, b);
  return 1;
}

int64_t algebra_add(Algebra *algebra, int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? overflow(algebra, a, '+', b) : sum;
}

int64_t algebra_multiply(Algebra *algebra, int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? overflow(algebra, a, '*', b) : product;
}

int64_t common_divisor(int64_t a, int64_t b) {
  return b ? common_divisor(b, a % b) : a;
}

Stride stride_times(Algebra *algebra, Stride stride, int64_t factor) {
  if (!factor) return stride_of(0);
  if (stride.kind != STRIDE_F2) {
    stride.scale = algebra_multiply(algebra, stride.scale, factor);
    return stride;
  }
  int64_t bits = 0;
  for (int bit = 0; bit < bit_length(factor); bit++) {
    if (factor >> bit & 1) bits ^= algebra_multiply(algebra, stride.scale, INT64_C(1) << bit);
  }
  return stride_f2(bits);
}

bool stride_same_direction(Stride a, Stride b) {
  return a.kind == b.kind && a.path_length == b.path_length &&
         memcmp(a.path, b.path, a.path_length) == 0;
}

Swizzle swizzle_make(Algebra *algebra, int64_t bits, int64_t base, int64_t shift) {
  const bool small = bits < 63 && base < 63 && shift < 63 && shift > -63;
  if (small && bits >= 0 && base >= 0 && imaxabs(shift) >= bits &&
      bits + base + imaxabs(shift) < 63) {
    return (Swizzle){(int)bits, (int)base, (int)shift};
  }
  algebra_refuse(algebra, "Sw<B,M,S> needs B >= 0, M >= 0, |S| >= B and B + M + |S| < 63",
                 "Sw<%" PRId64 ",%" PRId64 ",%" PRId64 "> is no swizzle", bits, base, shift);
  return (Swizzle){0};
}

const Layout *layout_unit(void) {
  static const Layout UNIT = {.size = 1, .leaf_count = 1};
  return &UNIT;
}

const Layout *layout_leaf(Algebra *algebra, int64_t extent, Stride stride) {
  if (extent < 1) {
    algebra_refuse(algebra, "every extent is at least 1", "%" PRId64 " is no extent", extent);
  }
  if (algebra->failed) return layout_unit();
  if (!stride.scale) stride = stride_of(0);
  Layout *leaf = NEW(algebra->arena, Layout);
  *leaf = (Layout){.stride = stride, .size = extent, .leaf_count = 1, .kind = stride.kind};
  return leaf;
}

static bool has_integer_stride(const Layout *layout) {
  EACH (mode, layout->modes) {
    if (has_integer_stride(*mode)) return true;
  }
  return layout->kind == STRIDE_INTEGER && layout->stride.scale;
}

static bool mixes_kinds(const Layout *tuple) {
  EACH (mode, tuple->modes) {
    if ((*mode)->kind == tuple->kind) continue;
    if ((*mode)->kind != STRIDE_INTEGER || has_integer_stride(*mode)) return true;
  }
  return false;
}

const Layout *layout_tuple(Algebra *algebra, Layouts modes) {
  if (!modes.count) return layout_unit();
  Layout *tuple = NEW(algebra->arena, Layout);
  tuple->size = 1;
  EACH (mode, modes) {
    LIST_PUSH(algebra->arena, tuple->modes, layout_bare(algebra, *mode));
    tuple->size = algebra_multiply(algebra, tuple->size, (*mode)->size);
    tuple->depth = MAX_OF(tuple->depth, (*mode)->depth + 1);
    tuple->leaf_count += (*mode)->leaf_count;
    if ((*mode)->kind != STRIDE_INTEGER) tuple->kind = (*mode)->kind;
  }
  if (tuple->depth > LAYOUT_MAX_DEPTH) {
    algebra_refuse(algebra, "coalesce or flatten its parts",
                   "the layout is nested more than %d deep", LAYOUT_MAX_DEPTH);
  } else if (tuple->leaf_count > LAYOUT_MAX_LEAVES) {
    algebra_refuse(algebra, "coalesce its parts", "the layout has more than %d leaves",
                   LAYOUT_MAX_LEAVES);
  } else if (mixes_kinds(tuple)) {
    algebra_refuse(algebra, "use one kind: integers, coordinates (1@0) or F2 (F1); 0 fits any",
                   "%s mixes kinds of stride", layout_quote(algebra, tuple));
  }
  return algebra->failed ? layout_unit() : tuple;
}

const Layout *layout_pair(Algebra *algebra, const Layout *first, const Layout *second) {
  const Layout *modes[] = {first, second};
  return layout_tuple(algebra, (Layouts){modes, 2, 0});
}

const Layout *layout_pack(Algebra *algebra, Leaves leaves) {
  Layouts modes = {0};
  EACH (leaf, leaves) {
    LIST_PUSH(algebra->arena, modes, layout_leaf(algebra, leaf->extent, leaf->stride));
  }
  return modes.count == 1 ? modes.items[0] : layout_tuple(algebra, modes);
}

const Layout *layout_map(Algebra *algebra, const Layout *layout, LeafMap map, void *context) {
  if (!layout->modes.count) return map(algebra, (Leaf){layout->size, layout->stride}, context);
  Layouts modes = {0};
  EACH (mode, layout->modes) {
    LIST_PUSH(algebra->arena, modes, layout_map(algebra, *mode, map, context));
  }
  return layout_tuple(algebra, modes);
}

const Layout *layout_framed(Algebra *algebra, const Layout *layout, LayoutFrame frame) {
  if (!frame.swizzled && !frame.origin && !layout->frame.swizzled && !layout->frame.origin) {
    return layout;
  }
  Layout *framed = arena_copy(algebra->arena, layout, sizeof *layout);
  framed->frame = frame;
  const bool at_coordinate = frame.origin && frame.origin->kind == TERM_TUPLE;
  const bool has_numbers = layout->kind == STRIDE_F2 || has_integer_stride(layout) ||
                           frame.swizzled || layout_offset(framed);
  if (has_numbers && (at_coordinate || layout->kind == STRIDE_COORDINATE)) {
    algebra_refuse(algebra, "give coordinate strides a coordinate as origin, and no swizzle",
                   "%s mixes coordinates and integers", layout_quote(algebra, framed));
  } else if (layout->kind == STRIDE_F2 && layout_offset(framed) < 0) {
    algebra_refuse(algebra, "use an origin from 0 up", "F2 strides cannot have a negative origin");
  }
  return algebra->failed ? layout_unit() : framed;
}

const Layout *layout_bare(Algebra *algebra, const Layout *layout) {
  return layout_framed(algebra, layout, (LayoutFrame){0});
}

size_t layout_rank(const Layout *layout) {
  return MAX_OF(layout->modes.count, 1);
}

const Layout *layout_mode(const Layout *layout, size_t index) {
  if (index >= layout_rank(layout)) return layout_unit();
  return layout->modes.count ? layout->modes.items[index] : layout;
}

static void gather_leaves(Arena *arena, const Layout *layout, Leaves *leaves) {
  if (!layout->modes.count) LIST_PUSH(arena, *leaves, (Leaf){layout->size, layout->stride});
  EACH (mode, layout->modes) gather_leaves(arena, *mode, leaves);
}

Leaves layout_leaves(Algebra *algebra, const Layout *layout) {
  Leaves leaves = {0};
  gather_leaves(algebra->arena, layout, &leaves);
  return leaves;
}

int64_t layout_offset(const Layout *layout) {
  const Term *origin = layout->frame.origin;
  return origin && origin->kind == TERM_INTEGER ? origin->integer : 0;
}

static bool is_zero(const Term *origin) {
  if (origin->kind != TERM_TUPLE) return !origin->integer;
  EACH (item, origin->items) {
    if (!is_zero(*item)) return false;
  }
  return true;
}

bool layout_is_framed(const Layout *layout) {
  return layout->frame.swizzle.bits || (layout->frame.origin && !is_zero(layout->frame.origin));
}

bool layout_need_numbers(Algebra *algebra, const Layout *layout, const char *what) {
  const Term *origin = layout->frame.origin;
  if (layout->kind == STRIDE_COORDINATE || (origin && origin->kind == TERM_TUPLE)) {
    algebra_refuse(algebra, "compose the data's layout with it, which gives offsets",
                   "%s, %s, yields coordinates and not offsets", what,
                   layout_quote(algebra, layout));
  }
  return !algebra->failed;
}

static bool has_negative_stride(const Layout *layout) {
  EACH (mode, layout->modes) {
    if (has_negative_stride(*mode)) return true;
  }
  return layout->stride.scale < 0;
}

bool layout_need_forward(Algebra *algebra, const Layout *layout, const char *what) {
  if (has_negative_stride(layout)) {
    algebra_refuse(algebra,
                   "only eval, cosize, slice, coalesce and the left side of compose take those",
                   "%s, %s, has a negative stride", what, layout_quote(algebra, layout));
  }
  return !algebra->failed;
}

bool layout_need_plain(Algebra *algebra, const Layout *layout, const char *what) {
  if (!layout_need_numbers(algebra, layout, what)) return false;
  if (layout->kind == STRIDE_F2 || layout_is_framed(layout)) {
    algebra_refuse(algebra, "give plain integer strides; shape(L):stride(L) is L without the rest",
                   "%s, %s, has a swizzle, an origin or F2 strides", what,
                   layout_quote(algebra, layout));
  }
  return layout_need_forward(algebra, layout, what);
}
