// From Nsight Compute's report to counters, and from figures to a bottleneck.
#include "profile/diagnosis.h"

#include <math.h>
#include <string.h>

#include "knowledge/trigger.h"
#include "profile/counters.h"
#include "profile/mix.h"
#include "unit.h"

static int open_arena(void **state) {
  *state = arena_open();
  return 0;
}

static int close_arena(void **state) {
  arena_close(*state);
  return 0;
}

// JSON with single quotes, which C need not escape.
static Json *parse(Arena *arena, const char *text) {
  const char *quoted = str_join(arena, str_split(arena, text, '\''), "\"");
  Error error;
  Json *json = json_parse(arena, quoted, strlen(quoted), NULL, &error);
  assert_non_null(json);
  return json;
}

static void rows_go_to_stages_from_the_end(void **state) {
  static const char REPORT[] =
      "==PROF== Connected to process 1371 (kwb-worker)\n"
      "\"ID\",\"Kernel Name\",\"Block Size\",\"dram__bytes.sum\",\"lts__t_sector_hit_rate.pct\","
      "\"smsp__average_warp_latency_per_inst_issued.ratio\","
      "\"smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio\","
      "\"smsp__average_warps_issue_stalled_membar_per_issue_active.ratio\"\n"
      "\"\",\"\",\"\",\"byte\",\"%\",\"cycle\",\"inst\",\"inst\"\n"
      "\"0\",\"step\",\"(32, 8, 1)\",\"1\",\"1\",\"1\",\"1\",\"1\"\n"
      "\"1\",\"step\",\"(32, 8, 1)\",\"4,198,400\",\"54.00\",\"20\",\"4\",\"1\"\n"
      "\"2\",\"other\",\"(32, 8, 1)\",\"7\",\"n/a\",\"20\",\"0\",\"0\"\n"
      "\"3\",\"step\",\"(32, 8, 1)\",\"9\",\"10\",\"20\",\"0\",\"0\"\n";
  static const char *const SYMBOLS[] = {"step", "other", "step", NULL};
  Json *stages = parse(*state, "[{}, {}, {}]");
  StallSamples samples[3];
  assert_null(counters_from_report(REPORT, strings_of(SYMBOLS), stages, samples));
  const Json *first = json_get(json_at(stages, 0), "counters");
  assert_true(json_get_number(first, "dram_bytes") == 4198400);
  assert_true(json_get_number(first, "l2_hit_rate") == 0.54);
  assert_true(json_get_number(json_get(first, "stalls"), "barrier") == 0.25);
  assert_true(isnan(json_get_number(json_get(json_at(stages, 1), "counters"), "l2_hit_rate")));
  assert_int_equal(json_get_int(json_get(json_at(stages, 2), "counters"), "dram_bytes", 0), 9);
}

static void samples_go_to_the_lines_that_the_author_wrote(void **state) {
  static const char REPORT[] =
      "\"ID\",\"Kernel Name\",\"dram__bytes.sum\",\"launch__function_pcs\","
      "\"smsp__pcsamp_warps_issue_stalled_long_scoreboard\","
      "\"smsp__pcsamp_warps_issue_stalled_selected\"\n"
      "\"0\",\"step\",\"5 (0: 5)\",\"1 (0: 4,096)\",\"1,500 (0x1000: 0; 0x1010: 300; 0x1020: "
      "1,200)\","
      "\"500 (0x1000: 100; 0x1020: 300; 0x9000: 100)\"\n";
  static const char LISTING[] =
      "\n.text.step_two:\n\t//## File \"/kernels/a/a.cu\", line 9\n /*0000*/ NOP ;\n"
      "\t.section\t.text.step\n.text.step:\n"
      "\t//## File \"/kernels/a/a.cu\", line 1\n /*0000*/ LDC R1, c[0x0][0x28] ;\n"
      "\t//## File \"/kernels/include/kwb/b.cuh\", line 7 inlined at \"/kernels/a/a.cu\", line 2\n"
      "\t//## File \"/kernels/a/a.cu\", line 2 inlined at \"/kernels/a/a.cu\", line 3\n"
      "\t//## File \"/kernels/a/a.cu\", line 3\n"
      " /*0010*/ FADD R2, R2, R3 ;\n.L_x_0:\n /*0020*/ @!P0 STG.E [R4.64], R2 ;\n";
  static const char *const SYMBOLS[] = {"step", NULL};
  SourceFile files[] = {{.path = "kernels/a/a.cu", .written = "first\n  second\nthird"},
                        {.path = "kernels/include/kwb/b.cuh", .written = ""}};
  Json *stages = parse(*state, "[{}]");
  StallSamples samples[1];
  assert_null(counters_from_report(REPORT, strings_of(SYMBOLS), stages, samples));
  assert_int_equal(json_get_int(json_get(json_first(stages), "counters"), "dram_bytes", 0), 5);
  const Json *lines = stalls_by_line(*state, samples[0], LISTING, "step", (Sources){files, 2, 0});
  const Json *expected = parse(
      *state, "[{'file': 'kernels/a/a.cu', 'line': 2, 'text': 'second', 'instruction': 'STG.E',"
              "  'samples': 1800, 'share': 0.9, 'stalls': {'memory': 0.83333, 'issuing': 0.16667}},"
              " {'file': 'kernels/a/a.cu', 'line': 1, 'text': 'first', 'instruction': 'LDC',"
              "  'samples': 100, 'share': 0.05, 'stalls': {'issuing': 1}}]");
  assert_string_equal(json_print(*state, lines), json_print(*state, expected));
}

static void a_refusal_is_explained(void **state) {
  static const char *const SYMBOLS[] = {"step", NULL};
  static const char *const CASES[][2] = {
      {"==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n", "administrator"},
      {"==ERROR== Failed to initialize the profiler: LibraryNotLoaded\n", "LibraryNotLoaded"},
      {"", "no launch"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Json *stages = parse(*state, "[{}]");
    StallSamples samples[1];
    assert_non_null(strstr(counters_from_report(CASES[i][0], strings_of(SYMBOLS), stages, samples),
                           CASES[i][1]));
    assert_null(json_get(json_first(stages), "counters"));
  }
}

static void each_rule_names_its_bottleneck(void **state) {
  static const char *const CASES[][3] = {
      {"'roofline_share': 0.9, 'sector_efficiency': 0.2", "memory", "90% of the memory roofline"},
      {"'roofline_share': 0.1, 'gap_share': 0.4", "latency", "no kernel runs for 40%"},
      {"'floor_us': 0.01, 'time_us': 2", "latency", "starting a kernel"},
      {"'floor_us': 0.01, 'time_us': 90, 'issue_share': 0.8", "compute", "80% of all cycles"},
      {"'sm_share': 0.06, 'blocks': 8, 'sms': 132", "latency", "8 of 132"},
      {"'sm_share': 0.24, 'roofline_share': 0.8", "memory", "80% of the memory roofline"},
      {"'bound': 'compute', 'compute_bits': 16, 'l1_share': 0.7", "compute", "uses none"},
      {"'dram_share': 0.8, 'l2_share': 0.9, 'dram_traffic': 1", "memory", "80% busy"},
      {"'dram_share': 0.8, 'dram_traffic': 1.5", "locality", "1.5 times"},
      {"'dram_share': 0.1, 'l2_share': 0.9, 'l2_traffic': 30", "locality", "L2 is 90% busy"},
      {"'dram_share': 0.27, 'l1_share': 0.83, 'bank_conflicts': 13.2", "locality", "13.2 times"},
      {"'dram_share': 0.48, 'l2_share': 0.65, 'stalls.memory': 0.77", "latency", "memory for 77%"},
      {"'stalls.memory': 0.2, 'stalls.barrier': 0.5", "latency", "at barriers for 50%"},
      {"'roofline_share': 0.1, 'sector_efficiency': 0.22", "locality", "22% of the sectors"},
      {"'sector_efficiency': 0.22, 'unused_traffic': 0.007", "memory", "the op is memory-bound"},
      {"'bank_conflicts': 8, 'conflict_traffic': 0.01", "memory", "the op is memory-bound"},
      {"'roofline_share': 0.3, 'spill_bytes': 400", "locality", "400 bytes"},
      {"'roofline_share': 0.3, 'warps_per_sm': 4", "latency", "only 4 warps"},
      {"'roofline_share': 0.5", "memory", "50% of the memory roofline"},
      {"'intensity': 1", "memory", "the op is memory-bound"},
      {"'bound': null, 'floor_us': null", NULL, "peaks are unknown"},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Json *figures = parse(*state, "{'bound': 'memory', 'floor_us': 50, 'stages': 1, 'sm_share': 1,"
                                  " 'instructions.mma': 0, 'instructions.wgmma': 0,"
                                  " 'instructions.tma': 0, 'instructions.async_copy': 0}");
    json_merge(figures, parse(*state, str_format(*state, "{%s}", CASES[i][0])));
    const Bottleneck found = diagnosis_bottleneck(figures);
    if (!str_equal(found.name, CASES[i][1]) || !strstr(found.reason, CASES[i][2]))
      fail_msg("%s gave: %s", CASES[i][0], found.reason);
  }
}

static void an_unknown_figure_decides_nothing(void **state) {
  static const char *const CASES[][2] = {
      {"waves < 1 && !pdl", "{\"waves\":0.5,\"pdl\":false}"},
      {"dram_share > 0.5 || waves < 1", "{\"waves\":0.5}"},
      {"waves > 1 || bound == 'memory'", "{\"bound\":\"memory\"}"},
      {"!(waves > 1 && dram_share > 0.5)", "{\"waves\":0.5}"},
      {"dram_share > 0.5", NULL},
      {"!(dram_share > 0.5)", NULL},
      {"limiter != 'smem'", NULL},
      {"waves < 1 && dram_share < 0.5", NULL},
      {"1 / (waves - 0.5) > 0", NULL},
  };
  const Json *figures = parse(*state, "{'waves': 0.5, 'pdl': false, 'bound': 'memory'}");
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Error error;
    Json *because = json_object(*state);
    const Expr *trigger = trigger_parse(*state, CASES[i][0], &error);
    assert_non_null(trigger);
    assert_int_equal(trigger_holds(trigger, figures, because), CASES[i][1] != NULL);
    if (CASES[i][1]) assert_string_equal(json_print(*state, because), CASES[i][1]);
  }
}

static void the_mix_is_of_one_kernel(void **state) {
  static const char PTX[] =
      ".visible .entry first_of_all(\n)\n{\n\tadd.f64 %fd1, %fd1, %fd1;\n}\n"
      ".visible .entry first(\n\t.param .u64 p\n)\n{\n"
      "\t.loc 1 2 3\n"
      "\tld.param.u64 %rd1, [p];\n"
      "\tld.global.u32 %r1, [%rd1];  // ld.global.u8\n"
      "$L1:\n"
      "\t@!%p1 ld.global.nc.L1::no_allocate.v4.u32 {%r1, %r2,\n %r3, %r4}, [%rd1];\n"
      "\t{ .reg .pred p; again: mbarrier.try_wait.b64 p, [%r1], 0; @!p bra again;\n}\n"
      "\tst.global.v2.f16 [%rd1], {%h1, %h2};\n"
      "\tret;\n}\n"
      ".visible .entry second(\n)\n{\n\tdiv.u32 %r1, %r1, %r1;\n}\n";
  Json *stage = json_object(*state);
  mix_write(PTX, "first", stage);
  const Json *expected =
      parse(*state, "{'load_bytes': 16, 'store_bytes': 4, 'instructions': {'global_load': 2,"
                    " 'global_store': 1, 'mbarrier': 1, 'branch': 2, 'other': 1, 'total': 7}}");
  assert_string_equal(json_print(*state, stage), json_print(*state, expected));
  mix_write("", "first", stage);
  assert_int_equal(json_kind(json_get(stage, "instructions")), JSON_NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rows_go_to_stages_from_the_end),
      cmocka_unit_test(samples_go_to_the_lines_that_the_author_wrote),
      cmocka_unit_test(a_refusal_is_explained),
      cmocka_unit_test(each_rule_names_its_bottleneck),
      cmocka_unit_test(an_unknown_figure_decides_nothing),
      cmocka_unit_test(the_mix_is_of_one_kernel),
  };
  return cmocka_run_group_tests(tests, open_arena, close_arena);
}
