// Using the GPU of a machine that runs `kwb serve`, while plans and results stay in this workspace.
#pragma once

#include "tools/tool.h"

// What depends on the device goes there. Looking things up and writing notes stay here.
bool remote_takes(const Tool *tool);

// `token` may be NULL, which the server will refuse.
const Delegate *remote_delegate(Arena *arena, const char *url, const char *token);
