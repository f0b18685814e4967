// The executor that runs on a GPU, through the driver API.
#pragma once

#include "exec/executor.h"

Executor *cuda_open(int ordinal, Error *error);
