// A trace in the terminal.
#pragma once

#include "render/screen.h"

void view_trace(Screen *screen, const Json *result);
