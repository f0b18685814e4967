// Any text can be given probes, and any bytes that a kernel left in its log make a trace. In the
// input, a zero byte parts the two.
#include <string.h>

#include "fuzz.h"
#include "profile/trace/perfetto.h"
#include "profile/trace/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ProbedKernel kernel = {"fuzzed", NULL};
  SCRATCH(arena);
  const char *text = arena_copy(arena, data, size);
  Marks marks = {0};
  Strings unseen = {0};
  Error error;
  if (!probes_insert(arena, text, (ProbedKernels){&kernel, 1, 0}, &marks, &unseen, &error))
    return 0;

  const size_t skipped = MIN_OF(strlen(text) + 1, size);
  const Bytes words = {text + skipped, size - skipped};
  const LogLayout log = {"fuzzed", .blocks = 3, .warps = 2, .shift = 1, .rows = 12};
  const Timeline timeline = timeline_read(arena, words, &log, 1, marks);
  summary_of_stage(arena, &timeline, timeline.stages.items, true);
  summary_picture(arena, &timeline, timeline.stages.items);
  const Bytes events = perfetto_text(arena, &timeline);
  if (!json_parse(arena, events.data, events.size, NULL, &error)) __builtin_trap();
  return 0;
}
