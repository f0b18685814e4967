#include "layout/copy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "layout/algebra.h"
#include "layout/notation.h"

typedef struct {
  const Layout *src, *dst;
  int64_t dst_step;  // the least
  size_t position;
} Loop;

typedef LIST(Loop) Loops;

typedef struct {
  int64_t dst, src;
} Move;

static const char COLLISION_ADVICE[] = "give each element of the destination one source";

bool need_element_bytes(Algebra *algebra, int64_t element_bytes) {
  if (!is_power_of_two(element_bytes) || element_bytes > MAX_ACCESS_BYTES) {
    algebra_refuse(algebra, "give 1, 2, 4, 8 or 16; count narrower elements by the byte",
                   "an element cannot have %" PRId64 " bytes", element_bytes);
  }
  return !algebra->failed;
}

int64_t layout_vector_width(Algebra *algebra, const Layout *layout, int64_t element_bytes) {
  if (!need_element_bytes(algebra, element_bytes)) return 1;
  if (!layout_need_numbers(algebra, layout, "the layout")) return 1;
  const Leaves leaves = leaves_merge(algebra, layout_leaves(algebra, layout));
  if (!leaves.count || leaves.items[0].stride.scale != 1) return 1;

  // The lowest bit set in any of these is the largest power of two that divides them all.
  int64_t bits = MAX_ACCESS_BYTES / element_bytes | leaves.items[0].extent | layout_offset(layout);
  for (size_t i = 1; i < leaves.count; i++) bits |= leaves.items[i].stride.scale;
  if (layout->frame.swizzle.bits) bits |= INT64_C(1) << layout->frame.swizzle.base;
  return INT64_C(1) << __builtin_ctzll((uint64_t)bits);
}

static bool is_linear(const Layout *layout) {
  return !layout->modes.count && layout->kind == STRIDE_INTEGER;
}

static int64_t least_step(Algebra *algebra, const Layout *layout) {
  const Leaves leaves = layout_leaves(algebra, layout);
  int64_t least = INT64_MAX;
  EACH (leaf, leaves) {
    if (leaf->stride.scale) least = MIN_OF(least, leaf->stride.scale);
  }
  return least;
}

static void add_loop(Algebra *algebra, Loops *loops, const Layout *src, const Layout *dst) {
  if (dst->size == 1) return;
  if (is_linear(src) && is_linear(dst) && !dst->stride.scale) {
    if (!src->stride.scale) return;
    algebra_refuse(algebra, COLLISION_ADVICE,
                   "write after write: %" PRId64 " sources, %" PRId64
                   " apart, go to one destination",
                   src->size, src->stride.scale);
  }
  LIST_PUSH(algebra->arena, *loops, (Loop){src, dst, least_step(algebra, dst), loops->count});
}

static int by_dst_step(const void *left, const void *right) {
  const Loop *a = left;
  const Loop *b = right;
  if (a->dst_step != b->dst_step) return ORDER_OF(a->dst_step, b->dst_step);
  return ORDER_OF(a->position, b->position);
}

// One loop for each leaf of the common domain, and one for each stretch between them.
static Loops find_loops(Algebra *algebra, const Layout *src, const Layout *dst) {
  Loops loops = {0};
  if (src->kind == STRIDE_F2 || dst->kind == STRIDE_F2) {
    add_loop(algebra, &loops, src, dst);
    return loops;
  }
  const Layout *common = layout_common_domain(algebra, src, dst);
  const Layout *remainder = layout_complement(algebra, common, src->size);
  const Leaves leaves = layout_leaves(algebra, layout_pair(algebra, common, remainder));
  EACH (leaf, leaves) {
    const Layout *indices = layout_leaf(algebra, leaf->extent, leaf->stride);
    add_loop(algebra, &loops, layout_compose(algebra, src, indices),
             layout_compose(algebra, dst, indices));
  }
  LIST_SORT(loops, by_dst_step);
  return loops;
}

// Joins each loop to an earlier one that it continues on both sides.
static Loops fuse_loops(Algebra *algebra, Loops loops) {
  Loops fused = {0};
  EACH (loop, loops) {
    bool joined = false;
    EACH (earlier, fused) {
      const Layout *src =
          layout_coalesce(algebra, layout_pair(algebra, earlier->src, loop->src), NULL);
      const Layout *dst =
          layout_coalesce(algebra, layout_pair(algebra, earlier->dst, loop->dst), NULL);
      joined = is_linear(src) && is_linear(dst);
      if (!joined) continue;
      earlier->src = src;
      earlier->dst = dst;
      break;
    }
    if (!joined) LIST_PUSH(algebra->arena, fused, *loop);
  }
  return fused;
}

static CopyPlan nest_loops(Algebra *algebra, Loops loops) {
  Layouts src = {0};
  Layouts dst = {0};
  EACH (loop, loops) {
    LIST_PUSH(algebra->arena, src, loop->src);
    LIST_PUSH(algebra->arena, dst, loop->dst);
  }
  if (!loops.count) {
    LIST_PUSH(algebra->arena, src, layout_unit());
    LIST_PUSH(algebra->arena, dst, layout_unit());
  }
  return (CopyPlan){layout_tuple(algebra, src), layout_tuple(algebra, dst), 1, 1};
}

static int by_destination(const void *left, const void *right) {
  return ORDER_OF(((const Move *)left)->dst, ((const Move *)right)->dst);
}

static void search_collision(Algebra *algebra, CopyPlan plan) {
  const size_t count = (size_t)plan.dst->size;
  SCRATCH(scratch);
  Move *moves = NEW_ARRAY(scratch, Move, count);
  for (int64_t i = 0; i < plan.dst->size; i++) {
    moves[i] = (Move){layout_at(algebra, plan.dst, i), layout_at(algebra, plan.src, i)};
  }
  qsort(moves, count, sizeof *moves, by_destination);
  for (size_t i = 1; i < count && !algebra->failed; i++) {
    if (moves[i].dst != moves[i - 1].dst || moves[i].src == moves[i - 1].src) continue;
    algebra_refuse(algebra, COLLISION_ADVICE,
                   "write after write: the sources %" PRId64 " and %" PRId64
                   " both go to the destination %" PRId64,
                   moves[i - 1].src, moves[i].src, moves[i].dst);
  }
}

static void check_collisions(Algebra *algebra, CopyPlan plan) {
  if (layout_is_injective(algebra, plan.dst) || algebra->failed) return;
  if (plan.dst->size <= LAYOUT_MAX_ENUMERATED) {
    search_collision(algebra, plan);
    return;
  }
  algebra_refuse(algebra, COLLISION_ADVICE,
                 "write after write: %s takes some value twice, and is too large to tell whether "
                 "the sources agree",
                 layout_quote(algebra, plan.dst));
}

static void need_memory(Algebra *algebra, const Layout *layout, const char *what) {
  if (!layout_need_numbers(algebra, layout, what)) return;
  if (!layout_need_forward(algebra, layout, what)) return;
  layout_cosize(algebra, layout);  // no offset overflows
  if (layout_offset(layout) >= 0) return;
  algebra_refuse(algebra, "pad the tensor, and use an origin from 0 up",
                 "%s, %s, starts before its buffer", what, layout_quote(algebra, layout));
}

CopyPlan copy_plan(Algebra *algebra, const Layout *src, const Layout *dst, int64_t element_bytes) {
  need_element_bytes(algebra, element_bytes);
  need_memory(algebra, src, "the source");
  need_memory(algebra, dst, "the destination");
  if (src->size != dst->size) {
    algebra_refuse(algebra, "give both one size; a stride of 0 broadcasts the source",
                   "the source has %" PRId64 " elements and the destination %" PRId64, src->size,
                   dst->size);
  }
  if (algebra->failed) return nest_loops(algebra, (Loops){0});

  const Loops loops = find_loops(algebra, layout_coalesce(algebra, layout_bare(algebra, src), NULL),
                                 layout_coalesce(algebra, layout_bare(algebra, dst), NULL));
  CopyPlan plan = nest_loops(algebra, fuse_loops(algebra, loops));
  const Layout *first_src = layout_mode(plan.src, 0);
  const Layout *first_dst = layout_mode(plan.dst, 0);
  if (first_src->stride.scale == 1 && first_dst->stride.scale == 1) plan.run = first_dst->size;
  plan.src = layout_framed(algebra, plan.src, src->frame);
  plan.dst = layout_framed(algebra, plan.dst, dst->frame);
  check_collisions(algebra, plan);
  plan.vector = MIN_OF(layout_vector_width(algebra, plan.src, element_bytes),
                       layout_vector_width(algebra, plan.dst, element_bytes));
  return plan;
}

// Widens the tile along the layout's smallest strides until it covers `run` elements there. A loop
// is taken whole if it is less than twice too long, and is otherwise cut at a power of two.
static void cover_run(const Layout *layout, const Layout *other, int64_t run, int64_t *tile) {
  bool seen[LAYOUT_MAX_LEAVES] = {0};
  while (run > 1) {
    const Layout *next = NULL;
    size_t loop = 0;
    for (size_t i = 0; i < layout_rank(layout); i++) {
      const Layout *mode = layout_mode(layout, i);
      if (seen[i] || !is_linear(mode) || !is_linear(layout_mode(other, i))) continue;
      if (!mode->stride.scale || (next && next->stride.scale <= mode->stride.scale)) continue;
      next = mode;
      loop = i;
    }
    if (!next) return;
    seen[loop] = true;
    const int64_t cut = INT64_C(1) << (bit_length(run) - 1);
    tile[loop] = MAX_OF(tile[loop], next->size / 2 < cut ? next->size : cut);
    run /= next->size;
  }
}

static int64_t volume(const int64_t *tile, size_t rank) {
  int64_t elements = 1;
  for (size_t i = 0; i < rank; i++) elements *= tile[i];
  return elements;
}

const Term *copy_tile(Algebra *algebra, const Layout *src, const Layout *dst, int64_t src_run,
                      int64_t dst_run) {
  const size_t rank = layout_rank(src);
  bool paired = rank == layout_rank(dst);
  for (size_t i = 0; i < rank; i++)
    paired &= layout_mode(src, i)->size == layout_mode(dst, i)->size;
  if (!paired) {
    algebra_refuse(algebra, "pass the `src` and `dst` that plan_copy gives",
                   "the modes of %s and %s differ in size", layout_quote(algebra, src),
                   layout_quote(algebra, dst));
  }
  if (MIN_OF(src_run, dst_run) < 1 || MAX_OF(src_run, dst_run) > LAYOUT_MAX_ENUMERATED) {
    algebra_refuse(algebra, "give from 1 to 2^20 elements", "a run is out of range");
  }
  int64_t *tile = NEW_ARRAY(algebra->arena, int64_t, rank);
  for (size_t i = 0; i < rank; i++) tile[i] = 1;
  if (algebra->failed) return term_integers(algebra, tile, rank);

  const int64_t wanted = src_run * dst_run;
  cover_run(src, dst, src_run, tile);
  cover_run(dst, src, dst_run, tile);
  for (int64_t factor = 2; factor <= wanted; factor *= 2) {
    if (volume(tile, rank) <= wanted / 2) cover_run(dst, src, dst_run * factor, tile);
    if (volume(tile, rank) <= wanted / 2) cover_run(src, dst, src_run * factor, tile);
  }
  return term_integers(algebra, tile, rank);
}
