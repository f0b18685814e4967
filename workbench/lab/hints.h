// Hints: the instructions that change when a kernel's work is done, and never what it computes.
#pragma once

#include "base/text.h"

// C++ source without the asm statements that are one hint each. Their operands are still evaluated,
// so the compiler drops only the code that served nothing else.
const char *hints_remove(Arena *arena, const char *source);
