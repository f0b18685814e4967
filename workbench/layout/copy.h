// Planning the copy dst[D(i)] = src[S(i)].
#pragma once

#include "layout/term.h"

enum { MAX_ACCESS_BYTES = 16 };

// The same copy as a nest of loops: mode k of both layouts is loop k. They come by rising step in
// the destination. A loop is a leaf on both sides, unless the two shapes have no common cut in it.
typedef struct {
  const Layout *src, *dst;
  int64_t run;     // elements that are contiguous on both sides; the first loop, if above 1
  int64_t vector;  // elements that one aligned instruction can move
} CopyPlan;

// Refuses exactly when some destination has two different sources, or that cannot be decided.
CopyPlan copy_plan(Algebra *algebra, const Layout *src, const Layout *dst, int64_t element_bytes);

// A tiler for a plan's two layouts, with an extent for each loop. A tile covers about `src_run`
// elements along the source's smallest strides and `dst_run` along the destination's, and grows
// towards their product where the two coincide.
const Term *copy_tile(Algebra *algebra, const Layout *src, const Layout *dst, int64_t src_run,
                      int64_t dst_run);

// The most elements, a power of two within 16 bytes, such that each aligned group of that many
// indices has consecutive, aligned values.
int64_t layout_vector_width(Algebra *algebra, const Layout *layout, int64_t element_bytes);

bool need_element_bytes(Algebra *algebra, int64_t element_bytes);
