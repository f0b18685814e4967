// The algebra by name: the one table behind the `layout` tool and the expressions of plans.
#pragma once

#include "layout/term.h"

enum { LAYOUT_MAX_ARGUMENTS = 16 };

typedef enum {
  FIRST_IS_LAYOUT,
  FIRST_IS_DOMAIN,  // likewise, but a shape stands for its identity layout
  FIRST_IS_TEXT,
  FIRST_IS_TERM,
} FirstArgument;

typedef struct {
  Algebra *algebra;
  const Layout *layout;                     // the first argument, if that is a layout
  const Term *terms[LAYOUT_MAX_ARGUMENTS];  // NULL past the last
  size_t count;
} Arguments;

typedef struct LayoutFunction {
  const char *name;
  const char *parameters;
  const char *summary;
  size_t fewest, most;
  FirstArgument first;
  // One of these is set.
  const Layout *(*unary)(Algebra *algebra, const Layout *layout);
  const Layout *(*binary)(Algebra *algebra, const Layout *layout, const Term *second);
  const Term *(*query)(Algebra *algebra, const Layout *layout);
  const Term *(*general)(const Arguments *arguments);
} LayoutFunction;

extern const LayoutFunction LAYOUT_FUNCTIONS[];           // the last has no name
const LayoutFunction *layout_function(const char *name);  // NULL if unknown
Strings layout_function_names(Arena *arena);

// Text where the function takes none is read as notation.
const Term *layout_call(Algebra *algebra, const LayoutFunction *function, Terms arguments);
