// The arguments that many tools take, and reading them.
#pragma once

#include "tools/tool.h"
#include "tune/tune.h"
#include "versions/saving.h"

// clang-format off
#define PLAN_ARG {"plan", ARG_STRING, ARG_REQUIRED | ARG_POSITIONAL, "A plan, or an op for its best plan", NULL}
#define PARAMS_ARG {"params", ARG_PAIRS, 0, "The op's params", NULL}
#define TILING_ARG {"tiling", ARG_PAIRS, 0, "Tiling fields; others take their defaults. With none: the best known", NULL}
#define DEFAULTS_ARG {"defaults", ARG_BOOL, 0, "The plan's default tiling, not the best known", NULL}
#define TARGET_ARG {"target", ARG_STRING, 0, "A GPU's description; default: the GPU present, else h100", NULL}
#define DEVICE_ARG {"device", ARG_STRING, 0, "auto, cuda:N or sim", NULL}
#define DEVICES_ARG {"device", ARG_STRING, 0, "auto, cuda:N or sim; several, with commas, share the work", NULL}
#define SHARD_ARG {"shard", ARG_STRING, ARG_EXPERT, "Do only the i-th of n shares of the work, written i/n", NULL}
#define SEED_ARG {"seed", ARG_INT, ARG_EXPERT, "Replay these random inputs", NULL}
#define TIMEOUT_ARG {"timeout", ARG_NUMBER, ARG_EXPERT, "Seconds that one compile or one run may take", NULL}
#define WARM_ARG {"warm", ARG_BOOL, ARG_EXPERT, "Time with the tensors in L2", NULL}
#define NO_SHIPPED_ARG {"no_shipped", ARG_BOOL, ARG_EXPERT, "Do not start from the shipped tuned results", NULL}
#define SANITIZE_ARG {"sanitize", ARG_BOOL, ARG_EXPERT, "Also run compute-sanitizer", NULL}
#define TOLERANCE_ARG {"tolerance", ARG_PAIRS, ARG_EXPERT, "`rtol` and `atol` in place of the op's bound; such runs are ranked apart", NULL}
#define SIZE_LIMIT_ARG {"size_limit", ARG_NUMBER, ARG_EXPERT, "Let the simulator run cases this many times as large as usual", NULL}
// Those that `tool_open_request` chooses by.
#define REQUEST_ARGS PLAN_ARG, PARAMS_ARG, TILING_ARG, DEFAULTS_ARG, TARGET_ARG, DEVICE_ARG
// clang-format on

// Opens a study with whichever of the arguments above are given.
bool tool_open_study(const Context *context, const Json *args, bool executes, Study *study,
                     Error *error);

// What the name stands for with the arguments `params`, `tiling` and `defaults`.
bool tool_choose(Study *study, const char *name, const Json *args, Request *request, Error *error);

// Both of the above, for the argument `plan`.
bool tool_open_request(const Context *context, const Json *args, bool executes, Study *study,
                       Request *request, Error *error);

// Evaluates a version that has just been saved as these files, and puts its report into `result`.
// Unless it passes, the next proposal may take its place.
bool tool_judge_version(Study *study, const Request *request, Drafts files, Json *result,
                        bool *passed, Error *error);

// Runs a search, and puts what it found into the devlogs.
bool tool_tune_and_log(Study *study, TuneOptions options, Json *result, Error *error);
