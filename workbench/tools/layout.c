// kwb layout: the layout algebra as a calculator that can draw its results.
#include <ctype.h>
#include <string.h>

#include "layout/functions.h"
#include "layout/notation.h"
#include "render/picture.h"
#include "tools/tool.h"

static void list_functions(Json *result) {
  Json *functions = json_set_array(result, "functions");
  for (const LayoutFunction *function = LAYOUT_FUNCTIONS; function->name; function++) {
    Json *row = json_push_object(functions);
    json_set_format(row, "call", "%s(%s)", function->name, function->parameters);
    json_set_string(row, "summary", function->summary);
  }
}

// A number is read as it would be printed, and an array as a tuple.
static const char *as_notation(Arena *arena, const Json *json) {
  if (json_kind(json) != JSON_ARRAY) return json_display(arena, json);
  Strings items = {0};
  JSON_EACH (item, json) LIST_PUSH(arena, items, as_notation(arena, item));
  return str_format(arena, "(%s)", str_join(arena, items, ","));
}

static NamedTerms read_names(Algebra *algebra, const Json *params) {
  NamedTerms names = {0};
  JSON_EACH (json, params) {
    const char *name = json_key(json);
    if (!str_is_identifier(name) || name[0] == '_' ||
        (name[0] == 'F' && isdigit((unsigned char)name[1]))) {
      algebra_refuse(algebra, "start it with a letter, and not like an F2 stride such as F3",
                     "`%s` cannot be a name", name);
    }
    const Term *term = notation_read(algebra, as_notation(algebra->arena, json), names);
    LIST_PUSH(algebra->arena, names, (NamedTerm){name, term});
  }
  return names;
}

static const Term *calculate(Algebra *algebra, const char *fn, const Json *args, NamedTerms names) {
  const LayoutFunction *function = term_find(names, fn) && !args ? NULL : layout_function(fn);
  if (!function && !json_count(args)) return notation_read(algebra, fn, names);
  if (algebra->failed) return term_blank();
  if (!function) {
    algebra_refuse(algebra, "", "there is no function `%s`", str_clip(algebra->arena, fn, 80));
    error_suggest(algebra->error, fn, layout_function_names(algebra->arena));
    return term_blank();
  }
  Terms terms = {0};
  JSON_EACH (json, args) {
    const char *text = as_notation(algebra->arena, json);
    const bool bare_text =
        function->first == FIRST_IS_TEXT && !terms.count && !strpbrk(text, "'\"");
    LIST_PUSH(algebra->arena, terms,
              bare_text ? term_text(algebra, text) : notation_read(algebra, text, names));
  }
  return layout_call(algebra, function, terms);
}

static void write_term(Json *result, const char *key, const Term *term) {
  if (term->kind == TERM_INTEGER) {
    json_set_int(result, key, term->integer);
  } else {
    json_set_string(result, key, term_print(json_arena(result), term));
  }
}

// An origin is reported beside the layout, unless it lies inside a swizzle.
static void write_result(Algebra *algebra, const Term *term, bool sliced, Json *result) {
  const Layout *layout = term->kind == TERM_LAYOUT ? term->layout : NULL;
  if (layout && layout->frame.origin && !layout->frame.swizzled) {
    json_set_string(result, "value", layout_print(algebra->arena, layout_bare(algebra, layout)));
    write_term(result, "offset", layout->frame.origin);
  } else if (term->kind != TERM_RECORD) {
    json_set_string(result, "value", term_print(algebra->arena, term));
    if (sliced) json_set_int(result, "offset", 0);
  }
  EACH (field, term->fields) write_term(result, field->name, field->term);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  const char *fn = json_get_text(args, "fn");
  if (!fn && !json_count(args)) {
    list_functions(result);
    return true;
  }
  Algebra algebra = {.arena = context->arena, .error = error};
  const NamedTerms names = read_names(&algebra, json_get(args, "params"));
  const Term *term = calculate(&algebra, fn ? fn : "", json_get(args, "args"), names);
  if (algebra.failed) return false;
  write_result(&algebra, term, str_equal(fn, "slice"), result);

  const char *tile = json_get_text(args, "tile");
  const char *form = json_get_text(args, "draw");
  if (!form && !tile) return true;
  const Json *picture =
      picture_of_term(&algebra, term, tile ? notation_read(&algebra, tile, names) : NULL);
  if (algebra.failed) return false;
  if (str_equal(form, "svg")) {
    json_set_string(result, "svg", picture_svg(context->arena, picture));
  } else {
    json_set(result, "picture", picture);
  }
  return true;
}

static void view_functions(Screen *screen, const Json *functions) {
  static const char *const HEADINGS[] = {"function", "gives", NULL};
  Grid grid = grid_open(screen->text.arena, HEADINGS);
  JSON_EACH (function, functions) grid_add_fields(&grid, function, "{call} | {summary}");
  screen_grid(screen, &grid);
}

// The value stands alone on the first line, and SVG on its own, so that both can be piped.
static void view(Screen *screen, const Json *result) {
  if (json_get(result, "functions")) {
    view_functions(screen, json_get(result, "functions"));
  } else if (json_get(result, "svg")) {
    screen_print(screen, TONE_PLAIN, "%s", json_get_text(result, "svg"));
  } else {
    JSON_EACH (member, result) {
      const char *key = json_key(member);
      if (str_equal(key, "picture")) {
        picture_show(screen, member);
      } else if (str_equal(key, "value")) {
        screen_print(screen, TONE_PLAIN, "%s\n", json_text(member));
      } else {
        screen_status(screen, TONE_NOTE, key, "%s", json_display(screen->text.arena, member));
      }
    }
  }
}

static const char *const FORMS[] = {"grid", "svg", NULL};

static const Arg ARGS[] = {
    {"fn", ARG_STRING, ARG_POSITIONAL,
     "A function, or a whole expression such as compose((4,8):(8,1), right_inverse(B)); leave it "
     "out to list the functions",
     NULL},
    {"args", ARG_ARRAY, ARG_POSITIONAL, "The function's arguments, as texts in CuTe's notation",
     NULL},
    {"params", ARG_PAIRS, 0, "Names for layouts, such as B=(4,8):(1,4)", NULL},
    {"draw", ARG_STRING, 0, "Draw the layout, thread-value map or bank map", FORMS},
    {"tile", ARG_STRING, 0, "Draw it as (thread, value) over a tile of this shape", NULL},
    {0},
};

// clang-format off
static const Member PICTURE[] = {
    FIELD(title, MEMBER_TEXT, 0, "What is drawn"),
    FIELD(rows, MEMBER_ARRAY, 0, "The label of each row"),
    FIELD(columns, MEMBER_ARRAY, 0, "The label of each column"),
    FIELD(labels, MEMBER_ARRAY, 0, "For each row, the text of its cells"),
    FIELD(colors, MEMBER_ARRAY, 0, "For each row, a number for the colour of its cells"),
    {0},
};

static const Member FUNCTION[] = {
    FIELD(call, MEMBER_TEXT, 0, "Its name and parameters"),
    FIELD(summary, MEMBER_TEXT, 0, "What it gives"),
    {0},
};

static const Member RESULT[] = {
    FIELD(value, MEMBER_TEXT, MEMBER_OPTIONAL, "The answer, in CuTe's notation"),
    FIELD(offset, MEMBER_ANY, MEMBER_OPTIONAL, "Where a slice starts: an integer, or a coordinate as text"),
    FIELD(ways, MEMBER_INT, MEMBER_OPTIONAL, "The worst bank conflict; 1 is none"),
    FIELD(wavefronts, MEMBER_INT, MEMBER_OPTIONAL, "The passes through shared memory that the access takes"),
    FIELD(ideal, MEMBER_INT, MEMBER_OPTIONAL, "The fewest passes that could move its bytes"),
    FIELD(swizzle, MEMBER_TEXT, MEMBER_OPTIONAL, "From `solve_swizzle`: its bits, base and shift"),
    FIELD(tile, MEMBER_TEXT, MEMBER_OPTIONAL, "The shape of the tile that a fragment covers"),
    FIELD(src, MEMBER_TEXT, MEMBER_OPTIONAL, "From `plan_copy`: the source, as loops"),
    FIELD(dst, MEMBER_TEXT, MEMBER_OPTIONAL, "The destination, as the same loops"),
    FIELD(run, MEMBER_INT, MEMBER_OPTIONAL, "How many elements in a row are contiguous on both sides"),
    FIELD(vector, MEMBER_INT, MEMBER_OPTIONAL, "How many of them one access can move"),
    FIELD(picture, MEMBER_OBJECT, MEMBER_OPTIONAL, "The drawing, as a grid", .shape = PICTURE),
    FIELD(svg, MEMBER_TEXT, MEMBER_OPTIONAL, "The drawing, as SVG"),
    FIELD(functions, MEMBER_ARRAY, MEMBER_OPTIONAL, "With no arguments, what there is to call", .shape = FUNCTION),
    {0},
};
// clang-format on

const Tool LAYOUT_TOOL = {
    .name = "layout",
    .summary = "Calculate with CuTe layouts: compose, divide, invert, count bank conflicts, "
               "solve for a swizzle",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
