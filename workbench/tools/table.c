// Every tool. Each is defined in the file of its name.
#include "tools/tool.h"

#define TOOLS(X)             \
  X(LIST_TOOL)               \
  X(SHOW_TOOL)               \
  X(TARGET_TOOL)             \
  X(DOCTOR_TOOL)             \
  X(PLAN_TOOL)               \
  X(LAYOUT_TOOL)             \
  X(COMPILE_TOOL)            \
  X(CHECK_TOOL)              \
  X(EVALUATE_TOOL)           \
  X(AUDIT_TOOL)              \
  X(PROPOSE_TOOL)            \
  X(ADOPT_TOOL)              \
  X(CLONE_TOOL)              \
  X(RETIRE_TOOL)             \
  X(DEFINE_OP_TOOL)          \
  X(PROFILE_TOOL)            \
  X(TRACE_TOOL)              \
  X(COMPARE_TOOL)            \
  X(TUNE_TOOL)               \
  X(BENCH_TOOL)              \
  X(WARM_UP_TOOL)            \
  X(HISTORY_TOOL)            \
  X(DEVLOG_ADD_TOOL)         \
  X(KB_SEARCH_TOOL)          \
  X(KB_ADD_TOOL)             \
  X(REPORT_TOOL)             \
  X(PRUNE_TOOL)              \
  X(EXPORT_TUNED_TOOL)       \
  X(EXPORT_CANDIDATES_TOOL)  \
  X(EXPORT_T4_TOOL)          \
  X(EXPORT_C_TOOL)           \
  X(EXPORT_SOLUTION_TOOL)    \
  X(IMPORT_KERNELBENCH_TOOL) \
  X(IMPORT_SOL_TOOL)         \
  X(IMPORT_GPUMODE_TOOL)     \
  X(IMPORT_FLASHINFER_TOOL)  \
  X(EXPORT_FLASHINFER_TOOL)  \
  X(EXPORT_RUNS_TOOL)        \
  X(IMPORT_RUNS_TOOL)

#define DECLARE(tool) extern const Tool tool;
#define ADDRESS(tool) &(tool),
TOOLS(DECLARE)

const Tool *const *tools_all(void) {
  static const Tool *const ALL[] = {TOOLS(ADDRESS) NULL};
  return ALL;
}
