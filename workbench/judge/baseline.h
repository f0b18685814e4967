// A vendor's library as a contender, run and timed by the same code as any other.
#pragma once

#include "exec/executor.h"
#include "program/problem.h"

typedef struct Baseline Baseline;

// The one name is "cublaslt", for d = a b^T. It knows the tensors and `params` of the ops gemm and
// gemm_fp8; `params` may be NULL. NULL if the library is missing or cannot do this problem.
Baseline *baseline_open(const char *name, const Json *params, const Problem *problem,
                        Executor *executor, Error *error);
void baseline_close(Baseline *baseline);

// How many kernels the library's heuristic offers, best first.
int baseline_variants(const Baseline *baseline);

// `tensors` has the address of each of the problem's tensors.
Work *baseline_prepare(Baseline *baseline, int variant, const uint64_t *tensors);
