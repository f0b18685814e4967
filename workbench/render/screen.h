// Text for a terminal, in the manner of cargo: a bold word, right-aligned, and then the facts.
// Control characters in what users wrote never reach the terminal.
#pragma once

#include "base/json.h"

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD, TONE_NOTE, TONE_FAINT } Tone;

typedef struct {
  Text text;
  bool colored;
} Screen;

Screen screen_open(Arena *arena, bool colored);

// Further lines of the message are indented to stand under its first.
void screen_status(Screen *screen, Tone tone, const char *word, const char *format, ...)
    PRINTF_LIKE(4);
void screen_print(Screen *screen, Tone tone, const char *format, ...) PRINTF_LIKE(3);

typedef struct {
  Arena *arena;
  size_t columns;
  Strings cells;  // row by row, the headings first
} Grid;

// `headings` end in NULL. One that starts with '>' is of a column aligned to the right.
Grid grid_open(Arena *arena, const char *const *headings);
void grid_add(Grid *grid, const char *cell);  // NULL shows as "-"
void screen_grid(Screen *screen, const Grid *grid);

// Figures for people. Each gives "-" for NaN.
const char *show_time(Arena *arena, double microseconds);                 // "173.5 us", "3.06 ms"
const char *show_quantity(Arena *arena, double value, const char *unit);  // "137 GFLOP"
const char *show_share(Arena *arena, double share);                       // "82%"
const char *show_ratio(Arena *arena, double ratio);                       // "1.03x"

// An object as "m=4096 n=4096", with this separator.
const char *show_pairs(Arena *arena, const Json *object, const char *separator);
