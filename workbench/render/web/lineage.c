// The lineage of an op's plans: a tree, with a bar for the time of each version.
#include "versions/lineage.h"

#include <math.h>

#include "render/web/charts.h"

enum { DEEPEST_INDENT = 8, MOST_VERSIONS = 60 };

typedef struct {
  Page *page;
  const Leaderboard *board;  // may be NULL
  double longest_us;
  double best_us;
} Tree;

// A time counts for a version's present files, or for one that only the store remembers.
static double time_of(const Tree *tree, const char *plan) {
  const Outcome *entry = tree->board ? leaderboard_entry(tree->board, plan) : NULL;
  const bool counts = entry && (!entry->changes || !site_entry(tree->page->site, plan));
  return counts ? entry->run->time_us : NAN;
}

static void draw_bar(const Tree *tree, const char *style, double time_us) {
  html(tree->page, "<td class=\"bar\"><i class=\"%s\" style=\"width:%.1f%%\"></i></td>", style,
       100 * time_us / tree->longest_us);
  html(tree->page, "<td class=\"figure\">%s</td>", page_time(tree->page, time_us));
}

static void draw_version(const Tree *tree, Ledger *ledger, const Version *version) {
  Page *page = tree->page;
  const char *plan = version->name;
  const int depth = version->depth;
  const double time_us = time_of(tree, plan);
  html(page, "<tr><td><div class=\"%s\" style=\"--depth:%d\">", depth ? "child" : "root",
       MIN_OF(depth, DEEPEST_INDENT));
  page_link(page, "plan", plan, NULL);
  html(page, "<small>%s</small></div></td>", version->summary);
  if (isnan(time_us)) {
    html(page, "<td class=\"faint\" colspan=\"2\">");
    const Outcome outcome = ledger_version(ledger, plan);
    const char *note = outcome.run ? "not timed here" : "not judged yet";
    if (outcome.run && !outcome.changes) page_verdict(page, outcome_verdict(&outcome));
    html(page, " %s</td>", outcome.changes ? changes_text(page->arena, outcome.changes) : note);
  } else {
    draw_bar(tree, time_us == tree->best_us ? "best" : "", time_us);
  }
  const double gain = time_of(tree, version->parent) / time_us;
  html(page, "<td class=\"figure %s\">", gain >= 1 ? "gain" : "loss");
  if (!isnan(gain)) html(page, "%.2f× its parent", gain);
  html(page, "</td></tr>\n");
}

static void draw_yardstick(const Tree *tree, const char *name, const char *note, double time_us) {
  if (!(time_us > 0)) return;
  html(tree->page, "<tr><td class=\"faint\">%s<small>%s</small></td>", name, note);
  draw_bar(tree, "yardstick", time_us);
  html(tree->page, "<td></td></tr>\n");
}

bool chart_lineage(Page *page, const char *op, const Leaderboard *board, Error *error) {
  Versions all;
  Error shown_elsewhere;
  const Op *loaded = op_load(page->arena, page->workspace, op, &shown_elsewhere);
  if (!lineage_of(page->arena, page->workspace, page->site->lab->store, op, NULL, &all, error))
    return false;
  if (!loaded || !all.count) return true;
  Strings placed = {0};
  for (size_t i = 0; board && i < board->entries.count; i++)
    LIST_PUSH(page->arena, placed, board->entries.items[i].run->plan);
  const Versions versions = lineage_narrow(page->arena, all, MOST_VERSIONS, placed);
  Ledger ledger = ledger_open(&page->study, loaded, error);
  const Run *best =
      board && board->entries.items->run->time_us > 0 ? board->entries.items->run : NULL;
  const BaselineTime baseline = best ? run_report(best).timing.baseline : (BaselineTime){0};
  const double baseline_us = baseline.baseline_us;
  Tree tree = {page, NULL, NAN, NAN};
  if (best) tree = (Tree){page, board, fmax(baseline_us, board->roofline.floor_us), best->time_us};
  EACH (version, versions) tree.longest_us = fmax(tree.longest_us, time_of(&tree, version->name));

  html(page, "<section class=\"card\"><h2>Lineage");
  if (best)
    html(page, " <small>%s on %s</small>", show_pairs(page->arena, board->notable, " "),
         board->device);
  html(page, "</h2><div class=\"scroll\"><table class=\"lineage\">\n");
  EACH (version, versions) draw_version(&tree, &ledger, version);
  if (best) {
    draw_yardstick(&tree, baseline.baseline, "The baseline, measured beside the fastest.",
                   baseline_us);
    draw_yardstick(&tree, "roofline", "The floor, predicted from the datasheet.",
                   board->roofline.floor_us);
  }
  html(page, "</table></div>");
  if (versions.count < all.count)
    html(page, "<small>%zu older versions are left out.</small>", all.count - versions.count);
  html(page, "</section>\n");
  return ledger.ok;
}
