#include "program/fit.h"

#include <inttypes.h>

#include "program/arguments.h"

int64_t stage_threads(const Stage *stage, const Kernel *kernel) {
  return kernel->threads ? kernel->threads : extent_volume(stage->block);
}

Occupancy stage_occupancy(const Routine *routine, const Stage *stage, const Target *target) {
  const Kernel *kernel = routine_kernel(routine, stage);
  return target_occupancy(target, stage_threads(stage, kernel), kernel->registers,
                          kernel->smem_bytes + stage->smem_bytes);
}

static void check_cluster(Arena *arena, const Stage *stage, const Kernel *kernel,
                          Finding *finding) {
  for (int axis = 0; axis < 3 && kernel->cluster[0]; axis++) {
    if (kernel->cluster[axis] == stage->cluster[axis]) continue;
    finding_fail(finding, arena, VERDICT_INVALID, "cluster",
                 "`%s` is compiled for clusters of %" PRId64 " x %" PRId64 " x %" PRId64
                 "; give the stage the same `cluster`",
                 kernel->name, kernel->cluster[0], kernel->cluster[1], kernel->cluster[2]);
  }
}

static void check_resources(Arena *arena, const Routine *routine, const Stage *stage,
                            const Target *target, Finding *finding) {
  const Kernel *kernel = routine_kernel(routine, stage);
  const int64_t threads = stage_threads(stage, kernel);
  const int64_t smem_bytes = kernel->smem_bytes + stage->smem_bytes;
  const Occupancy occupancy = stage_occupancy(routine, stage, target);
  const int64_t resident = occupancy.blocks_per_sm * target->sms;
  if (kernel->max_threads && threads > kernel->max_threads) {
    finding_fail(finding, arena, VERDICT_INVALID, "launch_bounds",
                 "the block has %" PRId64
                 " threads, and the __launch_bounds__ of `%s` allow %" PRId64,
                 threads, kernel->name, kernel->max_threads);
  } else if (smem_bytes > target->smem_per_block) {
    finding_fail(finding, arena, VERDICT_INVALID, "smem",
                 "`%s` needs %" PRId64 " bytes of shared memory (%" PRId64
                 " of them static), and a block may have %" PRId64,
                 kernel->name, smem_bytes, kernel->smem_bytes, target->smem_per_block);
  } else if (!resident) {
    finding_fail(finding, arena, VERDICT_INVALID, "registers",
                 "%" PRId64 " threads of `%s` with %" PRId64
                 " registers each do not fit an SM; add __launch_bounds__, or shrink the block",
                 threads, kernel->name, kernel->registers);
  } else if (stage->cooperative && extent_volume(stage->grid) > resident) {
    finding_fail(finding, arena, VERDICT_INVALID, "co_residency",
                 "the cooperative grid of `%s` has %" PRId64 " blocks, and its %s let only %" PRId64
                 " be resident at once",
                 kernel->name, extent_volume(stage->grid), occupancy.limiter, resident);
  }
}

void routine_check_fit(Arena *arena, const Routine *routine, const Target *target,
                       Finding *finding) {
  const Launch *launch = &routine->launch;
  for (int i = 0; i < launch->stage_count + launch->preparing_count; i++) {
    const Stage *stage = &launch->stages[i];
    const Kernel *kernel = routine_kernel(routine, stage);
    PackedArguments packed;
    SymbolCopies copies;
    Error error;
    if (!arguments_pack(launch, stage, kernel, NULL, &packed, &error) ||
        !arguments_symbols(launch, stage, kernel, &copies, &error)) {
      finding_fail(finding, arena, VERDICT_INVALID, "arguments", "%s; %s", error.message,
                   error.hint);
    }
    check_cluster(arena, stage, kernel, finding);
    check_resources(arena, routine, stage, target, finding);
  }
}
