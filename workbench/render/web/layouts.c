// Drawings of layouts.
#include "layout/algebra.h"
#include "layout/notation.h"
#include "plan/request.h"
#include "plan/targets.h"
#include "render/picture.h"
#include "render/web/pages.h"

enum { MOST_CELLS_IN_A_PLAN = 4096, MOST_DRAWINGS_IN_A_PLAN = 8 };

static const struct {
  const char *title;
  const char *expression;
} EXAMPLES[] = {
    {"A layout maps each coordinate to an offset", "blocked_product((2,2):(1,2), (3,4):(4,1))"},
    {"Which thread holds which element of an mma's accumulator", "fragment('mma.m16n8k16.bf16.c')"},
    {"Eight lanes read 16 bytes each down a column: all meet in four banks",
     "banks((8,64):(64,1), (8,8):(1,8), 2)"},
    {"The same read under the swizzle that the solver finds",
     "banks(solve_swizzle((8,64):(64,1), 2, (8,8):(1,8)), (8,8):(1,8), 2)"},
};

// `picture_svg` escapes all text in what it makes.
static void write_picture(Page *page, const Json *picture) {
  html(page, "<div class=\"scroll drawing\">");
  text_append(&page->body, picture_svg(page->arena, picture));
  html(page, "</div>");
}

static void write_expression(Page *page, const char *title, const char *expression) {
  Error refusal = {0};
  Algebra algebra = {.arena = page->arena, .error = &refusal};
  const Term *term = notation_read(&algebra, expression, (NamedTerms){0});
  html(page, "<section class=\"card\"><h2>%s</h2><p><code>%s</code>", title, expression);
  if (!algebra.failed) html(page, " = <code>%s</code>", term_print(page->arena, term));
  html(page, "</p>");
  const bool is_drawable = term->kind == TERM_LAYOUT || term->kind == TERM_RECORD;
  const Json *picture =
      !algebra.failed && is_drawable ? picture_of_term(&algebra, term, NULL) : NULL;
  if (algebra.failed) page_problem(page, &refusal);
  if (!algebra.failed && picture) write_picture(page, picture);
  html(page, "</section>\n");
}

bool layouts_page(Page *page, Error *error) {
  (void)error;
  page_heading(page, "CuTe's algebra", "Layouts",
               page->site->served ? "Any expression that kwb layout takes is drawn here."
                                  : "kwb serve and kwb layout draw any expression.");
  if (page->site->served) {
    html(page,
         "<form class=\"search\"><input name=\"q\" value=\"%s\" placeholder=\"compose((4,8):(8,1), "
         "(2,4):(4,1))\" aria-label=\"Expression\" "
         "spellcheck=\"false\"><button>Draw</button></form>\n",
         page->query);
  }
  if (page->query && *page->query) {
    write_expression(page, "Result", page->query);
    return true;
  }
  for (size_t i = 0; i < COUNT_OF(EXAMPLES); i++)
    write_expression(page, EXAMPLES[i].title, EXAMPLES[i].expression);
  return true;
}

// Returns whether it is small enough to be drawn.
static bool write_let(Page *page, const char *name, const Term *term, bool may_draw) {
  Error too_large = {0};
  Algebra algebra = {.arena = page->arena, .error = &too_large};
  const Json *picture = may_draw && term->layout->size <= MOST_CELLS_IN_A_PLAN
                            ? picture_of_term(&algebra, term, NULL)
                            : NULL;
  const bool drawn = picture && !algebra.failed;
  html(page, drawn ? "<details><summary>" : "<p class=\"let\">");
  html(page, "<b>%s</b> = %s", name, term_print(page->arena, term));
  if (drawn) html(page, "</summary>");
  if (drawn) write_picture(page, picture);
  html(page, drawn ? "</details>\n" : "</p>\n");
  return drawn;
}

void plan_layouts(Page *page, const Plan *plan) {
  Targets targets;
  Error broken;
  const Target *target = targets_load(page->arena, page->workspace, &targets, &broken)
                             ? targets_find(page->arena, targets, "h100", &broken)
                             : NULL;
  if (!target) return;
  const Request request = {plan, target, params_default(plan->op->params), {0}};
  const Value *values = request_evaluate(page->arena, &request);
  size_t listed = 0;
  size_t drawn = 0;
  EACH (let, plan->lets) {
    const Value value = values[let->cell];
    if (value.kind != VALUE_TERM || value.term->kind != TERM_LAYOUT) continue;
    if (!listed++) {
      html(page,
           "<section class=\"card\"><h2>Layouts <small>with the default params and tiling, on "
           "h100; the small ones open as drawings</small></h2>");
    }
    drawn += write_let(page, let->name, value.term, drawn < MOST_DRAWINGS_IN_A_PLAN);
  }
  if (listed) html(page, "</section>\n");
}
