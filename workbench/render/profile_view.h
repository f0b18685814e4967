// A profile on a terminal.
#pragma once

#include "render/screen.h"

void view_profile(Screen *screen, const Json *report);
