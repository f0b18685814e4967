#include "store/report.h"

#include "program/image.h"

enum { OPTIONAL = MEMBER_OPTIONAL, NULLABLE = MEMBER_NULLABLE };

// clang-format off
static const Member CASE_SHAPE[] = {
    FIELD(origin, MEMBER_TEXT, 0, "Where the case comes from"),
    FIELD(params, MEMBER_OBJECT, 0, "Its sizes, and the other params that differ from the request's"),
    FIELD(blocks, MEMBER_INT, MEMBER_OPTIONAL, "Only so many blocks of its launch ran"),
    FIELD(sms, MEMBER_INT, MEMBER_OPTIONAL, "The number of SMs that this launch was laid out for"),
    FIELD(first_page, MEMBER_INT, MEMBER_OPTIONAL, "Its pool was too large to copy, so only the pages from this one on were used"),
    FIELD(few_distributions, MEMBER_BOOL, MEMBER_OPTIONAL, "Only some kinds of input were drawn for it"),
    FIELD(why, MEMBER_TEXT, MEMBER_OPTIONAL, "Why it was skipped"),
    FIELD(seed, MEMBER_INT, MEMBER_OPTIONAL, "The seed with which it failed"),
    {0},
};

static const Member LINE_SHAPE[] = {
    FIELD(file, MEMBER_TEXT, 0, "The source file"),
    FIELD(line, MEMBER_INT, 0, "The line's number"),
    {0},
};

static const Member BENCHMARK_SHAPE[] = {
    FIELD(name, MEMBER_TEXT, 0, "The benchmark that the op was imported from"),
    FIELD(rtol, MEMBER_NUMBER, 0, "Its relative tolerance"),
    FIELD(atol, MEMBER_NUMBER, 0, "Its absolute tolerance"),
    FIELD(error_share, MEMBER_FIGURE, MEMBER_NULLABLE, "The largest error as a share of that, on the problem's own inputs and on any that failed"),
    {0},
};

static const Member COVERAGE_SHAPE[] = {
    MEMBER(Coverage, cases_run, MEMBER_INT, 0, "How many cases the check ran"),
    MEMBER(Coverage, cases_skipped, MEMBER_INT, 0, "How many it could not run"),
    MEMBER(Coverage, exact_binary, MEMBER_BOOL, 0, "Whether a case ran the very binary that was asked for"),
    MEMBER(Coverage, covers, MEMBER_OBJECT, OPTIONAL, "`[low, high]` for each dynamic param, within which the pass vouches for that binary"),
    MEMBER(Coverage, seed, MEMBER_INT, 0, "The seed of the random inputs"),
    MEMBER(Coverage, cases, MEMBER_ARRAY, OPTIONAL, "The cases that ran", .shape = CASE_SHAPE),
    MEMBER(Coverage, skipped, MEMBER_ARRAY, OPTIONAL, "The others", .shape = CASE_SHAPE),
    {"case", MEMBER_OBJECT, OPTIONAL, "The case that failed", .shape = CASE_SHAPE, .offset = offsetof(Coverage, failing)},
    MEMBER(Coverage, never_run, MEMBER_ARRAY, OPTIONAL, "Lines with code that no case ran; only the simulator can tell", .shape = LINE_SHAPE),
    MEMBER(Coverage, hazards, MEMBER_ARRAY, OPTIONAL, "What the simulator found wrong by the letter of PTX, though it is common in kernels that work", .shape = HAZARD_SHAPE),
    MEMBER(Coverage, error_share, MEMBER_FIGURE, OPTIONAL, "The largest error, as a share of what was allowed"),
    MEMBER(Coverage, benchmark, MEMBER_OBJECT, OPTIONAL, "How it fares by the tolerance of the op's benchmark, which decides nothing", .shape = BENCHMARK_SHAPE),
    MEMBER(Coverage, output, MEMBER_TEXT, OPTIONAL, "What the kernel printed"),
    {0},
};

static const Member STAGE_SHAPE[] = {
    FIELD(kernel, MEMBER_TEXT, 0, "The kernel's name"),
    FIELD(start_us, MEMBER_FIGURE, MEMBER_NULLABLE, "When it started, after the first stage did"),
    FIELD(time_us, MEMBER_FIGURE, MEMBER_NULLABLE, "How long it took"),
    {0},
};

static const Member CONDITIONS_SHAPE[] = {
    FIELD(sm_mhz_min, MEMBER_INT, MEMBER_OPTIONAL, "The lowest clock of the SMs that was seen"),
    FIELD(sm_mhz_max, MEMBER_INT, MEMBER_OPTIONAL, "The highest"),
    FIELD(memory_mhz, MEMBER_INT, MEMBER_OPTIONAL, "The clock of device memory"),
    FIELD(throttled, MEMBER_ARRAY, MEMBER_OPTIONAL, "The reasons for which the card slowed itself"),
    FIELD(other_work, MEMBER_FIGURE, MEMBER_OPTIONAL, "The share of the time in which other programs had the GPU"),
    {0},
};

static const Member MEASUREMENT_SHAPE[] = {
    MEMBER(Measurement, q1_us, MEMBER_NUMBER, NULLABLE, "The lower quartile of the samples"),
    MEMBER(Measurement, q3_us, MEMBER_NUMBER, NULLABLE, "Their upper quartile"),
    MEMBER(Measurement, samples, MEMBER_INT, 0, "How many launches were timed"),
    MEMBER(Measurement, busy_us, MEMBER_NUMBER, OPTIONAL, "The time without the gaps between stages"),
    MEMBER(Measurement, stages, MEMBER_ARRAY, OPTIONAL, "The timeline of a launch", .shape = STAGE_SHAPE),
    MEMBER(Measurement, ratio, MEMBER_NUMBER, OPTIONAL, "The time over that of the first plan timed with it"),
    MEMBER(Measurement, ratio_low, MEMBER_NUMBER, OPTIONAL, "The lower end of that ratio's 99% interval"),
    MEMBER(Measurement, ratio_high, MEMBER_NUMBER, OPTIONAL, "Its upper end"),
    MEMBER(Measurement, timer, MEMBER_TEXT, NULLABLE, "What took the time"),
    MEMBER(Measurement, cache, MEMBER_TEXT, NULLABLE, "`cold` or `warm`: the state of L2"),
    MEMBER(Measurement, distribution, MEMBER_TEXT, NULLABLE, "The kind of input that was timed"),
    MEMBER(Measurement, conditions, MEMBER_OBJECT, NULLABLE, "Clocks and throttling during the timing", .shape = CONDITIONS_SHAPE),
    MEMBER(Measurement, roofline_share, MEMBER_FIGURE, NULLABLE, "`floor_us` over the time"),
    MEMBER(Measurement, tflops, MEMBER_FIGURE, NULLABLE, "The op's arithmetic over the time"),
    MEMBER(Measurement, gbs, MEMBER_FIGURE, NULLABLE, "The op's bytes over the time"),
    MEMBER(Measurement, copy_share, MEMBER_FIGURE, OPTIONAL, "`gbs` over the measured rate of a copy"),
    MEMBER(Measurement, warning, MEMBER_TEXT, OPTIONAL, "Why the time may mislead"),
    MEMBER(Measurement, disturbed, MEMBER_TEXT, OPTIONAL, "Why the time cannot be trusted; it is then not stored or ranked"),
    {0},
};

static const Member BASELINE_SHAPE[] = {
    MEMBER(BaselineTime, baseline, MEMBER_TEXT, 0, "The vendor's library that was timed beside the plan"),
    MEMBER(BaselineTime, baseline_us, MEMBER_NUMBER, NULLABLE, "Its time"),
    MEMBER(BaselineTime, speedup, MEMBER_FIGURE, NULLABLE, "Its time over the plan's"),
    MEMBER(BaselineTime, baseline_reason, MEMBER_TEXT, OPTIONAL, "Why it has no time"),
    MEMBER(BaselineTime, compiled_us, MEMBER_NUMBER, OPTIONAL, "Where the baseline is eager PyTorch, the time under torch.compile"),
    MEMBER(BaselineTime, compiled_speedup, MEMBER_FIGURE, OPTIONAL, "That time over the plan's"),
    MEMBER(BaselineTime, compiled_reason, MEMBER_TEXT, OPTIONAL, "Why torch.compile has no time"),
    {0},
};

static const Member RANKS_SHAPE[] = {
    MEMBER(RankTime, ranks_share_gpu, MEMBER_BOOL, 0, "Whether all ranks ran on one GPU"),
    {0},
};

const Member TIMING_SHAPE[] = {
    MEMBER(Timing, measured, MEMBER_BOOL, 0, "Whether a time was taken; that needs a GPU"),
    MEMBER(Timing, time_us, MEMBER_NUMBER, NULLABLE, "The median time of a launch"),
    MEMBER(Timing, floor_us, MEMBER_FIGURE, NULLABLE, "The least time that the roofline allows; predicted"),
    MEMBER(Timing, bound, MEMBER_TEXT, NULLABLE, "What sets that floor: `memory` or `compute`"),
    MEMBER(Timing, measurement, MEMBER_GROUP, OPTIONAL, .shape = MEASUREMENT_SHAPE),
    MEMBER(Timing, baseline, MEMBER_GROUP, OPTIONAL, .shape = BASELINE_SHAPE),
    MEMBER(Timing, ranks, MEMBER_GROUP, OPTIONAL, .shape = RANKS_SHAPE),
    {0},
};

// Each of these three is a view of the whole Report, and includes the one before it.
const Member BUILD_SHAPE[] = {
    MEMBER(Report, plan, MEMBER_TEXT, 0, "The plan's name"),
    MEMBER(Report, params, MEMBER_OBJECT, 0, "The op's params"),
    MEMBER(Report, tiling, MEMBER_OBJECT, OPTIONAL, "The whole tiling"),
    MEMBER(Report, chosen_by, MEMBER_CHOICE, OPTIONAL, "Where the tiling came from", .choices = CHOSEN_BY_NAMES),
    MEMBER(Report, target, MEMBER_TEXT, OPTIONAL, "The GPU that it was built for"),
    MEMBER(Report, tolerance, MEMBER_OBJECT, OPTIONAL, "The caller's `rtol` and `atol`, by which it was judged in place of the op's bound"),
    MEMBER(Report, diagnostics, MEMBER_ARRAY, OPTIONAL, "The compiler's messages", .shape = DIAGNOSTIC_SHAPE),
    MEMBER(Report, violations, MEMBER_ARRAY, OPTIONAL, "The rules that the tiling breaks", .shape = VIOLATION_SHAPE),
    MEMBER(Report, nearest_tiling, MEMBER_OBJECT, OPTIONAL | NULLABLE, "The nearest one that breaks none"),
    {0},
};

const Member CHECK_SHAPE[] = {
    MEMBER(Report, finding, MEMBER_GROUP, 0, .shape = FINDING_SHAPE),
    FIELD(build, MEMBER_GROUP, 0, .shape = BUILD_SHAPE),
    MEMBER(Report, device, MEMBER_TEXT, OPTIONAL, "What it ran on: `cuda:N` or `sim`"),
    MEMBER(Report, gpu_error, MEMBER_TEXT, OPTIONAL, "Why the simulator was used although the machine has a GPU"),
    MEMBER(Report, fixed_inputs, MEMBER_BOOL, OPTIONAL, "The verdict rests on the op's recorded inputs alone"),
    MEMBER(Report, coverage, MEMBER_GROUP, OPTIONAL, .shape = COVERAGE_SHAPE),
    MEMBER(Report, run, MEMBER_TEXT, OPTIONAL, "The id of the stored run"),
    MEMBER(Report, overruled_by, MEMBER_TEXT, OPTIONAL, "An earlier run in which the same binary failed; this pass is then not ranked"),
    {0},
};

const Member REPORT_SHAPE[] = {
    FIELD(check, MEMBER_GROUP, 0, .shape = CHECK_SHAPE),
    MEMBER(Report, timing, MEMBER_GROUP, OPTIONAL, .shape = TIMING_SHAPE),
    MEMBER(Report, predicted_us, MEMBER_FIGURE, OPTIONAL, "The time by the plan's model"),
    MEMBER(Report, winner, MEMBER_BOOL, OPTIONAL, "A search without a GPU chose this tiling"),
    {0},
};
// clang-format on

Report report_read(const Json *json) {
  Report report;
  shape_read(REPORT_SHAPE, json, &report);
  return report;
}

Json *report_to_json(Arena *arena, const Report *report) {
  Report written = *report;
  if (!json_count(written.finding.evidence)) written.finding.evidence = NULL;
  return shape_write(REPORT_SHAPE, &written, json_object(arena));
}
