#include "render/screen.h"

#include <string.h>

enum { WORD_WIDTH = 12 };

Screen screen_open(Arena *arena, bool colored) {
  return (Screen){text_open(arena), colored};
}

static void append_toned(Screen *screen, Tone tone, const char *text, int indent) {
  static const char *const CODES[] = {
      [TONE_GOOD] = "1;32", [TONE_WARNING] = "1;33", [TONE_BAD] = "1;31",
      [TONE_NOTE] = "1;36", [TONE_FAINT] = "2",
  };
  const bool colored = screen->colored && tone != TONE_PLAIN;
  if (colored) text_printf(&screen->text, "\033[%sm", CODES[tone]);
  for (const char *c = text; *c; c++) {
    const bool control = ((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') || *c == 0x7F;
    text_append_bytes(&screen->text, control ? "?" : c, 1);
    if (*c == '\n' && indent) text_printf(&screen->text, "%*s", indent, "");
  }
  if (colored) text_append(&screen->text, "\033[0m");
}

void screen_status(Screen *screen, Tone tone, const char *word, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = str_vformat(screen->text.arena, format, arguments);
  va_end(arguments);
  append_toned(screen, tone, str_format(screen->text.arena, "%*s", WORD_WIDTH, word), 0);
  text_append(&screen->text, " ");
  append_toned(screen, TONE_PLAIN, message, WORD_WIDTH + 1);
  text_append(&screen->text, "\n");
}

void screen_fields(Screen *screen, Tone tone, const char *word, const Json *object,
                   const char *pattern) {
  screen_status(screen, tone, word, "%s", show_fields(screen->text.arena, object, pattern));
}

void screen_texts(Screen *screen, Tone tone, const char *word, const Json *texts) {
  if (json_text(texts)) screen_status(screen, tone, word, "%s", json_text(texts));
  JSON_EACH (text, texts) screen_texts(screen, tone, word, text);
}

void screen_print(Screen *screen, Tone tone, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = str_vformat(screen->text.arena, format, arguments);
  va_end(arguments);
  append_toned(screen, tone, message, 0);
}

Grid grid_open(Arena *arena, const char *const *headings) {
  Grid grid = {.arena = arena};
  for (; headings[grid.columns]; grid.columns++) grid_add(&grid, headings[grid.columns]);
  return grid;
}

void grid_add(Grid *grid, const char *cell) {
  char *flat = str_copy(grid->arena, cell ? cell : "-");
  for (char *c = flat; (c = strpbrk(c, "\n\t")); c++) *c = ' ';
  LIST_PUSH(grid->arena, grid->cells, flat);
}

void grid_add_fields(Grid *grid, const Json *object, const char *patterns) {
  const Strings cells = str_split(grid->arena, patterns, '|');
  EACH (cell, cells) grid_add(grid, show_fields(grid->arena, object, str_trim(grid->arena, *cell)));
}

static int width_of(const char *text) {
  int width = 0;
  for (; *text; text++) width += (*text & 0xC0) != 0x80;
  return width;
}

static const char *cell_at(const Grid *grid, size_t index) {
  const char *cell = grid->cells.items[index];
  return index < grid->columns && cell[0] == '>' ? cell + 1 : cell;
}

void screen_grid(Screen *screen, const Grid *grid) {
  if (!grid->columns) return;
  int *widths = NEW_ARRAY(grid->arena, int, grid->columns);
  for (size_t i = 0; i < grid->cells.count; i++) {
    widths[i % grid->columns] = MAX_OF(widths[i % grid->columns], width_of(cell_at(grid, i)));
  }
  for (size_t i = 0; i < grid->cells.count; i++) {
    const size_t column = i % grid->columns;
    const bool last = column + 1 == grid->columns;
    const bool right = grid->cells.items[column][0] == '>';
    const int padding = widths[column] - width_of(cell_at(grid, i));
    text_printf(&screen->text, "  %*s", right ? padding : 0, "");
    append_toned(screen, i < grid->columns ? TONE_FAINT : TONE_PLAIN, cell_at(grid, i), 0);
    text_printf(&screen->text, "%*s%s", right || last ? 0 : padding, "", last ? "\n" : "");
  }
}
