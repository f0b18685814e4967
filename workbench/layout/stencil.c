// Sliding windows as layouts, which make a convolution a matrix product.
#include <inttypes.h>

#include "layout/algebra.h"
#include "layout/notation.h"

static int64_t count_positions(Algebra *algebra, int64_t extent, Stencil stencil) {
  if (stencil.taps < 1 || stencil.step < 1 || stencil.dilation < 1 || stencil.before < 0 ||
      stencil.after < 0) {
    algebra_refuse(algebra, "taps, step and dilation are at least 1, and padding is at least 0",
                   "the stencil is out of range");
    return 1;
  }
  const int64_t room =
      algebra_add(algebra, extent, algebra_add(algebra, stencil.before, stencil.after));
  const int64_t reach = algebra_multiply(algebra, stencil.taps - 1, stencil.dilation);
  if (reach < room) return 1 + (room - reach - 1) / stencil.step;
  algebra_refuse(algebra, "pad the mode, or use fewer taps",
                 "%" PRId64 " taps at dilation %" PRId64 " fit nowhere in %" PRId64 " elements",
                 stencil.taps, stencil.dilation, room);
  return 1;
}

// Returns (positions, taps), and in `origin` where the first position starts.
static const Layout *slide(Algebra *algebra, const Layout *mode, Stencil stencil, Stride *origin) {
  // Even a leaf of extent 1 keeps its stride: that is what tells its padding from it.
  if (mode->leaf_count > 1) mode = layout_coalesce(algebra, mode, NULL);
  mode = layout_pack(algebra, layout_leaves(algebra, mode));
  const int64_t positions = count_positions(algebra, mode->size, stencil);
  if ((stencil.before || stencil.after) && (mode->modes.count || mode->kind == STRIDE_F2)) {
    algebra_refuse(algebra, "pad the tensor itself, or make this mode contiguous",
                   "padding needs a mode with one constant stride, unlike %s",
                   layout_quote(algebra, mode));
  }
  if (algebra->failed) return layout_unit();
  *origin = stride_times(algebra, mode->stride, -stencil.before);
  const Layout *window =
      layout_pair(algebra, layout_leaf(algebra, positions, stride_of(stencil.step)),
                  layout_leaf(algebra, stencil.taps, stride_of(stencil.dilation)));
  return layout_compose(algebra, mode, window);
}

const Layout *layout_stencil_divide(Algebra *algebra, const Layout *layout, Stencil stencil) {
  Stride origin = stride_of(0);
  const Layout *windows = slide(algebra, layout, stencil, &origin);
  return layout_shift(algebra, layout_framed(algebra, windows, layout->frame), origin);
}

const Layout *layout_im2col(Algebra *algebra, const Layout *layout, const Stencil *stencils) {
  const size_t rank = layout_rank(layout);
  if (rank < 3) {
    algebra_refuse(algebra, "give the batch, each spatial extent and the channels a mode",
                   "%s does not have the modes (N, spatial..., C)", layout_quote(algebra, layout));
    return layout;
  }
  Stride *origins = NEW_ARRAY(algebra->arena, Stride, rank - 2);
  Layouts positions = {0};
  Layouts taps = {0};
  for (size_t i = 0; i < rank - 2; i++) {
    const Layout *windows = slide(algebra, layout_mode(layout, i + 1), stencils[i], &origins[i]);
    LIST_PUSH(algebra->arena, positions, layout_mode(windows, 0));
    LIST_PUSH(algebra->arena, taps, layout_mode(windows, 1));
  }
  const Layout *rows =
      layout_pair(algebra, layout_mode(layout, 0), layout_tuple(algebra, positions));
  const Layout *columns =
      layout_pair(algebra, layout_tuple(algebra, taps), layout_mode(layout, rank - 1));
  const Layout *matrix = layout_framed(algebra, layout_pair(algebra, rows, columns), layout->frame);
  for (size_t i = 0; i < rank - 2; i++) matrix = layout_shift(algebra, matrix, origins[i]);
  return matrix;
}
