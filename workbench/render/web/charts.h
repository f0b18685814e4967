// The drawings of results. They take their colours from the style sheet, so they follow its theme.
#pragma once

#include "render/web/page.h"

// One roofline for each device. It shows the best on each of the page's boards, coloured by op;
// or with `by_plan`, all their entries.
void chart_rooflines(Page *page, bool by_plan);

// The op's plans as a tree by `parent`, each with its time on the board, which may be NULL.
bool chart_lineage(Page *page, const char *op, const Leaderboard *board, Error *error);

// How the time of an entry's plan depends on its tiling, from every stored run of that version.
bool chart_landscape(Page *page, const Outcome *entry, Error *error);

// What each stage's warps did in a stored trace. Nothing for any other run.
void chart_trace(Page *page, const Run *run);

// A bar that is filled to this share; nothing for NaN.
void chart_meter(Page *page, double share);
