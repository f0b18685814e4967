// Probes: the code that is put into a kernel's PTX so that each warp logs its marks.
//
// A log is a table of 32-bit words with a column for each warp, so that a warp needs only one
// register to keep its place. A row's size is a power of two. The first rows hold a LogHeader for
// each column, one after another. Below them, a column has a word for each mark that its warp
// passed: the clock << 8 | the mark's index. A role's word has no clock.
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef enum { MARK_ROLE, MARK_WORK, MARK_WAIT } MarkKind;

typedef struct {
  MarkKind kind;
  const char *name;
} Mark;

typedef LIST(Mark) Marks;

// A header fills one sector of L2. The warp's start brings that in, so its end finds it there.
typedef struct {
  uint32_t start_ns, start_clock;  // the low word of the GPU's timer, and the SM's clock
  uint32_t sm, unused;
  uint32_t end_ns, end_clock;
  uint32_t end_offset;  // in the log, of the word that a further mark would have taken
  uint32_t also_unused;
} LogHeader;

enum { MAX_MARKS = 120, CODE_BITS = 8, HEADER_ROWS = sizeof(LogHeader) / sizeof(uint32_t) };

// The parameters that a kernel gains after its own. The first is a pointer, and the rest are u32.
typedef enum {
  PROBE_LOG,
  PROBE_ROW_BYTES,
  PROBE_LIMIT_BYTES,  // the log's size
  PROBE_SHIFT,        // one block in each run of 1 << shift is logged
  PROBE_PARAMETERS
} ProbeParameter;

// What the probes must know of a launch.
typedef struct {
  uint32_t grid[3], block[3];
  uint32_t row_bytes, limit_bytes, shift;
} ProbedLaunch;

typedef struct {
  const char *symbol;
  // If all its launches are alike, their figures become constants in the probes. Otherwise this is
  // NULL, and the probes read them as they run, which delays each warp's start.
  const ProbedLaunch *launch;
} ProbedKernel;

typedef LIST(ProbedKernel) ProbedKernels;

// The block that is logged in this run of blocks. Its place in the run varies, so that the choice
// does not keep step with the rows of a grid or the ranks of a cluster.
static inline int64_t probes_block(int64_t run, int shift) {
  return (run << shift) + run % (INT64_C(1) << shift);
}

// The PTX with probes in these kernels. Their marks are added to `marks`, and the names of marks in
// functions that were not inlined to `unseen`. NULL if there are too many.
const char *probes_insert(Arena *arena, const char *ptx, ProbedKernels kernels, Marks *marks,
                          Strings *unseen, Error *error);
