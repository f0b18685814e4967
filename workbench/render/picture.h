// Pictures of layouts: grids of labelled, coloured cells.
//
// A picture is JSON, so that it travels in a tool's result: {"title", "rows": [headings],
// "columns": [headings], "labels": [[text]], "colors": [[0 to 7, or null]]}.
#pragma once

#include "layout/banks.h"
#include "render/screen.h"

// A result of the algebra as its values, its threads or its banks, whichever suits it. Refuses what
// is too large. `tile` may be NULL.
Json *picture_of_term(Algebra *algebra, const Term *term, const Term *tile);

void picture_show(Screen *screen, const Json *picture);

// An <svg> element that stands alone or inside HTML. All text in it is escaped.
const char *picture_svg(Arena *arena, const Json *picture);
