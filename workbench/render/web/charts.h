// The drawings of results. They take their colours from the style sheet, so they follow its theme.
#pragma once

#include "render/web/page.h"

// One roofline for each device. With `op` NULL it shows each problem's best, coloured by op;
// otherwise every plan of that op.
void chart_rooflines(Page *page, const char *op);

// The op's plans as a tree by `parent`, each with its time on the board, which may be NULL.
bool chart_lineage(Page *page, const char *op, const Board *board, Error *error);

// How the time of a placing's plan depends on its tiling, from every stored run of that version.
bool chart_landscape(Page *page, const Placing *placing, Error *error);

// A bar that is filled to this share; nothing for NaN.
void chart_meter(Page *page, double share);
