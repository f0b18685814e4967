// Terms: everything that the algebra's functions take and give. Shapes, strides, coordinates and
// tilers are all tuples.
#pragma once

#include "layout/layout.h"

enum { TERM_MAX_NODES = 2048 };

typedef enum {
  TERM_INTEGER,
  TERM_STRIDE,  // 1@0 or F3
  TERM_BLANK,   // _
  TERM_TUPLE,
  TERM_LAYOUT,
  TERM_TEXT,
  TERM_RECORD,  // nothing but its fields
} TermKind;

typedef struct {
  const char *name;
  const Term *term;
} NamedTerm;

typedef LIST(const Term *) Terms;
typedef LIST(NamedTerm) NamedTerms;

struct Term {
  TermKind kind;
  union {
    int64_t integer;
    Stride stride;
    Terms items;  // of a tuple; or the arguments that led to a record, if it can be drawn
    const Layout *layout;
    const char *text;
  };
  NamedTerms fields;  // what else the function that made it found out
  int depth;
  int nodes;
};

const Term *term_blank(void);
Term *term_integer(Algebra *algebra, int64_t integer);
Term *term_stride(Algebra *algebra, Stride stride);
Term *term_tuple(Algebra *algebra, Terms items);
Term *term_integers(Algebra *algebra, const int64_t *integers, size_t count);
Term *term_layout(Algebra *algebra, const Layout *layout);
Term *term_text(Algebra *algebra, const char *text);
Term *term_record(Algebra *algebra);

void term_set(Algebra *algebra, Term *term, const char *name, const Term *field);
void term_set_integer(Algebra *algebra, Term *term, const char *name, int64_t integer);
const Term *term_find(NamedTerms terms, const char *name);  // NULL if absent

// term.name, and term[index]: an item of a tuple, or a mode of a layout within its frame.
const Term *term_field(Algebra *algebra, const Term *term, const char *name);
const Term *term_item(Algebra *algebra, const Term *term, int64_t index);

bool term_is_shape(const Term *term);  // integers all the way down
int64_t term_as_integer(Algebra *algebra, const Term *term, const char *what);

// A shape counts as its column-major layout, and a tuple of layouts as the layout with these modes.
const Layout *term_as_layout(Algebra *algebra, const Term *term);

// shape:stride
const Layout *layout_make(Algebra *algebra, const Term *shape, const Term *stride);
const Layout *layout_row_major(Algebra *algebra, const Term *shape);

// The layout that maps an index to its coordinate in the shape.
const Layout *layout_identity(Algebra *algebra, const Term *shape);
const Term *layout_shape(Algebra *algebra, const Layout *layout);
const Term *layout_strides(Algebra *algebra, const Layout *layout);
