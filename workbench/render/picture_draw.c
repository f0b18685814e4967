// From pictures to the terminal and to SVG.
#include <string.h>

#include "render/picture.h"

// Pale colours of the 256-colour terminal, under black text.
static const struct {
  int terminal;
  const char *web;
} PALETTE[] = {{217, "#ffafaf"}, {223, "#ffd7af"}, {229, "#ffffaf"}, {157, "#afffaf"},
               {159, "#afffff"}, {153, "#afd7ff"}, {183, "#d7afff"}, {225, "#ffd7ff"}};

enum { GLYPH_WIDTH = 8, CELL_HEIGHT = 22, BASELINE = 15, MARGIN = 8 };

static const char *text_of(const Json *json) {
  return json_text(json) ? json_text(json) : "";
}

// The longest text in an array, or in an array of arrays.
static int widest(const Json *json) {
  int width = (int)strlen(text_of(json));
  JSON_EACH (item, json) {
    const int inner = widest(item);
    width = MAX_OF(width, inner);
  }
  return width;
}

static int cell_characters(const Json *picture) {
  const int labels = widest(json_get(picture, "labels"));
  const int headings = widest(json_get(picture, "columns"));
  return MAX_OF(labels, headings);
}

// -1 for none.
static int palette_index(const Json *color) {
  const int64_t index = json_as_int(color, -1);
  return index >= 0 && index < (int64_t)COUNT_OF(PALETTE) ? (int)index : -1;
}

static void show_row(Screen *screen, const Json *labels, const Json *colors, int width) {
  const Json *color = json_first(colors);
  JSON_EACH (label, labels) {
    const int index = screen->colored ? palette_index(color) : -1;
    if (index >= 0) text_printf(&screen->text, "\033[30;48;5;%dm", PALETTE[index].terminal);
    screen_print(screen, TONE_PLAIN, " %*s", width, *text_of(label) ? text_of(label) : ".");
    if (index >= 0) text_append(&screen->text, "\033[0m");
    color = json_next(color);
  }
  screen_print(screen, TONE_PLAIN, "\n");
}

void picture_show(Screen *screen, const Json *picture) {
  const int width = cell_characters(picture);
  const int indent = 2 + widest(json_get(picture, "rows"));
  screen_print(screen, TONE_PLAIN, "%*s", indent + 1, "");
  JSON_EACH (heading, json_get(picture, "columns")) {
    screen_print(screen, TONE_FAINT, " %*s", width, text_of(heading));
  }
  screen_print(screen, TONE_PLAIN, "\n");
  const Json *labels = json_first(json_get(picture, "labels"));
  const Json *colors = json_first(json_get(picture, "colors"));
  JSON_EACH (heading, json_get(picture, "rows")) {
    screen_print(screen, TONE_FAINT, "%*s ", indent, text_of(heading));
    show_row(screen, labels, colors, width);
    labels = json_next(labels);
    colors = json_next(colors);
  }
}

static void append_escaped(Text *svg, const char *text) {
  for (const char *c = text; *c; c++) {
    if (strchr("<>&\"'", *c)) {
      text_printf(svg, "&#%d;", *c);
    } else {
      text_append_bytes(svg, (unsigned char)*c < ' ' ? " " : c, 1);
    }
  }
}

static void draw_text(Text *svg, int centre, int top, const char *fill, const char *text) {
  if (!*text) return;
  text_printf(svg, "<text x=\"%d\" y=\"%d\" fill=\"%s\">", centre, top + BASELINE, fill);
  append_escaped(svg, text);
  text_append(svg, "</text>\n");
}

static void draw_row(Text *svg, const Json *labels, const Json *colors, int x, int y, int width) {
  const Json *color = json_first(colors);
  JSON_EACH (label, labels) {
    const int index = palette_index(color);
    text_printf(svg,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\" stroke=\"#999\"/>",
                x, y, width, CELL_HEIGHT, index < 0 ? "#fff" : PALETTE[index].web);
    draw_text(svg, x + width / 2, y, "#000", text_of(label));
    color = json_next(color);
    x += width;
  }
}

const char *picture_svg(Arena *arena, const Json *picture) {
  const char *title = text_of(json_get(picture, "title"));
  const int cell = (cell_characters(picture) + 1) * GLYPH_WIDTH;
  const int left = 2 * MARGIN + widest(json_get(picture, "rows")) * GLYPH_WIDTH;
  const int grid_end = left + (int)json_count(json_get(picture, "columns")) * cell;
  const int title_width = (int)strlen(title) * GLYPH_WIDTH;
  const int width = MAX_OF(grid_end, MARGIN + title_width) + MARGIN;
  const int height = ((int)json_count(json_get(picture, "rows")) + 2) * CELL_HEIGHT + 2 * MARGIN;

  Text svg = text_open(arena);
  text_printf(&svg,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%d\" height=\"%d\" "
              "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"13\" "
              "text-anchor=\"middle\">\n<title>",
              width, height, width, height);
  append_escaped(&svg, title);
  text_append(&svg, "</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
  draw_text(&svg, MARGIN + title_width / 2, MARGIN, "#000", title);
  int x = left + cell / 2;
  int y = MARGIN + CELL_HEIGHT;
  JSON_EACH (heading, json_get(picture, "columns")) {
    draw_text(&svg, x, y, "#666", text_of(heading));
    x += cell;
  }
  const Json *labels = json_first(json_get(picture, "labels"));
  const Json *colors = json_first(json_get(picture, "colors"));
  JSON_EACH (heading, json_get(picture, "rows")) {
    y += CELL_HEIGHT;
    draw_text(&svg, left / 2, y, "#666", text_of(heading));
    draw_row(&svg, labels, colors, left, y, cell);
    labels = json_next(labels);
    colors = json_next(colors);
  }
  text_append(&svg, "</svg>\n");
  return svg.data;
}
