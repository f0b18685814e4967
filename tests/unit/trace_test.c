// From the words that warps logged to a trace's figures, with clocks whose values are known.
#include <math.h>
#include <string.h>

#include "profile/trace/summary.h"
#include "unit.h"

enum { BLOCKS = 2, COLUMNS = 8, ROWS = HEADER_ROWS + 7, CYCLES_PER_NS = 2 };
enum { ROLE, WAIT, WORK };

typedef struct {
  int mark;
  uint32_t after_ns;
} Event;

typedef uint32_t Log[ROWS][COLUMNS];

// Both counters wrap while the warp runs.
static void log_warp(Log log, int block, uint32_t start_ns, const Event *events, int count,
                     uint32_t life_ns) {
  const uint32_t ns = UINT32_MAX - 500 + start_ns;
  const uint32_t clock = UINT32_MAX - 1000 * (uint32_t)(block + 1);
  for (int i = 0; i < count; i++) {
    const uint32_t time = events[i].mark == ROLE ? 0 : clock + CYCLES_PER_NS * events[i].after_ns;
    log[HEADER_ROWS + i][block] = time << CODE_BITS | (uint32_t)events[i].mark;
  }
  const LogHeader header = {
      .start_ns = ns,
      .start_clock = clock,
      .sm = (uint32_t)block,
      .end_ns = ns + life_ns,
      .end_clock = clock + CYCLES_PER_NS * life_ns,
      .end_offset = sizeof(uint32_t) * (uint32_t)((HEADER_ROWS + count) * COLUMNS + block),
  };
  memcpy(log[block], &header, sizeof header);
}

static Timeline read_log(Arena *arena, Log log) {
  static Mark marks[] = {{MARK_ROLE, "loader"}, {MARK_WAIT, "empty"}, {MARK_WORK, "load"}};
  const LogLayout layout = {"kernel", BLOCKS, .warps = 1, .rows = ROWS};
  return timeline_read(arena, (Bytes){(const char *)log, sizeof(Log)}, &layout, 1,
                       (Marks){marks, COUNT_OF(marks), 0});
}

static void assert_figure(const Json *json, const char *key, double expected) {
  if (!(fabs(json_get_number(json, key) - expected) < 1e-4 * fmax(expected, 1)))
    fail_msg("%s is %g, not %g", key, json_get_number(json, key), expected);
}

static void figures_come_out_as_they_were_logged(void **state) {
  (void)state;
  SCRATCH(arena);
  Log log;
  memset(log, 0xFF, sizeof log);
  const Event slow[] = {{ROLE, 0}, {WAIT, 1000}, {WORK, 4000}, {WAIT, 6000}, {WORK, 7000}};
  const Event quick[] = {{ROLE, 0}, {WAIT, 1000}, {WORK, 2000}};
  log_warp(log, 0, 1000, slow, COUNT_OF(slow), 9000);
  log_warp(log, 1, 0, quick, COUNT_OF(quick), 4000);
  const Timeline timeline = read_log(arena, log);
  const Json *stage = summary_of_stage(arena, &timeline, timeline.stages.items, true);
  assert_figure(stage, "clock_mhz", 2000);
  assert_figure(stage, "start_us", 0);
  assert_figure(stage, "time_us", 10);
  assert_figure(stage, "startup_us", 0.5);
  assert_figure(stage, "tail_us", 3);
  assert_figure(stage, "quickest_block_us", 4);

  const Json *role = json_first(json_get(stage, "roles"));
  assert_figure(role, "wait_share", 5.0 / 13);
  assert_figure(role, "startup_us", 3);
  const Json *wait = json_at(json_get(role, "regions"), 1);
  assert_figure(wait, "count", 1.5);
  assert_figure(wait, "first_us", 2);
  assert_figure(wait, "typical_us", 1);
  assert_figure(wait, "longest_us", 3);
  assert_figure(wait, "total_us", 2.5);
  assert_figure(wait, "least_us", 1);
  assert_figure(wait, "most_us", 4);
  assert_string_equal(json_get_text(json_first(json_get(stage, "lanes")), "cells"),
                      ".......aaaaaaaaaaaaaaaaaaaaaAAAAAAAAAAAAAAAaaaaaaaAAAAAAAAAAAAAA");
}

static void a_full_log_and_a_long_silence_are_noticed(void **state) {
  (void)state;
  SCRATCH(arena);
  Log log;
  memset(log, 0xFF, sizeof log);
  const Event events[ROWS - HEADER_ROWS] = {{WORK, 1}, {WAIT, 2}, {WORK, 3}, {WAIT, 4},
                                            {WORK, 5}, {WAIT, 6}, {WORK, 7}};
  log_warp(log, 0, 0, events, COUNT_OF(events), 100);
  const StageTrack *full = read_log(arena, log).stages.items;
  assert_true(full->cut_short && !full->may_have_gap && full->blocks.count == 1);
  assert_int_equal(full->blocks.items->warps.items->visits.items[COUNT_OF(events)].region,
                   REGION_UNLOGGED);

  log_warp(log, 0, 0, events, 1, 20 * 1000 * 1000);
  const StageTrack *silent = read_log(arena, log).stages.items;
  assert_true(!silent->cut_short && silent->may_have_gap);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(figures_come_out_as_they_were_logged),
      cmocka_unit_test(a_full_log_and_a_long_silence_are_noticed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
