// Coalescing and composition, on which all the other operations rest.
#include <inttypes.h>

#include "layout/algebra.h"
#include "layout/f2.h"
#include "layout/notation.h"

static bool continues(Leaf leaf, Leaf next) {
  int64_t end;
  return stride_same_direction(leaf.stride, next.stride) &&
         (leaf.stride.kind != STRIDE_F2 || is_power_of_two(leaf.extent)) &&
         !__builtin_mul_overflow(leaf.extent, leaf.stride.scale, &end) && end == next.stride.scale;
}

static void append_merging(Algebra *algebra, Leaves *leaves, Leaf next) {
  Leaf *last = leaves->count ? &leaves->items[leaves->count - 1] : NULL;
  if (last && continues(*last, next)) {
    last->extent = algebra_multiply(algebra, last->extent, next.extent);
  } else {
    LIST_PUSH(algebra->arena, *leaves, next);
  }
}

Leaves leaves_merge(Algebra *algebra, Leaves leaves) {
  Leaves merged = {0};
  EACH (leaf, leaves) {
    if (leaf->extent > 1) append_merging(algebra, &merged, *leaf);
  }
  return merged;
}

const Layout *layout_coalesce(Algebra *algebra, const Layout *layout, const Term *profile) {
  if (profile && profile->kind == TERM_BLANK) return layout;
  if (!profile || profile->kind == TERM_INTEGER) {
    const Leaves merged = leaves_merge(algebra, layout_leaves(algebra, layout));
    return layout_framed(algebra, layout_pack(algebra, merged), layout->frame);
  }
  if (profile->kind != TERM_TUPLE || profile->items.count > layout_rank(layout)) {
    algebra_refuse(algebra, "give a tuple such as (1,1), with no more modes than the layout",
                   "the profile %s does not fit %s", term_quote(algebra, profile),
                   layout_quote(algebra, layout));
    return layout;
  }
  Layouts modes = {0};
  for (size_t i = 0; i < layout_rank(layout); i++) {
    const Term *part = i < profile->items.count ? profile->items.items[i] : term_blank();
    LIST_PUSH(algebra->arena, modes, layout_coalesce(algebra, layout_mode(layout, i), part));
  }
  return layout_framed(algebra, layout_tuple(algebra, modes), layout->frame);
}

// What B indexes: A, or for a coordinate stride one of A's modes.
typedef struct {
  Stride direction;
  Leaves leaves;
  int64_t *used;  // of each leaf: the highest coordinate that B's leaves reach together
} Track;

typedef struct {
  const Layout *a, *b;
  LIST(Track) tracks;
} Composition;

static Track *track_for(Algebra *algebra, Composition *composition, Stride direction) {
  EACH (track, composition->tracks) {
    if (stride_same_direction(track->direction, direction)) return track;
  }
  const Layout *mode = composition->a;
  for (int i = 0; i < direction.path_length; i++) {
    if (direction.path[i] >= layout_rank(mode)) {
      algebra_refuse(algebra, "give the left side a mode for each component of the coordinates",
                     "%s has no mode for the stride %s", layout_quote(algebra, composition->a),
                     term_quote(algebra, term_stride(algebra, direction)));
    }
    mode = layout_mode(mode, direction.path[i]);
  }

  // The last leaf stays even at extent 1: it is how the mode runs on past its size.
  Leaves leaves = layout_leaves(algebra, mode);
  const Leaf last = leaves.items[--leaves.count];
  Track *track = LIST_ADD(algebra->arena, composition->tracks);
  *track = (Track){direction, leaves_merge(algebra, leaves), NULL};
  append_merging(algebra, &track->leaves, last);
  track->used = NEW_ARRAY(algebra->arena, int64_t, track->leaves.count);
  return track;
}

static void refuse(Algebra *algebra, const Composition *composition, const char *condition,
                   const char *reason) {
  algebra_refuse(algebra,
                 "choose extents and strides on the right that divide, or are multiples of, the "
                 "extents on the left; or pad the left",
                 "%s fails for %s o %s: %s", condition, layout_quote(algebra, composition->a),
                 layout_quote(algebra, composition->b), reason);
}

// How many of `count` steps of `step` lie within a leaf of A.
static int64_t steps_within(Algebra *algebra, const Composition *composition, int64_t extent,
                            int64_t count, int64_t step) {
  if (count - 1 <= (extent - 1) / step) return count;
  if (extent % step) {
    refuse(algebra, composition, "stride divisibility",
           str_format(algebra->arena,
                      "steps of %" PRId64 " cross the end of a leaf of extent %" PRId64
                      ", and neither number divides the other",
                      step, extent));
  } else if (count % (extent / step)) {
    refuse(algebra, composition, "shape divisibility",
           str_format(algebra->arena,
                      "a leaf of extent %" PRId64 " holds %" PRId64
                      " steps, which does not divide the %" PRId64 " that are wanted",
                      extent, extent / step, count));
  }
  return algebra->failed ? count : extent / step;
}

static const Layout *compose_leaf(Algebra *algebra, Leaf leaf, void *context) {
  Composition *composition = context;
  if (!leaf.stride.scale) return layout_leaf(algebra, leaf.extent, leaf.stride);
  const Track *track = track_for(algebra, composition, leaf.stride);
  int64_t count = leaf.extent;
  int64_t step = leaf.stride.scale;
  Leaves pieces = {0};
  for (size_t k = 0; k + 1 < track->leaves.count; k++) {
    const Leaf outer = track->leaves.items[k];
    if (count == 1 || step % outer.extent == 0) {
      step = divide_up(step, outer.extent);
      continue;
    }
    const int64_t taken = steps_within(algebra, composition, outer.extent, count, step);
    if (algebra->failed) return layout_unit();
    LIST_PUSH(algebra->arena, pieces, (Leaf){taken, stride_times(algebra, outer.stride, step)});
    track->used[k] = algebra_add(algebra, track->used[k], (taken - 1) * step);
    if (track->used[k] >= outer.extent) {
      refuse(algebra, composition, "the carry condition",
             str_format(algebra->arena,
                        "together the right side's leaves reach %" PRId64
                        " in a leaf of extent %" PRId64 ", and carry into the next",
                        track->used[k], outer.extent));
    }
    count /= taken;
    step = 1;
  }
  if (count > 1 || !pieces.count) {
    const Stride last = track->leaves.items[track->leaves.count - 1].stride;
    LIST_PUSH(algebra->arena, pieces, (Leaf){count, stride_times(algebra, last, step)});
  }
  return layout_pack(algebra, pieces);
}

const Layout *layout_compose(Algebra *algebra, const Layout *a, const Layout *b) {
  if (!layout_need_forward(algebra, b, "the right side")) return layout_unit();
  if (layout_is_framed(b) && !b->frame.swizzle.bits) {
    algebra_refuse(algebra, "compose first, and slice the result",
                   "the right side, %s, has an origin", layout_quote(algebra, b));
    return layout_unit();
  }
  if (f2_is_needed(b) && a->kind != STRIDE_F2) return f2_compose(algebra, a, b);
  if (a->kind == STRIDE_F2) {
    return layout_framed(algebra, f2_compose(algebra, layout_bare(algebra, a), b), a->frame);
  }
  Composition composition = {.a = a, .b = b};
  return layout_framed(algebra, layout_map(algebra, b, compose_leaf, &composition), a->frame);
}
