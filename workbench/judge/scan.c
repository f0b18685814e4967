#include "judge/scan.h"

#include <assert.h>

#include "base/install.h"

EMBED_TEXT(SCAN_SOURCE, "judge/scan.cu");
EMBED_TEXT(ELEMENTS_SOURCE, "judge/elements.h");
EMBED_TEXT(NUMBER_SOURCE, "program/number.h");
static_assert(sizeof(Counts) == TALLY_FIELDS * sizeof(Bits), "counts are merged as an array");

typedef enum {
  KERNEL_FILL,
  KERNEL_COMPARE,
  KERNEL_ERASE,
  KERNEL_MATCH,
  KERNEL_TOUCH,
  KERNEL_PIN,
  KERNEL_UNPIN,
  KERNEL_COPY,
  KERNEL_WATCH
} ScanKernel;

// The sources are part of the binary, so no workspace can replace them.
Unit scan_unit(Arena *arena, const char *arch) {
  static const char *const KERNELS[] = {"fill", "compare", "erase", "match", "touch",
                                        "pin",  "unpin",   "copy",  "watch", NULL};
  const SourceFile files[] = {
      {.path = "judge/scan.cu", .text = SCAN_SOURCE},
      {.path = "judge/elements.h", .text = ELEMENTS_SOURCE},
      {.path = "program/number.h", .text = NUMBER_SOURCE},
  };
  Unit unit = {.language = LANGUAGE_CUDA, .arch = arch, .kernels = strings_of(KERNELS)};
  for (size_t i = 0; i < COUNT_OF(files); i++) LIST_PUSH(arena, unit.sources, files[i]);
  return unit;
}

void *scan_pointer(const Scanner *scanner, uint64_t address) {
  if (scanner->module || !address) return (void *)(uintptr_t)address;
  return scanner->executor->ops->host_pointer(scanner->executor, address);
}

static bool on_device(const Scanner *scanner, ScanKernel kernel, void *task) {
  if (scanner->module)
    scanner->executor->ops->call(scanner->executor, scanner->module, (int)kernel, task, 0);
  return scanner->module;
}

void scan_fill(const Scanner *scanner, Fill task) {
  if (on_device(scanner, KERNEL_FILL, &task)) return;
  for (Index index = 0; index < task.count; index++) fill_element(&task, index);
}

void scan_compare(const Scanner *scanner, Compare task) {
  if (on_device(scanner, KERNEL_COMPARE, &task)) return;
  for (Index index = 0; index < task.geometry.elements; index++)
    compare_element(&task, index, &task.tally->counts);
}

void scan_erase(const Scanner *scanner, Compare task) {
  if (on_device(scanner, KERNEL_ERASE, &task)) return;
  for (Index index = 0; index < task.geometry.elements; index++) erase_element(&task, index);
}

void scan_match(const Scanner *scanner, Match task) {
  if (!task.bytes || on_device(scanner, KERNEL_MATCH, &task)) return;
  for (Index word = 0; 8 * word < task.bytes; word++) match_word(&task, word, &task.tally->counts);
}

void scan_touch(const Scanner *scanner, const Memory *memory) {
  Touch task = {scan_pointer(scanner, memory->address), (Index)memory->bytes};
  on_device(scanner, KERNEL_TOUCH, &task);
}

// A line that a kernel marked evict-last outlives any amount of ordinary traffic. Only lines with
// the same mark push it out, and those are then made ordinary.
void scan_flush(const Scanner *scanner, const Memory *memory) {
  Touch half = {scan_pointer(scanner, memory->address), (Index)memory->bytes / 2};
  on_device(scanner, KERNEL_PIN, &half);
  on_device(scanner, KERNEL_UNPIN, &half);
  scan_touch(scanner, memory);
}

// Many short threads reach a higher bandwidth than a few that loop.
void scan_copy(const Scanner *scanner, Copy task) {
  scanner->executor->ops->call(scanner->executor, scanner->module, KERNEL_COPY, &task,
                               (size_t)task.bytes / 16);
}

void scan_watch(const Scanner *scanner, const Memory *scratch, Vigil *total) {
  Executor *executor = scanner->executor;
  uint64_t address = scratch->address;
  Vigil vigil = {0};
  if (!scanner->module) return;
  executor->ops->call(executor, scanner->module, KERNEL_WATCH, &address, 1);
  executor->ops->read(executor, &vigil, address, sizeof vigil);
  total->own_ns += vigil.own_ns;
  total->lost_ns += vigil.lost_ns;
}
