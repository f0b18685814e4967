// Probes: the code that is put into a kernel's PTX so that each warp logs its marks.
//
// A log is a table of 32-bit words with a column for each warp, so that a warp needs only one
// register to keep its place. From the top, a column holds:
//   the low word of the GPU's timer in nanoseconds, and the SM's clock, at the warp's start;
//   for each mark that it passed: the clock << 8 | the mark's index;
//   the SM's number << 8 | CODE_END;
//   the clock and the timer at its end.
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef enum { MARK_ROLE, MARK_WORK, MARK_WAIT } MarkKind;

typedef struct {
  MarkKind kind;
  const char *name;
} Mark;

typedef LIST(Mark) Marks;

enum { MAX_MARKS = 120, CODE_END = 254, CODE_BITS = 8, OPENING_ROWS = 2, CLOSING_ROWS = 3 };

// The parameters that a kernel gains after its own. The first is a pointer, and the rest are u32.
typedef enum {
  PROBE_LOG,
  PROBE_ROW_BYTES,
  PROBE_LIMIT_BYTES,  // no mark is logged at this offset or beyond
  PROBE_SHIFT,        // one block in each run of 1 << shift is logged
  PROBE_PARAMETERS
} ProbeParameter;

// The block that is logged in this run of blocks. Its place in the run varies, so that the choice
// does not keep step with the rows of a grid or the ranks of a cluster.
static inline int64_t probes_block(int64_t run, int shift) {
  return (run << shift) + run % (INT64_C(1) << shift);
}

// The PTX with probes in the kernels that `symbols` names. Their marks are added to `marks`, and
// the names of marks in functions that were not inlined to `unseen`. NULL if there are too many.
const char *probes_insert(Arena *arena, const char *ptx, Strings symbols, Marks *marks,
                          Strings *unseen, Error *error);
