// Text for a terminal, in the manner of cargo: a bold word, right-aligned, and then the facts.
// Control characters in what users wrote never reach the terminal.
#pragma once

#include "base/show.h"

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

// A status that `show_fields` makes of an object.
void screen_fields(Screen *screen, Tone tone, const char *word, const Json *object,
                   const char *pattern);

// A status for a string, or for each in a list. Nothing if there is none.
void screen_texts(Screen *screen, Tone tone, const char *word, const Json *texts);

typedef struct {
  Arena *arena;
  size_t columns;
  Strings cells;  // row by row, the headings first
} Grid;

// `headings` end in NULL. One that starts with '>' is of a column aligned to the right.
Grid grid_open(Arena *arena, const char *const *headings);
void grid_add(Grid *grid, const char *cell);  // NULL shows as "-"
// Several cells from `show_fields`, with a bar between their patterns.
void grid_add_fields(Grid *grid, const Json *object, const char *patterns);
void screen_grid(Screen *screen, const Grid *grid);
