// Searches and suites as a Slurm job array.
//
// The shards read one parcel from a folder under .kwb/slurm/, work in their node's TMPDIR, and each
// leave an answer in that folder. The folder is named after the call, so the same command finds it
// again and submits only what is missing.
#pragma once

#include "tools/tool.h"

#define SLURM_DEFAULT_SHARDS "4"

// `shards` is a number as the user wrote it. `options` are further words for sbatch, or NULL.
const Delegate *slurm_delegate(Arena *arena, const char *shards, const char *options, Error *error);
