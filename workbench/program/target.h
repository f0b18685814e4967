// The description of a GPU: its limits, and its peaks where they are known.
#pragma once

#include "base/dtype.h"
#include "base/shape.h"
#include "expr/value.h"

typedef struct {
  const char *name;  // such as "h100"
  const char *arch;  // what NVRTC compiles for, such as "sm_90a"
  int64_t compute_capability;
  int64_t sms;
  int64_t threads_per_block;
  int64_t threads_per_sm;
  int64_t blocks_per_sm;
  int64_t registers_per_sm;
  int64_t smem_per_block;
  int64_t smem_per_sm;
  int64_t max_cluster;
  int64_t vector_bytes;
  int64_t l2_bytes;
  int64_t memory_bytes;
  double bandwidth_gbs;          // these are NaN if unknown
  double link_gbs, network_gbs;  // each way, to the GPUs of its node and to other nodes
  double clock_mhz;
  double peak_tflops[DTYPE_COUNT];
  const Json *json;
  const Json *fitted;  // its own values for the models' constants (plan/fitted.h), or NULL
} Target;

// The limits, which are integers, and the rates, which may be unknown.
extern const Member TARGET_FIGURES[];

// Reads an entry of plans/targets.json.
bool target_read(const char *name, const Json *json, Target *target, Error *error);

// The target itself, or a copy with typical rates in place of its unknown ones. They are good
// enough to put tilings in order, and nothing that is computed from them may be shown.
const Target *target_with_guesses(Arena *arena, const Target *target);

// Fails for a target that serves only for planning and simulating.
bool target_takes_binaries(const Target *target, Error *error);

// What expressions see as `target.<fact>`. An unknown figure is null.
Strings target_fact_names(Arena *arena);
Value target_fact(const Target *target, const char *fact);

typedef struct {
  int64_t blocks_per_sm;
  double share;         // of the warps that an SM can hold
  const char *limiter;  // "threads", "blocks", "registers" or "smem"
} Occupancy;

Occupancy target_occupancy(const Target *target, int64_t threads, int64_t registers,
                           int64_t smem_bytes);
