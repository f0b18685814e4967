// Any text, taken both as ncu's report and as nvdisasm's listing, gives counters and lines or none.
#include "fuzz.h"
#include "profile/counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const SYMBOLS[] = {"fuzzed", NULL};
  SCRATCH(arena);
  const char *text = str_sanitize(arena, (const char *)data, size);
  Json *stages = json_array(arena);
  json_push_object(stages);
  StallSamples samples = {0};
  counters_from_report(text, strings_of(SYMBOLS), stages, &samples);
  SourceFile file = {.path = "kernels/a.cu", .written = text};
  stalls_by_line(arena, samples, text, SYMBOLS[0], (Sources){&file, 1, 0});
  return 0;
}
