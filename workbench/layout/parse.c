// From text to term, by recursive descent. Each function's comment is its rule of the grammar.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "layout/functions.h"
#include "layout/notation.h"

enum { MAX_NESTING = 2 * LAYOUT_MAX_DEPTH, CONTEXT_BYTES = 60 };

typedef struct {
  Algebra *algebra;
  const char *text;
  const char *at;
  NamedTerms names;
  int nesting;
} Parser;

static const Term *parse_term(Parser *parser);

static const Term *refuse(const Parser *parser, const char *place, const char *problem) {
  const char *start = place - MIN_OF(place - parser->text, CONTEXT_BYTES);
  char *shown = str_sanitize(parser->algebra->arena, start,
                             strnlen(start, (size_t)(place - start) + CONTEXT_BYTES));
  for (char *c = shown; *c; c++) {
    if ((unsigned char)*c < ' ') *c = ' ';
  }
  algebra_refuse(
      parser->algebra,
      "write a layout as CuTe prints it, such as (4,(2,3)):(6,(3,1)); `kwb layout` lists "
      "the functions",
      "%s\n    %s\n    %*s^", problem, shown, (int)(place - start), "");
  return term_blank();
}

// After a refusal the text seems to end, which unwinds every rule.
static char peek(Parser *parser) {
  if (parser->algebra->failed) return '\0';
  while (isspace((unsigned char)*parser->at)) parser->at++;
  return *parser->at;
}

static bool accept(Parser *parser, const char *word) {
  if (!peek(parser) || !str_starts(parser->at, word)) return false;
  parser->at += strlen(word);
  return true;
}

static void expect(Parser *parser, const char *word) {
  if (accept(parser, word)) return;
  refuse(parser, parser->at, str_format(parser->algebra->arena, "expected `%s`", word));
}

static bool starts_integer(const char *text) {
  text += *text == '_';
  text += *text == '-';
  return isdigit((unsigned char)*text);
}

// integer = ["_"] ["-"] digits
static int64_t parse_integer(Parser *parser) {
  if (!peek(parser) || !starts_integer(parser->at)) {
    refuse(parser, parser->at, "expected an integer");
    return 1;
  }
  char *end;
  errno = 0;
  const int64_t integer = strtoll(parser->at + (*parser->at == '_'), &end, 10);
  if (errno) refuse(parser, parser->at, "the integer overflows 64 bits");
  parser->at = end;
  return integer;
}

// scalar = integer ("@" integer)*, with the innermost component first
static const Term *parse_scalar(Parser *parser) {
  Stride stride = stride_of(parse_integer(parser));
  while (accept(parser, "@")) {
    const char *place = parser->at;
    const int64_t component = parse_integer(parser);
    if (component < 0 || component > UINT8_MAX || stride.path_length == LAYOUT_MAX_PATH) {
      return refuse(parser, place, "a coordinate has components 0 to 255, at most 8 deep");
    }
    memmove(stride.path + 1, stride.path, stride.path_length++);
    stride.path[0] = (uint8_t)component;
    stride.kind = STRIDE_COORDINATE;
  }
  return term_stride(parser->algebra, stride);
}

// items = term ("," term)*
static Terms parse_items(Parser *parser, const char *closer) {
  Terms items = {0};
  do {
    LIST_PUSH(parser->algebra->arena, items, parse_term(parser));
  } while (accept(parser, ","));
  expect(parser, closer);
  return items;
}

// text = "'" characters "'" | '"' characters '"'
static const Term *parse_text(Parser *parser) {
  const char *start = parser->at;
  const char *end = strchr(start + 1, *start);
  if (!end) return refuse(parser, start, "the text never ends");
  parser->at = end + 1;
  return term_text(parser->algebra,
                   arena_copy(parser->algebra->arena, start + 1, (size_t)(end - start) - 1));
}

static const char *parse_word(Parser *parser) {
  const char *start = parser->at;
  while (str_is_word_char(*parser->at)) parser->at++;
  return arena_copy(parser->algebra->arena, start, (size_t)(parser->at - start));
}

// name = word | word "(" items ")"
static const Term *parse_name(Parser *parser) {
  Algebra *algebra = parser->algebra;
  const char *start = parser->at;
  const char *name = parse_word(parser);
  Strings known = {0};
  if (accept(parser, "(")) {
    const LayoutFunction *function = layout_function(name);
    if (function) return layout_call(algebra, function, parse_items(parser, ")"));
    refuse(parser, start, str_format(algebra->arena, "unknown function `%s`", name));
    known = layout_function_names(algebra->arena);
  } else {
    if (term_find(parser->names, name)) return term_find(parser->names, name);
    refuse(parser, start, str_format(algebra->arena, "unknown name `%s`", name));
    EACH (named, parser->names) LIST_PUSH(algebra->arena, known, named->name);
  }
  if (known.count) error_suggest(algebra->error, name, known);
  return term_blank();
}

// primary = scalar | "F" digits | "_" | "(" items ")" | "<" items ">" | text | name
static const Term *parse_primary(Parser *parser) {
  Algebra *algebra = parser->algebra;
  const char next = peek(parser);
  if (next && starts_integer(parser->at)) return parse_scalar(parser);
  if (next == 'F' && isdigit((unsigned char)parser->at[1])) {
    parser->at++;
    return term_stride(algebra, stride_f2(parse_integer(parser)));
  }
  if (accept(parser, "_")) return term_blank();
  if (accept(parser, "(") || accept(parser, "ArithTuple("))
    return term_tuple(algebra, parse_items(parser, ")"));
  if (accept(parser, "<")) return term_tuple(algebra, parse_items(parser, ">"));
  if (next == '\'' || next == '"') return parse_text(parser);
  if (str_is_word_char(next)) return parse_name(parser);
  return refuse(parser, parser->at, "expected a layout, a tuple or an integer");
}

// postfix = primary ("[" integer "]" | "." word)*
static const Term *parse_postfix(Parser *parser) {
  const Term *term = parse_primary(parser);
  for (;;) {
    if (accept(parser, ".")) {
      term = term_field(parser->algebra, term, parse_word(parser));
    } else if (accept(parser, "[")) {
      term = term_item(parser->algebra, term, parse_integer(parser));
      expect(parser, "]");
    } else {
      return term;
    }
  }
}

// layout = postfix [":" postfix]
static const Term *parse_layout(Parser *parser) {
  const Term *shape = parse_postfix(parser);
  if (!accept(parser, ":")) return shape;
  return term_layout(parser->algebra, layout_make(parser->algebra, shape, parse_postfix(parser)));
}

static const Term *parse_within(Parser *parser, LayoutFrame frame) {
  Algebra *algebra = parser->algebra;
  const char *start = parser->at;
  const Layout *layout = term_as_layout(algebra, parse_layout(parser));
  if (layout_is_framed(layout)) refuse(parser, start, "this has a swizzle or an origin already");
  return term_layout(algebra, layout_framed(algebra, layout, frame));
}

// swizzled = "Sw<" B "," M "," S ">" "o" (integer | "smem_ptr[" bits "b](unset)") "o" layout
static const Term *parse_swizzled(Parser *parser) {
  Algebra *algebra = parser->algebra;
  int64_t numbers[3];
  for (int i = 0; i < 3; i++) {
    numbers[i] = parse_integer(parser);
    expect(parser, i < 2 ? "," : ">");
  }
  LayoutFrame frame = {true, swizzle_make(algebra, numbers[0], numbers[1], numbers[2]), NULL};
  expect(parser, "o");
  if (accept(parser, "smem_ptr[")) {
    // This swizzle acts on the addresses of bytes, and ours on the offsets of elements.
    const char *place = parser->at;
    const int64_t element_bits = parse_integer(parser);
    const int base = frame.swizzle.base - (bit_length(element_bits) - bit_length(8));
    if (!is_power_of_two(element_bits) || (base < 0 && frame.swizzle.bits)) {
      return refuse(parser, place, "the swizzle would tear elements of this width apart");
    }
    frame.swizzle = swizzle_make(algebra, frame.swizzle.bits, MAX_OF(base, 0), frame.swizzle.shift);
    expect(parser, "b]");
    expect(parser, "(unset)");
  } else {
    frame.origin = term_integer(algebra, parse_integer(parser));
  }
  expect(parser, "o");
  return parse_within(parser, frame);
}

// shifted = layout | origin "o" layout
static const Term *parse_shifted(Parser *parser) {
  const char *start = parser->at;
  const Term *first = parse_layout(parser);
  if (!accept(parser, "o")) return first;
  if (!term_is_shape(first)) {
    return refuse(parser, start, "only a swizzle or an origin stands before `o`; use compose()");
  }
  return parse_within(parser, (LayoutFrame){.origin = first});
}

// term = swizzled | shifted
static const Term *parse_term(Parser *parser) {
  if (parser->nesting == MAX_NESTING)
    return refuse(parser, parser->at, "this is nested too deeply");
  parser->nesting++;
  const bool swizzled = accept(parser, "Sw<") || accept(parser, "S<");
  const Term *term = swizzled ? parse_swizzled(parser) : parse_shifted(parser);
  parser->nesting--;
  return term;
}

const Term *notation_read(Algebra *algebra, const char *text, NamedTerms names) {
  Parser parser = {.algebra = algebra, .text = text, .at = text, .names = names};
  if (strlen(text) > NOTATION_MAX_BYTES) {
    return refuse(&parser, text, "the text is longer than 8192 bytes");
  }
  const Term *term = parse_term(&parser);
  return peek(&parser) ? refuse(&parser, parser.at, "expected the end") : term;
}
