// Noticing that someone has changed a plan or a kernel.
#pragma once

#include <stdint.h>

#include "workspace/workspace.h"

// When anything under the workspace's own plans/ and kernels/ last changed, in nanoseconds by the
// file system's clock. It is only good for comparing with an earlier answer.
int64_t workspace_last_change(const Workspace *workspace);
