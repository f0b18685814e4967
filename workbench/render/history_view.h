// What `kwb history` answers, for a terminal.
#pragma once

#include "render/screen.h"

void view_history(Screen *screen, const Json *result);
