// The operations on layouts. Each meets the condition stated here exactly, or refuses and says
// which of its requirements failed. R stands for the result.
//
// A tiler is a layout, an integer n for n:1, `_` for "leave as it is", or a tuple of tilers, which
// applies mode by mode. Operations that only rearrange the domain keep the frame.
#pragma once

#include "layout/term.h"

// evaluate.c
// The value at an index. Past the size, the last leaf runs on. Not for coordinate strides.
int64_t layout_at(Algebra *algebra, const Layout *layout, int64_t index);

// The value, an integer or a coordinate, at an index or a coordinate.
const Term *layout_evaluate(Algebra *algebra, const Layout *layout, const Term *coordinate);

// The modes under the blanks, with the value of the rest added to the origin.
const Layout *layout_slice(Algebra *algebra, const Layout *layout, const Term *coordinate);

// The same layout, with `step` added to its origin.
const Layout *layout_shift(Algebra *algebra, const Layout *layout, Stride step);

// Greatest value - least value + 1. With a frame or F2 strides, the greatest value + 1.
int64_t layout_cosize(Algebra *algebra, const Layout *layout);
bool coordinate_inside(Algebra *algebra, const Term *coordinate, const Layout *shape);

// compose.c
// Drops the leaves of extent 1, and joins each to the one before it if it continues that.
Leaves leaves_merge(Algebra *algebra, Leaves leaves);

// The same function with the fewest leaves. A tuple as `profile` keeps its modes apart; or NULL.
const Layout *layout_coalesce(Algebra *algebra, const Layout *layout, const Term *profile);

// R(i) = A(B(i)), and R's shape refines B's.
const Layout *layout_compose(Algebra *algebra, const Layout *a, const Layout *b);

// inverse.c
// R rises, and (A, R) takes no value twice and reaches at least to `extent`.
const Layout *layout_complement(Algebra *algebra, const Layout *a, int64_t extent);
const Layout *layout_right_inverse(Algebra *algebra, const Layout *a);  // A(R(i)) = i
const Layout *layout_left_inverse(Algebra *algebra, const Layout *a);   // A(R(A(i))) = A(i)
const Layout *layout_nullspace(Algebra *algebra, const Layout *a);      // each i with A(i) = 0

// The permutation of A's indices that visits its leaves by rising stride, with stride 0 last.
const Layout *layout_order(Algebra *algebra, const Layout *a);

// The indices on which every layout of either shape is linear.
const Layout *layout_common_domain(Algebra *algebra, const Layout *x, const Layout *y);

// Whether no value is taken twice. Refuses if only a very long enumeration could tell.
bool layout_is_injective(Algebra *algebra, const Layout *a);

// tile.c
const Layout *layout_compose_tiler(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_logical_divide(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_zipped_divide(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_tiled_divide(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_flat_divide(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_logical_product(Algebra *algebra, const Layout *a, const Term *tiler);
const Layout *layout_blocked_product(Algebra *algebra, const Layout *a, const Term *b);
const Layout *layout_raked_product(Algebra *algebra, const Layout *a, const Term *b);

// einfold.c
// Regroups modes by a pattern such as "(ab)c -> a(bc)".
const Layout *layout_einfold(Algebra *algebra, const char *pattern, const Layout *layout);

// stencil.c
typedef struct {
  int64_t taps, step, dilation;
  int64_t before, after;  // padding
} Stencil;

// (positions, taps), with the origin moved back by the padding.
const Layout *layout_stencil_divide(Algebra *algebra, const Layout *layout, Stencil stencil);

// From (N, spatial..., C) to ((N, (positions...)), ((taps...), C)), with a stencil for each
// spatial mode.
const Layout *layout_im2col(Algebra *algebra, const Layout *layout, const Stencil *stencils);
