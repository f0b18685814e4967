// A layout as C++: an object whose call operator is the layout's function, with nothing to look up
// at run time.
#pragma once

#include "layout/term.h"

// Defines the type `name_t` and its one object `name`.
void cuda_write_layout(Text *text, const char *name, const Layout *layout);
