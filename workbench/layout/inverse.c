// The operations that look at a layout from its values back to its indices.
#include <inttypes.h>
#include <stdlib.h>

#include "layout/algebra.h"
#include "layout/f2.h"
#include "layout/notation.h"

// A leaf with its weight: the index at which it takes its first step.
typedef struct {
  int64_t extent, stride, weight;
} Weighted;

typedef LIST(Weighted) WeightedLeaves;

static WeightedLeaves weigh(Algebra *algebra, Leaves leaves) {
  WeightedLeaves weighted = {0};
  int64_t weight = 1;
  EACH (leaf, leaves) {
    LIST_PUSH(algebra->arena, weighted, (Weighted){leaf->extent, leaf->stride.scale, weight});
    weight *= leaf->extent;
  }
  return weighted;
}

static int by_stride(const void *left, const void *right) {
  const Weighted *a = left;
  const Weighted *b = right;
  if (a->stride != b->stride) return ORDER_OF(a->stride, b->stride);
  return ORDER_OF(a->weight, b->weight);
}

// The coalesced leaves that move, by rising stride.
static WeightedLeaves sorted_leaves(Algebra *algebra, const Layout *layout) {
  const WeightedLeaves all = weigh(algebra, leaves_merge(algebra, layout_leaves(algebra, layout)));
  WeightedLeaves moving = {0};
  EACH (leaf, all) {
    if (leaf->stride) LIST_PUSH(algebra->arena, moving, *leaf);
  }
  LIST_SORT(moving, by_stride);
  return moving;
}

static void emit(Algebra *algebra, Leaves *leaves, int64_t extent, int64_t stride) {
  LIST_PUSH(algebra->arena, *leaves, (Leaf){extent, stride_of(stride)});
}

static const Layout *refuse_overlap(Algebra *algebra, const Layout *a, const Weighted *leaf,
                                    int64_t covered) {
  algebra_refuse(algebra, "make each stride at least the extent times the stride of the next lower",
                 "the leaves of %s overlap or interleave: the stride %" PRId64
                 " is less than the %" PRId64 " that those below it span",
                 layout_quote(algebra, a), leaf->stride, covered);
  return layout_unit();
}

const Layout *layout_complement(Algebra *algebra, const Layout *a, int64_t extent) {
  if (extent < 1) {
    algebra_refuse(algebra, "give an extent from 1 up", "nothing is a complement within %" PRId64,
                   extent);
    return layout_unit();
  }
  if (f2_is_needed(a)) return f2_complement(algebra, a, extent);
  if (!layout_need_plain(algebra, a, "the layout")) return layout_unit();
  const WeightedLeaves leaves = sorted_leaves(algebra, a);
  Leaves gaps = {0};
  int64_t covered = 1;
  EACH (leaf, leaves) {
    if (leaf->stride < covered) return refuse_overlap(algebra, a, leaf, covered);
    emit(algebra, &gaps, leaf->stride / covered, covered);
    covered = algebra_multiply(algebra, leaf->extent, leaf->stride);
  }
  emit(algebra, &gaps, divide_up(extent, covered), covered);
  return layout_pack(algebra, leaves_merge(algebra, gaps));
}

const Layout *layout_right_inverse(Algebra *algebra, const Layout *a) {
  if (f2_is_needed(a)) return f2_right_inverse(algebra, a);
  if (!layout_need_plain(algebra, a, "the layout")) return layout_unit();
  const WeightedLeaves leaves = sorted_leaves(algebra, a);
  Leaves inverse = {0};
  int64_t covered = 1;
  EACH (leaf, leaves) {
    if (leaf->stride != covered) continue;
    emit(algebra, &inverse, leaf->extent, leaf->weight);
    covered *= leaf->extent;
  }
  return layout_pack(algebra, leaves_merge(algebra, inverse));
}

const Layout *layout_left_inverse(Algebra *algebra, const Layout *a) {
  if (f2_is_needed(a)) return f2_left_inverse(algebra, a);
  if (!layout_need_plain(algebra, a, "the layout")) return layout_unit();
  const WeightedLeaves leaves = sorted_leaves(algebra, a);
  Leaves inverse = {0};
  Weighted below = {.extent = 1, .stride = 1};
  EACH (leaf, leaves) {
    const int64_t covered = algebra_multiply(algebra, below.extent, below.stride);
    if (leaf->stride < covered) return refuse_overlap(algebra, a, leaf, covered);
    if (leaf->stride % below.stride) {
      algebra_refuse(algebra, "pad the layout until each stride is a multiple of the next lower",
                     "stride divisibility fails for %s: %" PRId64 " does not divide %" PRId64,
                     layout_quote(algebra, a), below.stride, leaf->stride);
    }
    emit(algebra, &inverse, leaf->stride / below.stride, below.weight);
    below = *leaf;
  }
  emit(algebra, &inverse, below.extent, below.weight);
  return layout_pack(algebra, leaves_merge(algebra, inverse));
}

static Leaves still_leaves(Algebra *algebra, const Layout *a) {
  const WeightedLeaves leaves = weigh(algebra, layout_leaves(algebra, a));
  Leaves still = {0};
  EACH (leaf, leaves) {
    if (!leaf->stride) emit(algebra, &still, leaf->extent, leaf->weight);
  }
  return still;
}

const Layout *layout_nullspace(Algebra *algebra, const Layout *a) {
  if (a->kind == STRIDE_F2) return f2_nullspace(algebra, a);
  if (layout_offset(a)) layout_need_plain(algebra, a, "the layout");
  layout_need_forward(algebra, a, "the layout");
  return layout_pack(algebra, still_leaves(algebra, a));
}

const Layout *layout_order(Algebra *algebra, const Layout *a) {
  layout_need_numbers(algebra, a, "the layout");
  layout_need_forward(algebra, a, "the layout");
  const WeightedLeaves moving = sorted_leaves(algebra, a);
  const Leaves still = still_leaves(algebra, a);
  Leaves order = {0};
  EACH (leaf, moving) emit(algebra, &order, leaf->extent, leaf->weight);
  EACH (leaf, still) LIST_PUSH(algebra->arena, order, *leaf);
  return layout_pack(algebra, leaves_merge(algebra, order));
}

const Layout *layout_common_domain(Algebra *algebra, const Layout *x, const Layout *y) {
  const WeightedLeaves of_x = weigh(algebra, layout_leaves(algebra, x));
  const WeightedLeaves of_y = weigh(algebra, layout_leaves(algebra, y));
  Layouts modes = {0};  // they come by rising stride, since a later pair has no smaller `low`
  EACH (p, of_x) {
    EACH (q, of_y) {
      const int64_t high = common_divisor(p->weight * p->extent, q->weight * q->extent);
      if (high % p->weight || high % q->weight) continue;
      const int64_t low = p->weight / common_divisor(p->weight, q->weight) * q->weight;
      if (low == high) continue;
      LIST_PUSH(algebra->arena, modes, layout_leaf(algebra, high / low, stride_of(low)));
    }
  }
  if (!modes.count) LIST_PUSH(algebra->arena, modes, layout_unit());
  return layout_tuple(algebra, modes);
}

static int by_value(const void *left, const void *right) {
  return ORDER_OF(*(const int64_t *)left, *(const int64_t *)right);
}

static bool values_differ(Algebra *algebra, const Layout *layout) {
  SCRATCH(scratch);
  int64_t *values = NEW_ARRAY(scratch, int64_t, (size_t)layout->size);
  for (int64_t i = 0; i < layout->size; i++) values[i] = layout_at(algebra, layout, i);
  qsort(values, (size_t)layout->size, sizeof *values, by_value);
  bool differ = true;
  for (int64_t i = 1; i < layout->size; i++) differ &= values[i] != values[i - 1];
  return differ;
}

bool layout_is_injective(Algebra *algebra, const Layout *a) {
  if (!layout_need_numbers(algebra, a, "the layout")) return false;
  if (!layout_need_forward(algebra, a, "the layout")) return false;
  if (layout_nullspace(algebra, layout_bare(algebra, a))->size > 1) return false;
  if (a->kind == STRIDE_F2) return true;

  // Only the leaves up to the last one that starts within the reach of those below it can collide.
  const WeightedLeaves leaves = sorted_leaves(algebra, a);
  Leaves suspects = {0};
  size_t entangled = 0;
  int64_t reach = 0;
  EACH (leaf, leaves) {
    emit(algebra, &suspects, leaf->extent, leaf->stride);
    if (leaf->stride <= reach) entangled = suspects.count;
    reach = algebra_add(algebra, reach, algebra_multiply(algebra, leaf->extent - 1, leaf->stride));
  }
  suspects.count = entangled;
  const Layout *tangle = layout_pack(algebra, suspects);
  if (tangle->size > layout_cosize(algebra, tangle)) return false;
  if (tangle->size <= LAYOUT_MAX_ENUMERATED) return values_differ(algebra, tangle);
  algebra_refuse(algebra, "use strides that do not interleave, or a smaller layout",
                 "the leaves of %s interleave, and it is too large to search for a collision",
                 layout_quote(algebra, a));
  return false;
}
