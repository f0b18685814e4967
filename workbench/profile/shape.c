// The fields that a profile adds to a report.
#include "profile/profile.h"

// clang-format off
static const Member LINE[] = {
    FIELD(file, MEMBER_TEXT, MEMBER_NULLABLE, "The source file"),
    FIELD(line, MEMBER_INT, 0, "The line in it"),
    FIELD(instruction, MEMBER_TEXT, 0, "The access, in PTX"),
    FIELD(executed, MEMBER_INT, 0, "How often a warp ran it"),
    FIELD(read_bytes, MEMBER_INT, MEMBER_OPTIONAL, "The bytes that it read from global memory"),
    FIELD(written_bytes, MEMBER_INT, MEMBER_OPTIONAL, "The bytes that it wrote there"),
    FIELD(sectors, MEMBER_INT, MEMBER_OPTIONAL, "The 32-byte sectors that it touched"),
    FIELD(width_bytes, MEMBER_INT, MEMBER_OPTIONAL, "What one thread moves at a time"),
    FIELD(shared_bytes, MEMBER_INT, MEMBER_OPTIONAL, "The bytes that it moved in shared memory"),
    FIELD(wavefronts, MEMBER_INT, MEMBER_OPTIONAL, "Its passes through shared memory"),
    FIELD(ideal_wavefronts, MEMBER_INT, MEMBER_OPTIONAL, "The fewest passes that would do"),
    {0},
};

static const Member WASTE[] = {
    FIELD(replays, MEMBER_NUMBER, MEMBER_OPTIONAL, "The passes through shared memory that bank conflicts add"),
    FIELD(sector_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes of the sectors touched, over the op's"),
    FIELD(unused_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes of them that were not asked for, over the op's"),
    FIELD(conflict_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes that the `replays` could have moved, over the op's"),
    {0},
};

static const Member COUNTS[] = {
    FIELD(instructions, MEMBER_INT, 0, "How many instructions the warps ran"),
    FIELD(active_lanes, MEMBER_FIGURE, MEMBER_NULLABLE, "Of 32, in an average instruction"),
    FIELD(read_bytes, MEMBER_NUMBER, 0, "The bytes read from global memory"),
    FIELD(written_bytes, MEMBER_NUMBER, 0, "The bytes written there"),
    FIELD(sectors, MEMBER_NUMBER, 0, "The 32-byte sectors touched"),
    FIELD(sector_efficiency, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of those sectors that was asked for"),
    FIELD(bank_conflicts, MEMBER_FIGURE, MEMBER_NULLABLE, "Passes through shared memory, over the fewest possible"),
    FIELD(waste, MEMBER_GROUP, 0, .shape = WASTE),
    FIELD(lines, MEMBER_ARRAY, 0, "The accesses that move the most", .shape = LINE),
    {0},
};

static const Member STALLED_LINE[] = {
    FIELD(file, MEMBER_TEXT, MEMBER_NULLABLE, "The source file; a primitive's lines count for their caller"),
    FIELD(line, MEMBER_INT, 0, "The line in it"),
    FIELD(text, MEMBER_TEXT, MEMBER_NULLABLE, "What stands there"),
    FIELD(instruction, MEMBER_TEXT, 0, "Its machine instruction with the most samples"),
    FIELD(samples, MEMBER_INT, 0, "How often a warp was found there"),
    FIELD(share, MEMBER_FIGURE, 0, "That, as a share of all samples"),
    FIELD(stalls, MEMBER_OBJECT, 0, "The share of those for each kind of wait, and for `issuing`"),
    {0},
};

static const Member COUNTERS[] = {
    FIELD(dram_share, MEMBER_NUMBER, MEMBER_OPTIONAL, "How busy device memory is, from 0 to 1"),
    FIELD(l2_share, MEMBER_NUMBER, MEMBER_OPTIONAL, "How busy L2 is"),
    FIELD(l1_share, MEMBER_NUMBER, MEMBER_OPTIONAL, "How busy L1 with shared memory is"),
    FIELD(issue_share, MEMBER_NUMBER, MEMBER_OPTIONAL, "How busy instruction issue is"),
    FIELD(tensor_share, MEMBER_NUMBER, MEMBER_OPTIONAL, "How busy the tensor cores are"),
    FIELD(achieved_occupancy, MEMBER_NUMBER, MEMBER_OPTIONAL, "The share of an SM's warps that were active"),
    FIELD(eligible_warps, MEMBER_NUMBER, MEMBER_OPTIONAL, "How many warps of a scheduler could issue, on average"),
    FIELD(l2_hit_rate, MEMBER_NUMBER, MEMBER_OPTIONAL, "The share of sectors that were found in L2"),
    FIELD(dram_bytes, MEMBER_NUMBER, MEMBER_OPTIONAL, "The bytes that device memory moved"),
    FIELD(l2_read_bytes, MEMBER_NUMBER, MEMBER_OPTIONAL, "The bytes that SMs read from L2"),
    FIELD(sector_efficiency, MEMBER_NUMBER, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The share of each sector that was asked for"),
    FIELD(active_lanes, MEMBER_NUMBER, MEMBER_OPTIONAL, "Of 32, in an average instruction"),
    FIELD(executed, MEMBER_NUMBER, MEMBER_OPTIONAL, "How many instructions the warps ran"),
    FIELD(bank_conflicts, MEMBER_NUMBER, MEMBER_NULLABLE, "Passes through shared memory, over the fewest possible"),
    FIELD(sectors, MEMBER_NUMBER, MEMBER_OPTIONAL, "The 32-byte sectors that loads and stores touched, without those of TMA"),
    FIELD(waste, MEMBER_GROUP, 0, .shape = WASTE),
    FIELD(stalls, MEMBER_OBJECT, 0, "The share of the warps' time spent on each kind of wait"),
    FIELD(lines, MEMBER_ARRAY, MEMBER_OPTIONAL, "The source lines at which warps spend the most time", .shape = STALLED_LINE),
    FIELD(no_lines, MEMBER_TEXT, MEMBER_OPTIONAL, "Why there are none"),
    {0},
};

static const Member STAGE[] = {
    FIELD(kernel, MEMBER_TEXT, 0, "The kernel's name"),
    FIELD(start_us, MEMBER_NUMBER, MEMBER_NULLABLE, "When it started, after the first stage did"),
    FIELD(time_us, MEMBER_NUMBER, MEMBER_NULLABLE, "How long it took"),
    FIELD(blocks, MEMBER_INT, 0, "The size of its grid"),
    FIELD(threads, MEMBER_INT, 0, "The threads of a block"),
    FIELD(cluster, MEMBER_INT, 0, "The blocks of a cluster"),
    FIELD(cooperative, MEMBER_BOOL, 0, "Whether it is a cooperative launch"),
    FIELD(launch_bounds, MEMBER_BOOL, 0, "Whether the kernel states its most threads"),
    FIELD(registers, MEMBER_INT, 0, "For each thread"),
    FIELD(smem_bytes, MEMBER_INT, 0, "For each block, static and dynamic"),
    FIELD(spill_bytes, MEMBER_INT, 0, "Registers spilled to local memory"),
    FIELD(stack_bytes, MEMBER_INT, 0, "A thread's stack"),
    FIELD(blocks_per_sm, MEMBER_INT, 0, "How many blocks fit an SM"),
    FIELD(occupancy, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of an SM's threads that those fill"),
    FIELD(limiter, MEMBER_TEXT, 0, "What allows no more: `threads`, `blocks`, `registers` or `smem`"),
    FIELD(warps_per_sm, MEMBER_NUMBER, 0, "The warps that this grid puts on an SM"),
    FIELD(waves, MEMBER_FIGURE, MEMBER_NULLABLE, "The grid over what is resident at once"),
    FIELD(wave_efficiency, MEMBER_FIGURE, MEMBER_NULLABLE, "How full those rounds are"),
    FIELD(sm_share, MEMBER_FIGURE, 0, "The share of SMs that get a block"),
    FIELD(load_bytes, MEMBER_INT, MEMBER_NULLABLE, "The width of the global loads that move the most"),
    FIELD(store_bytes, MEMBER_INT, MEMBER_NULLABLE, "The same for stores"),
    FIELD(instructions, MEMBER_OBJECT, MEMBER_NULLABLE, "How many of each class its PTX has, and their `total`"),
    FIELD(counters, MEMBER_OBJECT, MEMBER_NULLABLE, "From Nsight Compute", .shape = COUNTERS),
    FIELD(counts, MEMBER_OBJECT, MEMBER_OPTIONAL, "From the simulator", .shape = COUNTS),
    {0},
};

static const Member COUNTED[] = {
    FIELD(params, MEMBER_OBJECT, 0, "The params that were simulated, which may be smaller"),
    FIELD(bytes, MEMBER_NUMBER, 0, "The bytes that the kernels asked for"),
    FIELD(sector_bytes, MEMBER_NUMBER, 0, "The bytes of the sectors that they touched"),
    FIELD(model_bytes, MEMBER_NUMBER, MEMBER_NULLABLE, "The bytes by the plan's model"),
    FIELD(op_bytes, MEMBER_NUMBER, MEMBER_NULLABLE, "The bytes that the op needs"),
    {0},
};

static const Member SUGGESTION[] = {
    FIELD(id, MEMBER_TEXT, 0, "The knowledge entry, for `show`"),
    FIELD(title, MEMBER_TEXT, MEMBER_NULLABLE, "Its title"),
    FIELD(summary, MEMBER_TEXT, MEMBER_NULLABLE, "What it says to do"),
    FIELD(because, MEMBER_OBJECT, 0, "The figures that triggered it"),
    FIELD(evidence, MEMBER_ARRAY, 0, "The plans that bear it out"),
    {0},
};

const Member PROFILE_SHAPE[] = {
    FIELD(roofline, MEMBER_GROUP, 0, .shape = ROOFLINE_SHAPE),
    FIELD(roofline_share, MEMBER_FIGURE, MEMBER_NULLABLE, "`floor_us` over the time"),
    FIELD(gap_share, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of the time in which no kernel runs"),
    FIELD(overlap_share, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of the stages' times that is hidden behind another stage"),
    FIELD(model_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes by the plan's model, over the op's"),
    FIELD(dram_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes that device memory moved, over the op's"),
    FIELD(l2_traffic, MEMBER_FIGURE, MEMBER_NULLABLE, "The bytes that SMs read from L2, over the op's"),
    FIELD(bottleneck, MEMBER_TEXT, MEMBER_NULLABLE, "`memory`, `compute`, `latency` or `locality`"),
    FIELD(bottleneck_reason, MEMBER_TEXT, 0, "The figure that shows it"),
    FIELD(basis, MEMBER_TEXT, 0, "What that rests on: `counters`, `timing` or `predicted`"),
    FIELD(no_counters, MEMBER_TEXT, MEMBER_NULLABLE, "Why there are no counters"),
    FIELD(suggestions, MEMBER_ARRAY, 0, "What to try next", .shape = SUGGESTION),
    FIELD(counted, MEMBER_OBJECT, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The totals of the simulator's counts", .shape = COUNTED),
    FIELD(main_stage, MEMBER_INT, 0, "The index of the stage that was diagnosed"),
    FIELD(stages, MEMBER_ARRAY, 0, "Each launch", .shape = STAGE),
    {0},
};
// clang-format on
