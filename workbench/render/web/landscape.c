// The tuning landscape: a map over the two tiling fields that matter most, and for each field, a
// strip of every tiling's speed by its value.
#include <math.h>
#include <string.h>

#include "render/web/charts.h"

enum { MOST_TILINGS = 10000, MOST_DOTS = 1500, MOST_LEVELS = 24 };
enum { STRIP_WIDTH = 260, STRIP_HEIGHT = 150, STRIP_LEFT = 38, STRIP_TOP = 8, STRIP_BOTTOM = 22 };

typedef struct {
  const Json *tiling;
  double time_us;  // NaN if it failed
} Sample;

// A value of a field.
typedef struct {
  const Json *value;
  double best_us;
} Level;

typedef struct {
  const char *name;
  LIST(Level) levels;
  double effect;  // the best time at its worst value, over the best of all
} Knob;

typedef struct {
  Page *page;
  LIST(Sample) samples;
  LIST(Knob) knobs;  // the fields that vary, the weightiest first
  size_t failed;
  double best_us;
  double least_speed;  // where the strips' axis starts
} Landscape;

// One sample for each tiling: a failure if its binary does not stand, else its fastest time.
static bool gather_samples(Landscape *land, const Run *best, Error *error) {
  Page *page = land->page;
  RunFilter filter = runs_like(best);
  filter.plan = best->plan;
  filter.plan_hash = best->plan_hash;
  filter.fastest_of_each_program = filter.without_detail = true;
  filter.cache = best->cache;
  filter.or_untimed = true;
  filter.limit = MOST_TILINGS;
  const Op *op = op_load(page->arena, page->workspace, best->op, error);
  Runs runs;
  if (!op || !runs_find(page->site->lab->store, page->arena, filter, &runs, error)) return false;
  Ledger ledger = ledger_open(&page->study, op, error);
  EACH (run, runs) {
    const bool failed = run->verdict != VERDICT_PASS || ledger_failure(&ledger, run);
    if (!failed && isnan(run->time_us)) continue;
    LIST_PUSH(page->arena, land->samples, (Sample){run->tiling, failed ? NAN : run->time_us});
    land->failed += failed;
    if (!failed) land->best_us = fmin(land->best_us, run->time_us);
  }
  return ledger.ok;
}

static int level_of(const Knob *knob, const Sample *sample) {
  for (size_t i = 0; i < knob->levels.count; i++) {
    if (json_equal(knob->levels.items[i].value, json_get(sample->tiling, knob->name)))
      return (int)i;
  }
  return -1;
}

static int by_value(const void *left, const void *right) {
  const Json *a = ((const Level *)left)->value;
  const Json *b = ((const Level *)right)->value;
  if (json_kind(a) != json_kind(b)) return (int)json_kind(a) - (int)json_kind(b);
  if (json_text(a)) return strcmp(json_text(a), json_text(b));
  if (json_kind(a) == JSON_BOOL) return json_is_true(a) - json_is_true(b);
  return ORDER_OF(json_as_number(a), json_as_number(b));
}

static int by_effect(const void *left, const void *right) {
  const Knob *a = left;
  const Knob *b = right;
  return a->effect == b->effect ? strcmp(a->name, b->name) : a->effect < b->effect ? 1 : -1;
}

static void add_knob(Landscape *land, const char *name) {
  Knob knob = {name, .effect = 1};
  EACH (sample, land->samples) {
    const Json *value = json_get(sample->tiling, name);
    if (value && level_of(&knob, sample) < 0 && knob.levels.count < MOST_LEVELS)
      LIST_PUSH(land->page->arena, knob.levels, (Level){value, NAN});
    EACH (level, knob.levels) {
      if (json_equal(level->value, value)) level->best_us = fmin(level->best_us, sample->time_us);
    }
  }
  if (knob.levels.count < 2) return;
  LIST_SORT(knob.levels, by_value);
  EACH (level, knob.levels) knob.effect = fmax(knob.effect, level->best_us / land->best_us);
  LIST_PUSH(land->page->arena, land->knobs, knob);
}

static void draw_cell(const Landscape *land, int row, int column) {
  const Sample *best = NULL;
  EACH (sample, land->samples) {
    if (level_of(&land->knobs.items[0], sample) == column &&
        level_of(&land->knobs.items[1], sample) == row &&
        (!best || isnan(best->time_us) || sample->time_us < best->time_us))
      best = sample;
  }
  Page *page = land->page;
  if (!best) {
    html(page, "<td title=\"not tried\"></td>");
    return;
  }
  const char *tiling = show_pairs(page->arena, best->tiling, " ");
  if (isnan(best->time_us)) {
    html(page, "<td class=\"failed\" title=\"%s\">failed</td>", tiling);
    return;
  }
  // The fourth power spends the colours on the tilings near the best.
  html(page, "<td class=\"timed %s\" style=\"--heat:%.0f%%\" title=\"%s\">%s</td>",
       best->time_us == land->best_us ? "best" : "", 100 * pow(land->best_us / best->time_us, 4),
       tiling, page_time(page, best->time_us));
}

static void draw_map(const Landscape *land) {
  Page *page = land->page;
  const Knob *across = &land->knobs.items[0];
  const Knob *down = &land->knobs.items[1];
  html(page,
       "<div class=\"scroll\"><table class=\"map\"><tr><th></th><th colspan=\"%zu\">%s</th></tr>",
       across->levels.count, across->name);
  html(page, "<tr><th>%s</th>", down->name);
  EACH (level, across->levels) html(page, "<th>%s</th>", json_display(page->arena, level->value));
  for (int row = 0; row < (int)down->levels.count; row++) {
    html(page, "</tr>\n<tr><th>%s</th>", json_display(page->arena, down->levels.items[row].value));
    for (int column = 0; column < (int)across->levels.count; column++) draw_cell(land, row, column);
  }
  html(page, "</tr></table></div>\n");
}

static double strip_x(const Knob *knob, double level) {
  return STRIP_LEFT + (level + 0.5) * (STRIP_WIDTH - STRIP_LEFT) / (double)knob->levels.count;
}

static double strip_y(const Landscape *land, double speed) {
  return STRIP_TOP +
         (1 - speed) / (1 - land->least_speed) * (STRIP_HEIGHT - STRIP_TOP - STRIP_BOTTOM);
}

static void draw_dots(const Landscape *land, const Knob *knob) {
  static const double GOLDEN = 0.618034;  // its multiples spread evenly, and the same every time
  Page *page = land->page;
  const size_t stride = land->samples.count / MOST_DOTS + 1;
  for (size_t i = 0; i < land->samples.count; i++) {
    const Sample *sample = &land->samples.items[i];
    const int level = level_of(knob, sample);
    const bool is_best = sample->time_us == land->best_us;
    if (level < 0 || isnan(sample->time_us) || (i % stride && !is_best)) continue;
    const double jitter = is_best ? 0 : 0.5 * (fmod((double)i * GOLDEN, 1) - 0.5);
    html(page,
         "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"><title>%s\n%s</title></circle>",
         is_best ? "winner" : "sample", strip_x(knob, level + jitter),
         strip_y(land, land->best_us / sample->time_us), is_best ? 5 : 3,
         show_pairs(page->arena, sample->tiling, " "), page_time(page, sample->time_us));
  }
}

static void draw_strip(const Landscape *land, const Knob *knob) {
  Page *page = land->page;
  html(
      page,
      "<figure><svg class=\"chart\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Speed by %s\">",
      STRIP_WIDTH, STRIP_HEIGHT, knob->name);
  for (int tick = 0; tick <= 2; tick++) {
    const double speed = 1 - tick * (1 - land->least_speed) / 2;
    const double y = strip_y(land, speed);
    html(page, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", STRIP_LEFT, y, STRIP_WIDTH);
    html(page, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.0f%%</text>", STRIP_LEFT - 4, y + 4,
         100 * speed);
  }
  Text ridge = text_open(page->arena);
  for (size_t i = 0; i < knob->levels.count; i++) {
    const Level *level = &knob->levels.items[i];
    const double x = strip_x(knob, (double)i);
    html(page, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>", x, STRIP_HEIGHT - 4,
         str_clip(page->arena, json_display(page->arena, level->value), 12));
    if (!isnan(level->best_us))
      text_printf(&ridge, "%.1f,%.1f ", x, strip_y(land, land->best_us / level->best_us));
  }
  html(page, "<polyline class=\"ridge\" points=\"%s\"/>", ridge.data);
  draw_dots(land, knob);
  html(page, "</svg><figcaption>%s</figcaption></figure>\n", knob->name);
}

bool chart_landscape(Page *page, const Outcome *entry, Error *error) {
  Landscape land = {page, .best_us = NAN, .least_speed = 0.9};
  if (!entry->run->cache) return true;
  if (!gather_samples(&land, entry->run, error)) return false;
  JSON_EACH (field, entry->run->tiling) add_knob(&land, json_key(field));
  if (!land.knobs.count || isnan(land.best_us)) return true;
  LIST_SORT(land.knobs, by_effect);
  EACH (sample, land.samples)
    land.least_speed = fmin(land.least_speed, floor(10 * land.best_us / sample->time_us) / 10);

  html(page, "<section class=\"card landscape\"><h2>Tuning landscape <small>%s: %zu tilings",
       entry->run->plan, land.samples.count);
  if (land.failed) html(page, ", %zu of them failed", land.failed);
  html(page, "; most times are from the short screening</small></h2>");
  if (land.knobs.count > 1) draw_map(&land);
  html(page,
       "<p class=\"faint\">Each dot is a tiling's speed against the fastest. The line joins the "
       "best at each value.</p><div class=\"strips\">");
  EACH (knob, land.knobs) draw_strip(&land, knob);
  html(page, "</div></section>\n");
  return true;
}
