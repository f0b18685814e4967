// The values of a layout: at one place, along a slice, and at the far end.
#include <inttypes.h>

#include "layout/algebra.h"
#include "layout/f2.h"
#include "layout/notation.h"

// A sum of strides in the making: a number, or a coordinate.
typedef struct {
  int64_t number;
  const Term *coordinate;  // NULL for a number
} Sum;

static const Term *add_component(Algebra *algebra, const Term *coordinate, Stride step, int level) {
  const bool is_tuple = coordinate->kind == TERM_TUPLE;
  if (level == step.path_length && !is_tuple) {
    return term_integer(algebra, algebra_add(algebra, coordinate->integer, step.scale));
  }
  if (level == step.path_length || (!is_tuple && coordinate->integer)) {
    algebra_refuse(algebra, "nest the origin as the strides are nested",
                   "a component of the coordinate is both a number and a tuple");
    return coordinate;
  }
  Terms items = is_tuple ? coordinate->items : (Terms){0};
  items.items = arena_copy(algebra->arena, items.items, items.count * sizeof *items.items);
  items.capacity = 0;
  const size_t component = step.path[level];
  while (items.count <= component) LIST_PUSH(algebra->arena, items, term_integer(algebra, 0));
  items.items[component] = add_component(algebra, items.items[component], step, level + 1);
  return term_tuple(algebra, items);
}

// Even no step at all gives a coordinate its component, so that all values are nested alike.
static void add_steps(Algebra *algebra, Sum *sum, Stride stride, int64_t count) {
  stride.scale = stride_times(algebra, stride, count).scale;
  if (stride.kind == STRIDE_COORDINATE) {
    const Term *so_far = sum->coordinate ? sum->coordinate : term_integer(algebra, sum->number);
    sum->coordinate = add_component(algebra, so_far, stride, 0);
  } else if (stride.kind == STRIDE_F2) {
    sum->number ^= stride.scale;
  } else {
    sum->number = algebra_add(algebra, sum->number, stride.scale);
  }
}

static void add_index(Algebra *algebra, Sum *sum, const Layout *layout, int64_t index) {
  if (!layout->modes.count) add_steps(algebra, sum, layout->stride, index);
  for (size_t i = 0; i < layout->modes.count; i++) {
    const Layout *mode = layout->modes.items[i];
    add_index(algebra, sum, mode, i + 1 == layout->modes.count ? index : index % mode->size);
    index /= mode->size;
  }
}

// The modes under blanks go to `kept`. Without that, a blank is refused.
static void add_coordinate(Algebra *algebra, Sum *sum, const Layout *layout, const Term *coordinate,
                           Layouts *kept) {
  if (coordinate->kind == TERM_BLANK && kept) {
    LIST_PUSH(algebra->arena, *kept, layout);
    add_index(algebra, sum, layout, 0);
  } else if (coordinate->kind == TERM_INTEGER && coordinate->integer >= 0) {
    add_index(algebra, sum, layout, coordinate->integer);
  } else if (coordinate->kind == TERM_TUPLE && coordinate->items.count == layout_rank(layout)) {
    for (size_t i = 0; i < coordinate->items.count; i++) {
      add_coordinate(algebra, sum, layout_mode(layout, i), coordinate->items.items[i], kept);
    }
  } else {
    algebra_refuse(algebra, "give an index from 0 up, or a tuple with one entry for each mode",
                   "%s is no coordinate of %s", term_quote(algebra, coordinate),
                   layout_quote(algebra, layout));
  }
}

static Sum sum_from_origin(const Layout *layout) {
  const Term *origin = layout->frame.origin;
  return (Sum){layout_offset(layout), origin && origin->kind == TERM_TUPLE ? origin : NULL};
}

static int64_t apply_swizzle(Algebra *algebra, const Layout *layout, int64_t offset) {
  if (offset < 0 && layout->frame.swizzle.bits) {
    algebra_refuse(algebra, "raise the origin", "%s swizzles the negative offset %" PRId64,
                   layout_quote(algebra, layout), offset);
  }
  return algebra->failed ? 0 : swizzle_apply(layout->frame.swizzle, offset);
}

int64_t layout_at(Algebra *algebra, const Layout *layout, int64_t index) {
  Sum sum = sum_from_origin(layout);
  add_index(algebra, &sum, layout, index);
  return apply_swizzle(algebra, layout, sum.number);
}

const Term *layout_evaluate(Algebra *algebra, const Layout *layout, const Term *coordinate) {
  Sum sum = sum_from_origin(layout);
  add_coordinate(algebra, &sum, layout, coordinate, NULL);
  if (sum.coordinate) return sum.coordinate;
  return term_integer(algebra, apply_swizzle(algebra, layout, sum.number));
}

static const Layout *with_origin(Algebra *algebra, const Layout *layout, LayoutFrame frame,
                                 Sum sum) {
  frame.origin = sum.coordinate ? sum.coordinate : term_integer(algebra, sum.number);
  return layout_framed(algebra, layout, frame);
}

const Layout *layout_slice(Algebra *algebra, const Layout *layout, const Term *coordinate) {
  Sum sum = sum_from_origin(layout);
  Layouts kept = {0};
  add_coordinate(algebra, &sum, layout, coordinate, &kept);
  return with_origin(algebra, layout_tuple(algebra, kept), layout->frame, sum);
}

const Layout *layout_shift(Algebra *algebra, const Layout *layout, Stride step) {
  Sum sum = sum_from_origin(layout);
  add_steps(algebra, &sum, step, 1);
  return with_origin(algebra, layout, layout->frame, sum);
}

// A swizzle moves a value only within its aligned block, so the greatest value comes from the last
// block. The search walks back from the far end, and stops where it leaves that block.
typedef struct {
  Swizzle swizzle;
  Leaves leaves;
  int64_t block_start;
  int64_t greatest;
  int64_t budget;
} Search;

static void search_from(Search *search, size_t leaf, int64_t value) {
  if (leaf == search->leaves.count) {
    search->greatest = MAX_OF(search->greatest, swizzle_apply(search->swizzle, value));
    return;
  }
  const Leaf next = search->leaves.items[leaf];
  for (int64_t back = 0; back < next.extent && search->budget > 0; back++) {
    if (value - back * next.stride.scale < search->block_start) break;
    search->budget--;
    search_from(search, leaf + 1, value - back * next.stride.scale);
  }
}

static int64_t greatest_swizzled(Algebra *algebra, const Layout *layout, int64_t unswizzled) {
  const Swizzle swizzle = layout->frame.swizzle;
  const int block_bits = swizzle.base + swizzle.bits + MAX_OF(-swizzle.shift, 0);
  Search search = {.swizzle = swizzle,
                   .block_start = unswizzled >> block_bits << block_bits,
                   .budget = 4 * LAYOUT_MAX_ENUMERATED};
  const Leaves leaves = leaves_merge(algebra, layout_leaves(algebra, layout));
  EACH (leaf, leaves) {
    const Leaf forward = {leaf->extent, stride_of(imaxabs(leaf->stride.scale))};
    if (forward.stride.scale) LIST_PUSH(algebra->arena, search.leaves, forward);
  }
  search_from(&search, 0, unswizzled);
  if (search.budget <= 0) {
    algebra_refuse(algebra, "use a swizzle of lower bits",
                   "finding the greatest value of %s would take too long",
                   layout_quote(algebra, layout));
  }
  return search.greatest;
}

int64_t layout_cosize(Algebra *algebra, const Layout *layout) {
  if (!layout_need_numbers(algebra, layout, "the layout")) return 1;
  if (layout->kind == STRIDE_F2) return algebra_add(algebra, f2_greatest_value(algebra, layout), 1);
  int64_t least = layout_offset(layout);
  int64_t greatest = least;
  const Leaves leaves = layout_leaves(algebra, layout);
  EACH (leaf, leaves) {
    const int64_t reach = algebra_multiply(algebra, leaf->extent - 1, leaf->stride.scale);
    int64_t *end = reach < 0 ? &least : &greatest;
    *end = algebra_add(algebra, *end, reach);
  }
  if (!layout_is_framed(layout)) {
    greatest = algebra_add(algebra, greatest, algebra_multiply(algebra, least, -1));
  } else if (layout->frame.swizzle.bits) {
    apply_swizzle(algebra, layout, least);
    if (!algebra->failed) greatest = greatest_swizzled(algebra, layout, greatest);
  }
  return algebra->failed ? 1 : algebra_add(algebra, greatest, 1);
}

bool coordinate_inside(Algebra *algebra, const Term *coordinate, const Layout *shape) {
  if (coordinate->kind == TERM_INTEGER) {
    return coordinate->integer >= 0 && coordinate->integer < shape->size;
  }
  if (coordinate->kind != TERM_TUPLE || coordinate->items.count > layout_rank(shape)) {
    algebra_refuse(algebra, "give a tuple with one integer for each mode",
                   "%s is no coordinate in the shape %s", term_quote(algebra, coordinate),
                   term_quote(algebra, layout_shape(algebra, shape)));
    return false;
  }
  bool inside = true;
  for (size_t i = 0; i < coordinate->items.count; i++) {
    inside &= coordinate_inside(algebra, coordinate->items.items[i], layout_mode(shape, i));
  }
  return inside;
}
