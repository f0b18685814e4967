// The lineage of an op's plans: a tree, with a bar for the time of each version.
#include <math.h>
#include <string.h>

#include "render/web/charts.h"

enum { DEEPEST_INDENT = 8 };

typedef struct {
  const char *name;
  const char *parent;
  const char *summary;
  double time_us;
  bool checked;
  bool drawn;
} Version;

typedef struct {
  Page *page;
  LIST(Version) versions;
  double longest_us;
  double shortest_us;
} Tree;

static Version *find_version(const Tree *tree, const char *name) {
  EACH (version, tree->versions) {
    if (str_equal(version->name, name)) return version;
  }
  return NULL;
}

// Only the definition is read, so a plan whose source is broken still has its place.
static void add_file(Tree *tree, const Entry *entry) {
  Page *page = tree->page;
  Error broken;
  const char *text = workspace_read(page->arena, page->workspace, entry->path, &broken);
  const Json *json = text ? json_parse(page->arena, text, strlen(text), entry->path, &broken) : NULL;
  const char *summary = json ? json_get_text(json, "summary") : str_copy(page->arena, broken.message);
  LIST_PUSH(page->arena, tree->versions,
            (Version){entry->name, json_get_text(json, "parent"), summary, .time_us = NAN});
}

static void add_standing(Tree *tree, const Standing *standing) {
  Page *page = tree->page;
  if (!find_version(tree, standing->plan)) {
    Json *where = json_object(page->arena);
    json_set(where, "hash", json_get(standing->run, "plan_hash"));
    Error unknown;
    const Json *stored =
        records_find(page->site->lab->store, page->arena, TABLE_PLANS, where, ORDER_ANY, 1, &unknown);
    LIST_PUSH(page->arena, tree->versions,
              (Version){standing->plan, json_get_text(json_first(stored), "parent"),
                        "Only in the store.", .time_us = NAN});
  }
  Version *version = find_version(tree, standing->plan);
  if (!version || (!standing->current && site_entry(page->site, standing->plan))) return;
  version->checked = true;
  version->time_us = fmin(version->time_us, standing->time_us);
  tree->longest_us = fmax(tree->longest_us, standing->time_us);
  tree->shortest_us = fmin(tree->shortest_us, standing->time_us);
}

static void draw_bar(const Tree *tree, const char *style, double time_us) {
  html(tree->page, "<td class=\"bar\"><i class=\"%s\" style=\"width:%.1f%%\"></i></td>", style,
       100 * time_us / tree->longest_us);
  html(tree->page, "<td class=\"figure\">%s</td>", page_time(tree->page, time_us));
}

static void draw_version(Tree *tree, Version *version, const Version *parent, int depth) {
  Page *page = tree->page;
  version->drawn = true;
  html(page, "<tr><td><div class=\"%s\" style=\"--depth:%d\">", depth ? "child" : "root",
       MIN_OF(depth, DEEPEST_INDENT));
  page_link(page, "plan", version->name, NULL);
  html(page, "<small>%s</small></div></td>", version->summary);
  if (isnan(version->time_us)) {
    html(page, "<td class=\"faint\" colspan=\"2\">%s</td>", version->checked ? "checked, not timed" : "");
  } else {
    draw_bar(tree, version->time_us == tree->shortest_us ? "best" : "", version->time_us);
  }
  const double gain = parent ? parent->time_us / version->time_us : NAN;
  html(page, "<td class=\"figure %s\">", gain >= 1 ? "gain" : "loss");
  if (!isnan(gain)) html(page, "%.2f× its parent", gain);
  html(page, "</td></tr>\n");
  EACH (child, tree->versions) {
    if (!child->drawn && str_equal(child->parent, version->name))
      draw_version(tree, child, version, depth + 1);
  }
}

static void draw_yardstick(const Tree *tree, const char *name, const char *note, double time_us) {
  if (!(time_us > 0) || isnan(tree->shortest_us)) return;
  html(tree->page, "<tr><td class=\"faint\">%s<small>%s</small></td>", name, note);
  draw_bar(tree, "yardstick", time_us);
  html(tree->page, "<td></td></tr>\n");
}

void chart_lineage(Page *page, const char *op, const Board *board) {
  Tree tree = {page, .longest_us = NAN, .shortest_us = NAN};
  EACH (entry, page->site->entries) {
    if (!entry->is_op && str_equal(entry->op, op)) add_file(&tree, entry);
  }
  const Standing *best = board ? board->standings.items : NULL;
  if (best) {
    EACH (standing, board->standings) add_standing(&tree, standing);
    tree.longest_us = fmax(tree.longest_us, standing_figure(best, "baseline_us"));
    tree.longest_us = fmax(tree.longest_us, board->roofline.floor_us);
  }
  if (!tree.versions.count) return;
  html(page, "<section class=\"card\"><h2>Lineage");
  if (board)
    html(page, " <small>%s on %s</small>", show_pairs(page->arena, board->notable, " "), board->device);
  html(page, "</h2><div class=\"scroll\"><table class=\"lineage\">\n");
  // Roots go first. What is then left are plans that name each other as parents.
  for (int roots_only = 1; roots_only >= 0; roots_only--) {
    EACH (version, tree.versions) {
      if (!version->drawn && !(roots_only && find_version(&tree, version->parent)))
        draw_version(&tree, version, NULL, 0);
    }
  }
  if (best) {
    draw_yardstick(&tree, json_get_text(json_get(best->run, "detail"), "baseline"),
                   "The baseline, measured beside the fastest.", standing_figure(best, "baseline_us"));
    draw_yardstick(&tree, "roofline", "The floor, predicted from the datasheet.", board->roofline.floor_us);
  }
  html(page, "</table></div></section>\n");
}
