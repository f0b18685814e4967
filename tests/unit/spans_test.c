#include "exec/cuda/spans.h"

#include <math.h>

#include "unit.h"

enum { NO_KERNEL = -1, ORIGIN_US = 1000 };
static const uint64_t FIRST_NODE = 74ULL << 32;

// A node of a graph, and when it ran.
typedef struct {
  int part;
  uint64_t start_us, end_us;
} Node;

static int by_start(const void *left, const void *right) {
  return ORDER_OF(((const Record *)left)->start_ns, ((const Record *)right)->start_ns);
}

static Records describe(Arena *arena, const Node *nodes, size_t count, GraphOutline *outline) {
  Records records = {0};
  for (size_t i = 0; i < count; i++) {
    LIST_PUSH(arena, records,
              (Record){1, FIRST_NODE + i, (ORIGIN_US + nodes[i].start_us) * 1000,
                       (ORIGIN_US + nodes[i].end_us) * 1000, nodes[i].part != NO_KERNEL});
    if (nodes[i].part == NO_KERNEL) continue;
    LIST_PUSH(arena, outline->kernel_nodes, i);
    LIST_PUSH(arena, outline->parts, (size_t)nodes[i].part);
  }
  LIST_SORT(records, by_start);
  return records;
}

static void assert_part(const Span *span, int part, double start_us, double time_us) {
  assert_true(span->stage_start_us[part] == start_us);
  assert_true(span->stage_us[part] == time_us);
}

static void stages_are_known_in_whatever_order_they_start(void **state) {
  (void)state;
  SCRATCH(arena);
  const Node nodes[] = {{NO_KERNEL, 0, 1}, {0, 4, 9}, {1, 3, 6}, {2, 11, 12}};
  GraphOutline outline = {0};
  const Span span = span_of_records(&outline, describe(arena, nodes, COUNT_OF(nodes), &outline));
  assert_true(span.span_us == 12 && span.busy_us == 8);
  assert_part(&span, 0, 4, 5);
  assert_part(&span, 1, 3, 3);
  assert_part(&span, 2, 11, 1);
  assert_true(isnan(span.stage_us[3]));
}

static void a_stage_has_its_first_rank_and_a_link_all_its_stages(void **state) {
  (void)state;
  SCRATCH(arena);
  const Node nodes[] = {{0, 1, 7}, {0, 0, 5}, {NO_KERNEL, 7, 8}, {1, 9, 10}, {1, 10, 14}};
  GraphOutline outline = {0};
  const Records records = describe(arena, nodes, COUNT_OF(nodes), &outline);
  const Span of_ranks = span_of_records(&outline, records);
  assert_part(&of_ranks, 0, 0, 5);
  assert_part(&of_ranks, 1, 9, 1);
  outline.is_joined = true;
  const Span of_links = span_of_records(&outline, records);
  assert_part(&of_links, 0, 0, 7);
  assert_part(&of_links, 1, 9, 5);
}

static void a_launch_with_a_kernel_missing_or_unstamped_has_no_time(void **state) {
  (void)state;
  SCRATCH(arena);
  const Node nodes[] = {{NO_KERNEL, 0, 1}, {0, 2, 9}};
  GraphOutline outline = {0};
  Records records = describe(arena, nodes, COUNT_OF(nodes), &outline);
  records.count = 1;
  assert_true(isnan(span_of_records(&outline, records).span_us));
  records.count = 2;
  records.items[0].start_ns = records.items[0].end_ns = 0;
  assert_true(isnan(span_of_records(&outline, records).span_us));
  assert_true(isnan(span_of_records(&(GraphOutline){0}, (Records){0}).span_us));
}

static void a_library_has_a_time_and_no_parts(void **state) {
  (void)state;
  SCRATCH(arena);
  const Node nodes[] = {{0, 0, 3}, {0, 4, 6}};
  GraphOutline outline = {0};
  const Records records = describe(arena, nodes, COUNT_OF(nodes), &outline);
  outline.parts.count = 0;
  const Span span = span_of_records(&outline, records);
  assert_true(span.span_us == 6 && isnan(span.stage_us[0]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(stages_are_known_in_whatever_order_they_start),
      cmocka_unit_test(a_stage_has_its_first_rank_and_a_link_all_its_stages),
      cmocka_unit_test(a_launch_with_a_kernel_missing_or_unstamped_has_no_time),
      cmocka_unit_test(a_library_has_a_time_and_no_parts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
