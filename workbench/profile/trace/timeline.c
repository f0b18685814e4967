#include "profile/trace/timeline.h"

#include <math.h>
#include <string.h>

enum { CODE_MASK = (1 << CODE_BITS) - 1, MARK_CLOCK_MASK = (1 << (32 - CODE_BITS)) - 1 };
enum { MAX_SMS = 1024 };

typedef struct {
  LogHeader header;  // both of its counters wrap, so only differences mean anything
  bool ended;        // if not, its warp was not logged, and the rest means nothing
  int64_t marks;
  const char *first_mark;
  int64_t row_bytes;
} Column;

static uint32_t mark_word(const Column *column, int64_t index) {
  uint32_t word;
  memcpy(&word, column->first_mark + index * column->row_bytes, sizeof word);
  return word;
}

static Column read_column(Bytes words, const LogLayout *log, int64_t index, Marks marks) {
  const char *top = words.data + log->offset_bytes;
  const int64_t row_bytes = log_row_bytes(log);
  const int64_t place = index * (int64_t)sizeof(uint32_t);
  Column column = {.first_mark = top + HEADER_ROWS * row_bytes + place, .row_bytes = row_bytes};
  memcpy(&column.header, top + index * (int64_t)sizeof(LogHeader), sizeof(LogHeader));
  const int64_t end_row = column.header.end_offset / row_bytes;
  column.ended = column.header.end_offset % row_bytes == place && end_row >= HEADER_ROWS &&
                 end_row <= log->rows;
  while (column.ended && column.marks < end_row - HEADER_ROWS &&
         (mark_word(&column, column.marks) & CODE_MASK) < marks.count)
    column.marks++;
  return column;
}

// The timer moves in coarse steps, which even out over many warps.
static double measure_clock_mhz(const Column *columns, int64_t count) {
  double cycles = 0;
  double ns = 0;
  for (const Column *column = columns; column < columns + count; column++) {
    if (!column->ended) continue;
    cycles += (uint32_t)(column->header.end_clock - column->header.start_clock);
    ns += (uint32_t)(column->header.end_ns - column->header.start_ns);
  }
  return cycles > 0 && ns > 0 ? cycles / ns * 1e3 : NAN;
}

typedef struct {
  Arena *arena;
  Marks marks;
  const LogLayout *log;
  StageTrack *stage;
  bool has_origin;
  uint32_t origin_ns;
} Reader;

static void begin_visit(WarpTrack *warp, int region, double start_us) {
  if (warp->visits.count) warp->visits.items[warp->visits.count - 1].end_us = start_us;
  warp->visits.items[warp->visits.count++] = (Visit){region, start_us, warp->end_us};
}

static WarpTrack read_warp(const Reader *reader, const Column *column, int index, double start_us) {
  const double mhz = reader->stage->clock_mhz;
  const uint32_t life = column->header.end_clock - column->header.start_clock;
  WarpTrack warp = {index, NO_ROLE, start_us, start_us + life / mhz, .visits = {0}};
  warp.visits.capacity = (size_t)column->marks + 1;
  warp.visits.items = NEW_ARRAY(reader->arena, Visit, warp.visits.capacity);
  begin_visit(&warp, REGION_UNMARKED, start_us);

  uint64_t elapsed = 0;
  for (int64_t i = 0; i < column->marks; i++) {
    const uint32_t word = mark_word(column, i);
    const int mark = (int)(word & CODE_MASK);
    if (reader->marks.items[mark].kind == MARK_ROLE) {
      warp.role = mark;
      continue;
    }
    elapsed += ((word >> CODE_BITS) - column->header.start_clock - elapsed) & MARK_CLOCK_MASK;
    elapsed = MIN_OF(elapsed, life);
    begin_visit(&warp, mark, start_us + (double)elapsed / mhz);
  }
  if (column->marks == reader->log->rows - HEADER_ROWS) {
    warp.visits.items[warp.visits.count - 1].region = REGION_UNLOGGED;
    reader->stage->cut_short = true;
  } else if (warp.visits.count > 1 && life - elapsed > MARK_CLOCK_MASK) {
    reader->stage->may_have_gap = true;
  }
  return warp;
}

// The timer places a block among the others. Within it, the SM's clock is finer.
static void read_block(Reader *reader, const Column *columns, int64_t index) {
  BlockTrack block = {.index = index, .start_us = INFINITY, .end_us = -INFINITY};
  const Column *anchor = NULL;
  for (int i = 0; i < reader->log->warps; i++) {
    const Column *column = &columns[i];
    if (!column->ended) continue;
    if (!anchor) anchor = column;
    if (!reader->has_origin) reader->origin_ns = column->header.start_ns;
    reader->has_origin = true;
    const double start_us = (int32_t)(anchor->header.start_ns - reader->origin_ns) / 1e3 +
                            (int32_t)(column->header.start_clock - anchor->header.start_clock) /
                                reader->stage->clock_mhz;
    const WarpTrack warp = read_warp(reader, column, i, start_us);
    LIST_PUSH(reader->arena, block.warps, warp);
    block.sm = (int)(column->header.sm % MAX_SMS);
    block.start_us = fmin(block.start_us, warp.start_us);
    block.end_us = fmax(block.end_us, warp.end_us);
  }
  if (!anchor) return;
  StageTrack *stage = reader->stage;
  LIST_PUSH(reader->arena, stage->blocks, block);
  stage->start_us = fmin(stage->start_us, block.start_us);
  stage->end_us = fmax(stage->end_us, block.end_us);
}

static void read_stage(Reader *reader, Bytes words) {
  const LogLayout *log = reader->log;
  const int64_t count = log_columns(log);
  *reader->stage = (StageTrack){log->kernel, log->blocks, .clock_mhz = NAN, NAN, NAN};
  if (log->offset_bytes + log->rows * log_row_bytes(log) > (int64_t)words.size) return;
  Column *columns = NEW_ARRAY(reader->arena, Column, (size_t)count);
  for (int64_t i = 0; i < count; i++) columns[i] = read_column(words, log, i, reader->marks);
  reader->stage->clock_mhz = measure_clock_mhz(columns, count);
  for (int64_t run = 0; run < count / log->warps; run++)
    read_block(reader, columns + run * log->warps, probes_block(run, log->shift));
}

static void shift_stage(StageTrack *stage, double by_us) {
  stage->start_us += by_us;
  stage->end_us += by_us;
  EACH (block, stage->blocks) {
    block->start_us += by_us;
    block->end_us += by_us;
    EACH (warp, block->warps) {
      warp->start_us += by_us;
      warp->end_us += by_us;
      EACH (visit, warp->visits) {
        visit->start_us += by_us;
        visit->end_us += by_us;
      }
    }
  }
}

Timeline timeline_read(Arena *arena, Bytes words, const LogLayout *logs, int stage_count,
                       Marks marks) {
  Timeline timeline = {.marks = marks};
  Reader reader = {.arena = arena, .marks = marks};
  double first_us = 0;
  for (int i = 0; i < stage_count; i++) {
    reader.log = &logs[i];
    reader.stage = LIST_ADD(arena, timeline.stages);
    read_stage(&reader, words);
    first_us = fmin(first_us, reader.stage->start_us);
  }
  EACH (stage, timeline.stages) shift_stage(stage, -first_us);
  return timeline;
}

const char *timeline_region_name(const Timeline *timeline, int region) {
  if (region == REGION_UNLOGGED) return "(not logged)";
  return region == REGION_UNMARKED ? "(unmarked)" : timeline->marks.items[region].name;
}

const char *timeline_role_name(const Timeline *timeline, int role) {
  return role == NO_ROLE ? "(no role)" : timeline->marks.items[role].name;
}

bool timeline_region_waits(const Timeline *timeline, int region) {
  return region < MAX_MARKS && timeline->marks.items[region].kind == MARK_WAIT;
}

static int compare_blocks(const void *left, const void *right) {
  const BlockTrack *a = *(const BlockTrack *const *)left;
  const BlockTrack *b = *(const BlockTrack *const *)right;
  const double longer_us = (a->end_us - a->start_us) - (b->end_us - b->start_us);
  if (longer_us > 0 || longer_us < 0) return longer_us > 0 ? 1 : -1;
  return ORDER_OF(a->index, b->index);
}

const BlockTrack **timeline_rank_blocks(Arena *arena, const StageTrack *stage) {
  LIST(const BlockTrack *) ranked = {0};
  EACH (block, stage->blocks) LIST_PUSH(arena, ranked, block);
  LIST_SORT(ranked, compare_blocks);
  return ranked.items;
}

SmSpans timeline_sm_spans(Arena *arena, const StageTrack *stage) {
  SmSpans spans = {0};
  if ((int64_t)stage->blocks.count < stage->grid_blocks) return spans;
  SmSpan by_number[MAX_SMS];
  for (int sm = 0; sm < MAX_SMS; sm++) by_number[sm] = (SmSpan){sm, NAN, NAN};
  EACH (block, stage->blocks) {
    SmSpan *span = &by_number[block->sm];
    span->start_us = fmin(span->start_us, block->start_us);
    span->end_us = fmax(span->end_us, block->end_us);
  }
  for (int sm = 0; sm < MAX_SMS; sm++) {
    if (!isnan(by_number[sm].end_us)) LIST_PUSH(arena, spans, by_number[sm]);
  }
  return spans;
}
