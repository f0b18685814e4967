// A timeline: what each logged warp of one launch did when. Times count from the first warp's
// start.
#pragma once

#include "base/file.h"
#include "profile/trace/probes.h"

// Where one stage's log lies, and its size. probes.h says what it holds.
typedef struct {
  const char *kernel;
  int64_t blocks;  // of the whole grid
  int64_t warps;   // of a block
  int shift;
  int64_t rows;
  int64_t offset_bytes;
} LogLayout;

static inline int64_t log_columns(const LogLayout *log) {
  return (((log->blocks - 1) >> log->shift) + 1) * log->warps;
}

static inline int64_t log_row_bytes(const LogLayout *log) {
  int64_t bytes = sizeof(LogHeader);  // at least, so that the headers of the next log are aligned
  while (bytes < log_columns(log) * (int64_t)sizeof(uint32_t)) bytes *= 2;
  return bytes;
}

// A region is the index of its mark, or one of these. A role is an index too, or NO_ROLE.
enum {
  REGION_UNMARKED = MAX_MARKS,  // before a warp's first mark
  REGION_UNLOGGED,              // after its log was full
  REGION_COUNT,
  NO_ROLE = MAX_MARKS,
};

// One stay of a warp in a region.
typedef struct {
  int region;
  double start_us, end_us;
} Visit;

typedef struct {
  int index;  // in its block
  int role;
  double start_us, end_us;
  LIST(Visit) visits;  // they fill that time
} WarpTrack;

typedef struct {
  int64_t index;  // in the grid, with x running fastest
  int sm;
  double start_us, end_us;
  LIST(WarpTrack) warps;
} BlockTrack;

// From the start of an SM's first block to the end of its last.
typedef struct {
  int sm;
  double start_us, end_us;
} SmSpan;

typedef LIST(SmSpan) SmSpans;

typedef struct {
  const char *kernel;
  int64_t grid_blocks;
  double clock_mhz;
  double start_us, end_us;
  bool cut_short;     // some warp passed more marks than its log holds
  bool may_have_gap;  // marks may have been further apart than their part of the clock can tell
  LIST(BlockTrack) blocks;
} StageTrack;

typedef struct {
  Marks marks;
  LIST(StageTrack) stages;
} Timeline;

// `words` is the whole buffer, which a kernel has written: nothing in it is trusted.
Timeline timeline_read(Arena *arena, Bytes words, const LogLayout *logs, int stage_count,
                       Marks marks);

const char *timeline_region_name(const Timeline *timeline, int region);
const char *timeline_role_name(const Timeline *timeline, int role);
bool timeline_region_waits(const Timeline *timeline, int region);

// The stage's blocks from the quickest to the slowest.
const BlockTrack **timeline_rank_blocks(Arena *arena, const StageTrack *stage);

// In the order of the SMs' numbers. None unless every block was logged.
SmSpans timeline_sm_spans(Arena *arena, const StageTrack *stage);
