// Running a tool on several devices at once: a shard on each, and then the tool's `merge`.
#pragma once

#include "tools/tool.h"

bool devices_run(const Context *context, const Tool *tool, const Json *args, Json *result,
                 Error *error);
