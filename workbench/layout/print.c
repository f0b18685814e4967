// The canonical text of terms: no blanks except around `o`, and no `_` before an integer.
#include <inttypes.h>

#include "layout/notation.h"

enum { QUOTED_BYTES = 160 };

static void write_term(Text *text, const Term *term);

static void write_stride(Text *text, Stride stride) {
  text_printf(text, "%s%" PRId64, stride.kind == STRIDE_F2 ? "F" : "", stride.scale);
  for (int i = stride.path_length; i-- > 0;) text_printf(text, "@%d", stride.path[i]);
}

static void write_half(Text *text, const Layout *layout, bool strides) {
  if (!layout->modes.count) {
    write_stride(text, strides ? layout->stride : stride_of(layout->size));
    return;
  }
  EACH (mode, layout->modes) {
    text_append(text, mode == layout->modes.items ? "(" : ",");
    write_half(text, *mode, strides);
  }
  text_append(text, ")");
}

static void write_layout(Text *text, const Layout *layout) {
  if (layout->frame.swizzled) {
    const Swizzle swizzle = layout->frame.swizzle;
    text_printf(text, "Sw<%d,%d,%d> o %" PRId64 " o ", swizzle.bits, swizzle.base, swizzle.shift,
                layout_offset(layout));
  } else if (layout->frame.origin && (layout_offset(layout) || layout->frame.origin->depth)) {
    write_term(text, layout->frame.origin);
    text_append(text, " o ");
  }
  write_half(text, layout, false);
  text_append(text, ":");
  write_half(text, layout, true);
}

static void write_term(Text *text, const Term *term) {
  switch (term->kind) {
    case TERM_INTEGER: write_stride(text, stride_of(term->integer)); break;
    case TERM_STRIDE: write_stride(text, term->stride); break;
    case TERM_BLANK: text_append(text, "_"); break;
    case TERM_LAYOUT: write_layout(text, term->layout); break;
    case TERM_TEXT: text_append(text, term->text); break;
    case TERM_TUPLE:
      EACH (item, term->items) {
        text_append(text, item == term->items.items ? "(" : ",");
        write_term(text, *item);
      }
      text_append(text, ")");
      break;
    case TERM_RECORD:
      EACH (field, term->fields) {
        text_printf(text, "%s%s=", field == term->fields.items ? "{" : " ", field->name);
        write_term(text, field->term);
      }
      text_append(text, "}");
      break;
  }
}

const char *term_print(Arena *arena, const Term *term) {
  Text text = text_open(arena);
  write_term(&text, term);
  return text.data;
}

const char *layout_print(Arena *arena, const Layout *layout) {
  return term_print(arena, &(Term){.kind = TERM_LAYOUT, .layout = layout});
}

const char *term_quote(const Algebra *algebra, const Term *term) {
  if (algebra->failed) return "";
  return str_clip(algebra->arena, term_print(algebra->arena, term), QUOTED_BYTES);
}

const char *layout_quote(const Algebra *algebra, const Layout *layout) {
  return term_quote(algebra, &(Term){.kind = TERM_LAYOUT, .layout = layout});
}
