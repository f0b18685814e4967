#include "profile/trace/perfetto.h"

#include "base/json.h"

enum { MOST_VISITS = 200000, MOST_BLOCKS = 256 };  // of all stages together

typedef struct {
  Arena *arena;
  const Timeline *timeline;
  Text text;
  int processes;
  const char *regions[REGION_COUNT];  // their names in JSON, once they are needed
} Writer;

static const char *quoted(const Writer *writer, const char *text) {
  return json_print(writer->arena, json_string(writer->arena, text));
}

static void begin_process(Writer *writer, const char *name) {
  writer->processes++;
  text_printf(&writer->text,
              "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":%s}}",
              writer->processes > 1 ? "," : "", writer->processes, quoted(writer, name));
}

// Threads count from 1, as 0 is the idle thread to a viewer.
static void name_thread(Writer *writer, size_t thread, const char *name) {
  text_printf(&writer->text,
              ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%zu,"
              "\"args\":{\"name\":%s}}",
              writer->processes, thread + 1, quoted(writer, name));
}

// Both ends are rounded to nanoseconds, so that neighbours never overlap.
static void write_slice(Writer *writer, size_t thread, const char *quoted_name,
                        const char *category, double start_us, double end_us) {
  const long long start_ns = (long long)(start_us * 1e3);
  const long long end_ns = (long long)(end_us * 1e3);
  text_printf(&writer->text,
              ",\n{\"ph\":\"X\",\"name\":%s,\"cat\":\"%s\",\"pid\":%d,\"tid\":%zu,"
              "\"ts\":%.3f,\"dur\":%.3f}",
              quoted_name, category, writer->processes, thread + 1, (double)start_ns / 1e3,
              (double)(end_ns - start_ns) / 1e3);
}

static int compare_places(const void *left, const void *right) {
  const BlockTrack *a = *(const BlockTrack *const *)left;
  const BlockTrack *b = *(const BlockTrack *const *)right;
  if (a->sm != b->sm) return a->sm > b->sm ? 1 : -1;
  return ORDER_OF(a->start_us, b->start_us);
}

// Slices of one thread may not overlap, so an SM gets a row for each block that it holds at once.
static void write_sms(Writer *writer, const StageTrack *stage) {
  Arena *arena = writer->arena;
  LIST(const BlockTrack *) blocks = {0};
  EACH (block, stage->blocks) LIST_PUSH(arena, blocks, block);
  LIST_SORT(blocks, compare_places);
  begin_process(writer, stage->kernel);
  LIST(double) row_ends_us = {0};
  size_t first_row = 0;
  for (size_t i = 0; i < blocks.count; i++) {
    const BlockTrack *block = blocks.items[i];
    if (i && block->sm != blocks.items[i - 1]->sm) first_row = row_ends_us.count;
    size_t row = first_row;
    while (row < row_ends_us.count && row_ends_us.items[row] > block->start_us) row++;
    if (row == row_ends_us.count) {
      LIST_PUSH(arena, row_ends_us, 0);
      name_thread(writer, row, str_format(arena, "SM %d", block->sm));
    }
    row_ends_us.items[row] = block->end_us;
    write_slice(writer, row, str_format(arena, "\"block %lld\"", (long long)block->index), "block",
                block->start_us, block->end_us);
  }
}

// Returns how many visits that was.
static size_t write_block(Writer *writer, const StageTrack *stage, const BlockTrack *block,
                          const char *note) {
  Arena *arena = writer->arena;
  const Timeline *timeline = writer->timeline;
  begin_process(writer, str_format(arena, "%s, block %lld on SM %d%s", stage->kernel,
                                   (long long)block->index, block->sm, note));
  size_t visits = 0;
  EACH (warp, block->warps) {
    const size_t thread = (size_t)warp->index;
    const char *role = timeline_role_name(timeline, warp->role);
    name_thread(writer, thread, str_format(arena, "warp %d: %s", warp->index, role));
    EACH (visit, warp->visits) {
      const char **name = &writer->regions[visit->region];
      if (!*name) *name = quoted(writer, timeline_region_name(timeline, visit->region));
      write_slice(writer, thread, *name,
                  timeline_region_waits(timeline, visit->region) ? "wait" : "work", visit->start_us,
                  visit->end_us);
    }
    visits += warp->visits.count;
  }
  return visits;
}

static void write_blocks(Writer *writer, const StageTrack *stage) {
  const size_t stages = writer->timeline->stages.count;
  const BlockTrack **ranked = timeline_rank_blocks(writer->arena, stage);
  const BlockTrack *slowest = ranked[stage->blocks.count - 1];
  const BlockTrack *typical = ranked[stage->blocks.count / 2];
  size_t visits = write_block(writer, stage, slowest, " (the slowest)");
  if (typical != slowest) visits += write_block(writer, stage, typical, " (typical)");
  for (size_t i = 0; i < MIN_OF(stage->blocks.count, MOST_BLOCKS / stages); i++) {
    const BlockTrack *block = &stage->blocks.items[i];
    if (block != slowest && block != typical && visits < MOST_VISITS / stages)
      visits += write_block(writer, stage, block, "");
  }
}

Bytes perfetto_text(Arena *arena, const Timeline *timeline) {
  Writer writer = {arena, timeline, text_open(arena), .processes = 0};
  text_append(&writer.text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
  EACH (stage, timeline->stages) {
    if (stage->blocks.count && stage->clock_mhz > 0) write_sms(&writer, stage);
  }
  EACH (stage, timeline->stages) {
    if (stage->blocks.count && stage->clock_mhz > 0) write_blocks(&writer, stage);
  }
  text_append(&writer.text, "\n]}\n");
  return (Bytes){writer.text.data, writer.text.length};
}
