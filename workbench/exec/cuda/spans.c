#include "exec/cuda/spans.h"

#include <math.h>

// A stage has the time of the rank that started it first. A link lasts until all its stages end.
static void add_to_part(const GraphOutline *outline, size_t part, double start_us, double end_us,
                        Span *span) {
  const bool is_first = isnan(span->stage_start_us[part]);
  if (is_first) span->stage_start_us[part] = start_us;
  if (is_first || outline->is_joined)
    span->stage_us[part] = fmax(span->stage_us[part], end_us - span->stage_start_us[part]);
}

// Nodes are counted back from the last, which is a kernel and so is sure to have a record.
static void find_parts(const GraphOutline *outline, Records records, Span *span) {
  const uint64_t origin_ns = records.items->start_ns;
  const size_t kernels = outline->parts.count;
  if (!kernels || kernels != outline->kernel_nodes.count) return;
  uint64_t last_node = 0;
  EACH (record, records) last_node = MAX_OF(last_node, record->node);
  const uint64_t first_node = last_node - outline->kernel_nodes.items[kernels - 1];
  EACH (record, records) {
    for (size_t i = 0; i < kernels; i++) {
      if (outline->kernel_nodes.items[i] != record->node - first_node) continue;
      add_to_part(outline, outline->parts.items[i], (double)(record->start_ns - origin_ns) / 1e3,
                  (double)(record->end_ns - origin_ns) / 1e3, span);
    }
  }
}

// When it is short of memory, CUPTI drops records or stamps them with 0.
static bool is_whole(const GraphOutline *outline, Records records) {
  size_t kernels = 0;
  EACH (record, records) kernels += record->is_kernel;
  return records.count && records.items->start_ns > 0 && kernels >= outline->parts.count;
}

Span span_of_records(const GraphOutline *outline, Records records) {
  Span span = span_of_no_parts();
  if (!is_whole(outline, records)) {
    span.span_us = NAN;
    return span;
  }
  uint64_t covered_until = records.items->start_ns;
  EACH (record, records) {
    const uint64_t from = MAX_OF(record->start_ns, covered_until);
    covered_until = MAX_OF(record->end_ns, covered_until);
    span.busy_us += (double)(covered_until - from) / 1e3;
  }
  span.span_us = (double)(covered_until - records.items->start_ns) / 1e3;
  find_parts(outline, records, &span);
  return span;
}
