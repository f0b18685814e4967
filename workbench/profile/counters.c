#include "profile/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/install.h"
#include "base/random.h"
#include "judge/elements.h"
#include "profile/disassembly.h"

enum { SLOWDOWN = 3, EXIT_WAIT_S = 20, MAX_REPORT_BYTES = 256 << 20, MAX_REASON_BYTES = 300 };

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define STALLED(reason) "smsp__average_warps_issue_stalled_" reason "_per_issue_active.ratio"

// A figure is the sum of its rows' metrics, each times its scale.
static const struct {
  const char *figure;
  const char *metric;
  double scale;
  int only_capability;  // 0 if every card has the metric
} METRICS[] = {
    {"dram_share", "gpu__dram_throughput" OF_PEAK, 0.01, 0},
    {"l2_share", "lts__throughput" OF_PEAK, 0.01, 0},
    {"l1_share", "l1tex__throughput" OF_PEAK, 0.01, 0},
    {"issue_share", "smsp__issue_active" OF_PEAK, 0.01, 0},
    {"tensor_share", "sm__pipe_tensor_cycles_active" OF_PEAK, 0.01, 0},
    {"achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active", 0.01, 0},
    {"eligible_warps", "smsp__warps_eligible.avg.per_cycle_active", 1, 0},
    {"l2_hit_rate", "lts__t_sector_hit_rate.pct", 0.01, 0},
    {"dram_bytes", "dram__bytes.sum", 1, 0},
    {"l2_read_bytes", "l1tex__m_xbar2l1tex_read_bytes.sum", 1, 0},
    {"sector_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global.pct", 0.01, 0},
    {"sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 1, 0},
    {"sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", 1, 0},
    {"active_lanes", "smsp__thread_inst_executed_per_inst_executed.ratio", 1, 0},
    {"executed", "smsp__inst_executed.sum", 1, 0},
    {"wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", 1, 0},
    {"replays", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", 1, 0},
    {"warp_cycles", "smsp__average_warp_latency_per_inst_issued.ratio", 1, 0},
    {"stalls.memory", STALLED("long_scoreboard"), 1, 0},
    {"stalls.shared", STALLED("short_scoreboard"), 1, 0},
    {"stalls.shared", STALLED("mio_throttle"), 1, 0},
    {"stalls.barrier", STALLED("barrier"), 1, 0},
    {"stalls.barrier", STALLED("membar"), 1, 0},
    {"stalls.math", STALLED("math_pipe_throttle"), 1, 0},
    {"stalls.math", STALLED("gmma"), 1, 90},
    {"stalls.throttle", STALLED("lg_throttle"), 1, 0},
    {"stalls.dependency", STALLED("wait"), 1, 0},
};

// ncu quotes every cell, and no cell of ours holds a quote.
static Strings split_cells(Arena *arena, const char *line) {
  const Strings parts = str_split(arena, line, '"');
  Strings cells = {0};
  for (size_t i = 1; i < parts.count; i += 2) LIST_PUSH(arena, cells, parts.items[i]);
  return cells;
}

static const char *cell_named(Strings headings, Strings row, const char *name) {
  const int column = strings_find(headings, name);
  return column >= 0 && (size_t)column < row.count ? row.items[column] : "";
}

// NaN for "n/a". Digits may be grouped by commas, and a metric's instances may follow.
static double read_number(Arena *arena, const char *cell) {
  const char *digits = str_replace(arena, cell, ",", "");
  char *end;
  const double number = strtod(digits, &end);
  return end == digits || (*end && !str_starts(end, " (")) ? NAN : number;
}

static Json *sum_metrics(Arena *arena, Strings headings, Strings row) {
  Json *sums = json_object(arena);
  for (size_t i = 0; i < COUNT_OF(METRICS); i++) {
    const double value = read_number(arena, cell_named(headings, row, METRICS[i].metric));
    const double before = json_get_number(sums, METRICS[i].figure);
    if (!isnan(value))
      json_set_number(sums, METRICS[i].figure,
                      value * METRICS[i].scale + (isnan(before) ? 0 : before));
  }
  return sums;
}

static double rounded_share(double share) {
  return round(share * 1000) / 1000;
}

static void write_counters(const Json *sums, Json *counters) {
  static const char *const PARTS[] = {"wavefronts", "warp_cycles", NULL};
  Json *stalls = json_object(json_arena(counters));
  JSON_EACH (sum, sums) {
    const char *figure = json_key(sum);
    if (str_starts(figure, "stalls.")) {
      json_set_number(stalls, strchr(figure, '.') + 1,
                      rounded_share(json_as_number(sum) / json_get_number(sums, "warp_cycles")));
    } else if (!strings_contain(strings_of(PARTS), figure)) {
      json_set_number(counters, figure, rounded_share(json_as_number(sum)));
    }
  }
  // A kernel that moves everything by TMA has no access for this metric to see.
  if (json_get_number(sums, "sector_efficiency") == 0)
    json_set(counters, "sector_efficiency", NULL);
  const double wavefronts = json_get_number(sums, "wavefronts");
  json_set_number(counters, "bank_conflicts",
                  rounded_share(wavefronts / (wavefronts - json_get_number(sums, "replays"))));
  json_set(counters, "stalls", stalls);
}

static const char *explain_absence(Arena *arena, Strings lines) {
  EACH (line, lines) {
    if (strstr(*line, "ERR_NVGPUCTRPERM")) {
      return "the driver keeps them from this user; an administrator can allow them with "
             "NVreg_RestrictProfilingToAdminUsers=0";
    }
  }
  EACH (line, lines) {
    if (str_starts(*line, "==ERROR== "))
      return str_format(arena, "ncu: %s",
                        str_clip(arena, strchr(*line, ' ') + 1, MAX_REASON_BYTES));
  }
  return "ncu saw no launch of the plan's kernels";
}

// The op's own kernels run first and may have the same names, so rows are matched from the end.
const char *counters_from_report(const char *report, Strings symbols, Json *stages,
                                 StallSamples *samples) {
  Arena *arena = json_arena(stages);
  const Strings lines = str_split(arena, report, '\n');
  Strings headings = {0};
  EACH (line, lines) {
    if (str_starts(*line, "\"ID\"")) headings = split_cells(arena, *line);
  }
  size_t matched = 0;
  for (size_t line = lines.count; line-- > 0;) {
    const Strings row = split_cells(arena, lines.items[line]);
    for (size_t i = symbols.count; i-- > 0;) {
      Json *stage = json_at(stages, i);
      if (json_count(json_get(stage, "counters")) ||
          !str_equal(symbols.items[i], cell_named(headings, row, "Kernel Name")))
        continue;
      const Json *sums = sum_metrics(arena, headings, row);
      if (json_count(sums)) write_counters(sums, json_set_object(stage, "counters"));
      samples[i] = stalls_read(arena, headings, row);
      matched += json_count(sums) > 0;
      break;
    }
  }
  return matched ? NULL : explain_absence(arena, lines);
}

// A configuration file could turn clock control back on, and a locale would change the digits.
static Strings ncu_command(const Study *study, const char *ncu, Strings symbols, const char *log) {
  Arena *arena = study->arena;
  Strings metrics = {0};
  for (size_t i = 0; i < COUNT_OF(METRICS); i++) {
    const int only = METRICS[i].only_capability;
    if (!only || only == study->target->compute_capability)
      LIST_PUSH(arena, metrics, METRICS[i].metric);
  }
  LIST_PUSH(arena, metrics, STALL_METRICS);
  // clang-format off
  const char *const words[] = {
      "/usr/bin/env", "LC_ALL=C", ncu,
      "--config-file", "0",
      "--clock-control", "none",
      "--cache-control", study->warm ? "none" : "all",
      "--kernel-name-base", "mangled",
      "--kernel-name", str_format(arena, "regex:^(%s)$", str_join(arena, symbols, "|")),
      "--metrics", str_join(arena, metrics, ","),
      "--csv", "--page", "raw",
      "--print-metric-instances", "details",
      "--print-units", "base",
      "--print-kernel-base", "mangled",
      "--log-file", log};
  // clang-format on
  Strings command = {0};
  for (size_t i = 0; i < COUNT_OF(words); i++) LIST_PUSH(arena, command, words[i]);
  return command;
}

// Sets `trouble` if the job did not pass. Fails only when cancelled.
static bool run_under(Study *study, Strings wrapper, const Packet *job, const char **trouble,
                      Error *error) {
  Error failure = {0};
  Answer answer = {0};
  Worker *worker = worker_open(study->device->name, wrapper, &failure);
  if (worker && worker_run(worker, study->arena, job, SLOWDOWN * study->timeout_s, study->watch,
                           &answer, &failure))
    worker_finish(worker, EXIT_WAIT_S, study->watch);
  worker_close(worker);
  if (failure.code)
    *trouble = str_clip(study->arena, str_copy(study->arena, failure.message), MAX_REASON_BYTES);
  if (answer.finding.verdict == VERDICT_TIMEOUT)
    *trouble = "the plan did not end under ncu, which runs one kernel at a time";
  return watch_continue(study->watch, error);
}

// Fails only when cancelled.
static bool add_stalled_lines(const Study *study, const Build *build, const StallSamples *samples,
                              Json *stages, Error *error) {
  const Routine *routine = build->routine;
  const char *listings[MAX_UNITS] = {0};
  for (int i = 0; i < routine->launch.stage_count; i++) {
    const Stage *stage = &routine->launch.stages[i];
    Json *counters = json_get(json_at(stages, (size_t)i), "counters");
    if (!json_count(counters)) continue;
    if (!samples[i].count) {
      json_set_string(counters, "no_lines", "ncu took no sample; the kernel may be too short");
      continue;
    }
    Error failure = {0};
    const char **listing = &listings[stage->unit];
    if (!*listing) *listing = disassembly_of(study, routine->images[stage->unit], true, &failure);
    if (!*listing) {
      json_set_string(counters, "no_lines", failure.message);
      continue;
    }
    json_set(
        counters, "lines",
        stalls_by_line(study->arena, samples[i], *listing, routine_kernel(routine, stage)->symbol,
                       build->form.program->units.items[stage->unit].sources));
  }
  return watch_continue(study->watch, error);
}

bool counters_read(Study *study, const Attempt *attempt, Json *stages, const char **absent,
                   Error *error) {
  Arena *arena = study->arena;
  const char *ncu = toolkit_find_program(arena, "ncu");
  *absent = "Nsight Compute (ncu) is not installed; it comes with the CUDA toolkit";
  if (!ncu) return true;
  *absent = "ranks wait for one another, and ncu runs one kernel at a time";
  if (attempt->build.routine->launch.ranks > 1) return true;
  const Question *question = build_question(study, attempt->posed, error);
  const char *folder = workspace_state(arena, &study->workspace, "cache");
  if (!question || !folder_make(folder, error)) return false;

  const Routine *routine = attempt->build.routine;
  Strings symbols = {0};
  for (int i = 0; i < routine->launch.stage_count; i++)
    LIST_PUSH(arena, symbols, routine_kernel(routine, &routine->launch.stages[i])->symbol);
  Packet job = study_job(study, "check");
  json_set_int(job.head, "distributions", 1 << DRAW_NORMAL);
  study_add_question(study, &job, question);
  study_add_routine(study, &job, routine);

  // ncu expands macros such as %p in the name of its log.
  const char *log = str_format(arena, "%s/%s.csv", folder, random_id(arena));
  const char *escaped = str_replace(arena, log, "%", "%%");
  const char *trouble = NULL;
  Bytes report = {"", 0};
  Error no_log;
  watch_progress(study->watch, "Reading counters", 0, 0);
  const bool ok =
      run_under(study, ncu_command(study, ncu, symbols, escaped), &job, &trouble, error);
  file_read(arena, log, MAX_REPORT_BYTES, &report, &no_log);
  unlink(log);
  StallSamples samples[MAX_STAGES] = {0};
  *absent =
      counters_from_report(str_sanitize(arena, report.data, report.size), symbols, stages, samples);
  if (*absent && trouble && !strstr(report.data, "==ERROR==")) *absent = trouble;
  return ok && add_stalled_lines(study, &attempt->build, samples, stages, error);
}
