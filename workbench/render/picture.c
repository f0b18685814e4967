// From layouts to pictures.
#include "render/picture.h"

#include <inttypes.h>

#include "layout/algebra.h"
#include "layout/notation.h"

enum { RED = 0, GREEN = 3, COLORS = 8, PICTURE_MAX_CELLS = 16384 };

typedef struct {
  const char *label;  // NULL for an empty cell
  int color;
} Spot;

static Json *counted_headings(Arena *arena, int64_t count) {
  Json *headings = json_array(arena);
  for (int64_t i = 0; i < count; i++) {
    json_push(headings, json_string(arena, str_format(arena, "%" PRId64, i)));
  }
  return headings;
}

// `spots` have their rows fastest, as a layout's indices do.
static Json *assemble(const char *title, const Json *rows, const Json *columns, const Spot *spots) {
  Arena *arena = json_arena(rows);
  const size_t height = json_count(rows);
  const size_t width = json_count(columns);
  Json *picture = json_object(arena);
  json_set_string(picture, "title", title);
  json_set(picture, "rows", rows);
  json_set(picture, "columns", columns);
  Json *labels = json_set_array(picture, "labels");
  Json *colors = json_set_array(picture, "colors");
  for (size_t row = 0; row < height; row++) {
    Json *row_labels = json_push(labels, json_array(arena));
    Json *row_colors = json_push(colors, json_array(arena));
    for (const Spot *spot = spots + row; spot < spots + height * width; spot += height) {
      json_push(row_labels, json_string(arena, spot->label ? spot->label : ""));
      json_push(row_colors, spot->label ? json_int(arena, spot->color) : NULL);
    }
  }
  return picture;
}

static bool is_drawable(Algebra *algebra, const Layout *layout) {
  if (layout->size > PICTURE_MAX_CELLS) {
    algebra_refuse(algebra, "draw a corner of it, such as compose(A, (16,16))",
                   "%s has more than the %d elements that a picture holds",
                   layout_quote(algebra, layout), PICTURE_MAX_CELLS);
  }
  return !algebra->failed;
}

static int color_of(const Term *value) {
  if (value->kind == TERM_TUPLE) return color_of(value->items.items[0]);
  return (int)(value->integer & (COLORS - 1));
}

// Mode 0 runs down, and the other modes across.
static Json *picture_of_layout(Algebra *algebra, const Layout *layout) {
  Arena *arena = algebra->arena;
  if (!is_drawable(algebra, layout)) return NULL;
  const int64_t height = layout_rank(layout) > 1 ? layout_mode(layout, 0)->size : 1;
  Spot *spots = NEW_ARRAY(arena, Spot, (size_t)layout->size);
  for (int64_t i = 0; i < layout->size; i++) {
    Algebra scratch = {arena_open(), algebra->error, algebra->failed};
    const Term *value = layout_evaluate(&scratch, layout, term_integer(&scratch, i));
    spots[i] = (Spot){str_clip(arena, term_print(arena, value), 40), color_of(value)};
    // Under a swizzle the colours follow what it moves: units of 2^base.
    if (layout->frame.swizzle.bits) {
      spots[i].color = (int)(value->integer >> layout->frame.swizzle.base & (COLORS - 1));
    }
    algebra->failed = scratch.failed;
    arena_close(scratch.arena);
  }
  return assemble(layout_print(arena, layout), counted_headings(arena, height),
                  counted_headings(arena, layout->size / height), spots);
}

static Json *picture_of_threads(Algebra *algebra, const Layout *tv, const Layout *tile) {
  Arena *arena = algebra->arena;
  if (!layout_need_numbers(algebra, tv, "the thread-value layout") || !is_drawable(algebra, tv) ||
      !is_drawable(algebra, tile)) {
    return NULL;
  }
  const int64_t threads = layout_mode(tv, 0)->size;
  Spot *spots = NEW_ARRAY(arena, Spot, (size_t)tile->size);
  for (int64_t i = 0; i < tv->size; i++) {
    const int64_t index = layout_at(algebra, tv, i);
    if (index < 0 || index >= tile->size) {
      algebra_refuse(algebra, "give the shape of the tile that the threads share",
                     "thread %" PRId64 " holds index %" PRId64 ", outside the tile %s", i % threads,
                     index, term_quote(algebra, layout_shape(algebra, tile)));
      return NULL;
    }
    Spot *spot = &spots[index];
    if (spot->label && !str_ends(spot->label, "+"))
      spot->label = str_format(arena, "%s+", spot->label);
    if (spot->label) continue;
    *spot = (Spot){str_format(arena, "T%" PRId64 "V%" PRId64, i % threads, i / threads),
                   (int)(i % threads % COLORS)};
  }
  const int64_t height = layout_mode(tile, 0)->size;
  return assemble("The thread and value that hold each element; + if others do too",
                  counted_headings(arena, height), counted_headings(arena, tile->size / height),
                  spots);
}

static Json *picture_of_banks(Algebra *algebra, Wavefronts wavefronts) {
  Arena *arena = algebra->arena;
  Json *rows = json_array(arena);
  Spot *spots = NEW_ARRAY(arena, Spot, wavefronts.count * BANK_COUNT);
  for (size_t row = 0; row < wavefronts.count; row++) {
    const Wavefront *wavefront = &wavefronts.items[row];
    const char *heading =
        wavefront->pass ? "conflict" : str_format(arena, "phase %d", wavefront->phase);
    json_push(rows, json_string(arena, heading));
    for (size_t bank = 0; bank < BANK_COUNT; bank++) {
      if (wavefront->lanes[bank] < 0) continue;
      spots[bank * wavefronts.count + row] =
          (Spot){str_format(arena, "%d", wavefront->lanes[bank]), wavefront->pass ? RED : GREEN};
    }
  }
  return assemble("The lane that each bank serves, one wavefront to a row", rows,
                  counted_headings(arena, BANK_COUNT), spots);
}

Json *picture_of_term(Algebra *algebra, const Term *term, const Term *tile) {
  if (term->kind == TERM_RECORD && term_find(term->fields, "wavefronts")) {
    const Term *const *given = term->items.items;
    Wavefronts wavefronts = {0};
    banks_count(algebra, term_as_layout(algebra, given[0]), given[1], given[2]->integer,
                &wavefronts);
    return picture_of_banks(algebra, wavefronts);
  }
  const Layout *layout = term_as_layout(algebra, term);
  if (!tile) tile = term_find(term->fields, "tile");
  return tile ? picture_of_threads(algebra, layout, term_as_layout(algebra, tile))
              : picture_of_layout(algebra, layout);
}
