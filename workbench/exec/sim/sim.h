// The simulator: an executor that runs PTX on the host, and explains what goes wrong.
#pragma once

#include "exec/executor.h"

// Set the executor's `target` before it runs anything.
Executor *sim_open(void);
