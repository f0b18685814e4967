// Pictures of layouts: grids of labelled, coloured cells.
//
// A picture is JSON, so that it travels in a tool's result: {"title", "rows": [headings],
// "columns": [headings], "labels": [[text]], "colors": [[0 to 7, or null]]}.
#pragma once

#include "layout/banks.h"
#include "render/screen.h"

enum { PICTURE_MAX_CELLS = 16384 };

// These refuse what is too large. Mode 0 runs down, and the other modes across.
Json *picture_of_layout(Algebra *algebra, const Layout *layout);

// Which thread holds each element of a tile, and as which of its values.
Json *picture_of_threads(Algebra *algebra, const Layout *tv, const Layout *tile);

// The lane that each bank serves in each wavefront.
Json *picture_of_banks(Algebra *algebra, Wavefronts wavefronts);

// Whichever of these suits a result of the algebra. `tile` may be NULL.
Json *picture_of_term(Algebra *algebra, const Term *term, const Term *tile);

void picture_show(Screen *screen, const Json *picture);

// An <svg> element that stands alone or inside HTML. All text in it is escaped.
const char *picture_svg(Arena *arena, const Json *picture);
