// Which thread holds which element in the tensor cores' instructions.
#pragma once

#include "layout/term.h"

// `tv` maps (thread, value) to an index into the tile, with rows fastest. A thread's values are in
// the order of its registers, and within a register from the low bits up.
typedef struct {
  const Layout *tv;
  int64_t rows, columns;
} Fragment;

// Names are such as "mma.m16n8k16.bf16.a", "wgmma.m64n128k16.f16.c" and "ldmatrix.x4.trans".
// `n` stands for the N in "m64nNk16", and is otherwise 0.
Fragment fragment_find(Algebra *algebra, const char *name, int64_t n);
