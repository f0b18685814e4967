// The executor that runs on a GPU, through the driver API.
#pragma once

#include "exec/executor.h"

// `ordinals` is "0", or "0+1+2+3" to give each rank of a plan a GPU.
Executor *cuda_open(const char *ordinals, Error *error);
