// The picture of a trace: warps' lanes, the time that each SM is busy, and a table for each role.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "render/web/charts.h"

enum { WIDTH = 1130, LEFT = 170, PLOT = WIDTH - LEFT - 10, LANE = 22, AXIS = 24, SM_BAND = 132 };
enum { TICKS = 4, COLOURS = 10 };

static const char *time_of(Page *page, const Json *object, const char *key) {
  const double time_us = json_get_number(object, key);
  return time_us < 1 ? show_short_time(page->arena, time_us) : page_time(page, time_us);
}

// Waits are pale, and take the colours from the other end.
static const char *class_of(Page *page, char letter) {
  if (isupper((unsigned char)letter))
    return str_format(page->arena, "series%d", (letter - 'A') % COLOURS);
  if (!islower((unsigned char)letter)) return "unmarked";
  return str_format(page->arena, "series%d waiting", COLOURS - 1 - (letter - 'a') % COLOURS);
}

static const char *name_of(const Json *stage, char letter) {
  JSON_EACH (role, json_get(stage, "roles")) {
    JSON_EACH (region, json_get(role, "regions")) {
      const char *own = json_get_text(region, "letter");
      if (own && *own == letter) return json_get_text(region, "name");
    }
  }
  return NULL;
}

static void open_chart(Page *page, const char *label, int height, double span_us) {
  html(page,
       "<div class=\"scroll\"><svg class=\"chart\" role=\"img\" aria-label=\"%s\" "
       "viewBox=\"0 0 %d %d\">",
       label, WIDTH, height + AXIS);
  for (int tick = 0; tick <= TICKS; tick++) {
    const int x = LEFT + PLOT * tick / TICKS;
    html(page, "<line class=\"grid\" x1=\"%d\" x2=\"%d\" y1=\"0\" y2=\"%d\"/>", x, x, height + 4);
    html(page, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>", x, height + 18,
         tick == TICKS ? "end" : "middle", tick ? page_time(page, span_us * tick / TICKS) : "0");
  }
}

static void draw_lane(Page *page, const Json *stage, const Json *lane, int top, double span_us) {
  const char *cells = json_get_text(lane, "cells");
  const double cell = PLOT * json_get_number(lane, "cell_us") / span_us;
  html(page, "<text x=\"0\" y=\"%d\">%s: %s %d</text>", top + 14,
       json_get_bool(lane, "slowest") ? "slowest" : "typical",
       str_clip(page->arena, json_display(page->arena, json_get(lane, "role")), 14),
       (int)json_get_int(lane, "warp", 0));
  for (size_t at = 0, length; cells && cells[at]; at += length) {
    length = strspn(cells + at, (char[]){cells[at], '\0'});
    if (cells[at] == ' ') continue;
    html(page,
         "<rect class=\"region %s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\">"
         "<title>%s</title></rect>",
         class_of(page, cells[at]), LEFT + cell * (double)at, top, cell * (double)length, LANE - 4,
         name_of(stage, cells[at]));
  }
}

static void draw_lanes(Page *page, const Json *stage, const Json *lanes) {
  const double span_us = json_get_number(stage, "slowest_block_us");
  if (!json_count(lanes) || !(span_us > 0)) return;
  html(page, "<h3>Warps of the typical block and of the slowest</h3>");
  open_chart(page, "The timelines of warps", LANE * (int)json_count(lanes), span_us);
  int top = 0;
  JSON_EACH (lane, lanes) {
    draw_lane(page, stage, lane, top, span_us);
    top += LANE;
  }
  html(page, "</svg></div>\n");
}

// `span_us` is that of all stages, so that their overlap can be seen.
static void draw_sms(Page *page, const Json *picture, double span_us) {
  const Json *starts = json_get(picture, "sm_starts_us");
  if (!json_count(starts) || !(span_us > 0)) return;
  html(page, "<h3>Each SM, from its first block to its last</h3>");
  open_chart(page, "When each SM is busy", SM_BAND, span_us);
  const double height = SM_BAND / (double)json_count(starts);
  html(page, "<text x=\"0\" y=\"14\">%zu SMs</text>", json_count(starts));
  const Json *end = json_first(json_get(picture, "sm_ends_us"));
  double top = 0;
  JSON_EACH (start, starts) {
    html(page, "<rect class=\"sample\" x=\"%.1f\" y=\"%.2f\" width=\"%.1f\" height=\"%.2f\"/>",
         LEFT + PLOT * json_as_number(start) / span_us, top,
         PLOT * (json_as_number(end) - json_as_number(start)) / span_us, height);
    top += height;
    end = json_next(end);
  }
  html(page, "</svg></div>\n");
}

static void write_role(Page *page, const Json *role) {
  static const char *const HEADINGS[] = {
      "Region", ">Count", ">First", ">Typical", ">Longest", ">Total", "Of the warp's life", NULL};
  static const char *const TIMES[] = {"first_us", "typical_us", "longest_us", "total_us"};
  html(page, "<h3>%s <small>warps %s</small></h3>", json_get_text(role, "name"),
       json_get_text(role, "warps"));
  page_table(page, HEADINGS);
  JSON_EACH (region, json_get(role, "regions")) {
    const char *letter = json_display(page->arena, json_get(region, "letter"));
    html(page, "<tr><td><i class=\"swatch %s\"></i>%s%s</td><td class=\"figure\">%.1f</td>",
         class_of(page, *letter), json_get_bool(region, "waits") ? "wait: " : "",
         json_get_text(region, "name"), json_get_number(region, "count"));
    for (size_t i = 0; i < COUNT_OF(TIMES); i++)
      html(page, "<td class=\"figure\">%s</td>", time_of(page, region, TIMES[i]));
    html(page, "<td class=\"share\">");
    chart_meter(page, json_get_number(region, "share"));
    html(page, "</td></tr>\n");
  }
  page_table_end(page);
}

void chart_trace(Page *page, const Run *run) {
  const Json *stages = json_get(run->detail, "traced");
  const double overhead = json_get_number(run->detail, "overhead");
  double span_us = 0;
  JSON_EACH (stage, stages)
    span_us = fmax(span_us, json_get_number(stage, "start_us") + json_get_number(stage, "time_us"));
  const Json *picture = json_first(json_get(run->detail, "pictures"));
  JSON_EACH (stage, stages) {
    html(page, "<section class=\"card trace\"><h2>Inside %s <small>",
         json_get_text(stage, "kernel"));
    if (isnan(overhead)) {
      html(page, "counted in the simulator; times need a GPU");
    } else {
      html(page, "tracing changed the time by %.1f%%", 100 * overhead);
    }
    html(page, "</small></h2>");
    draw_lanes(page, stage, json_get(picture, "lanes"));
    JSON_EACH (role, json_get(stage, "roles")) write_role(page, role);
    draw_sms(page, picture, span_us);
    html(page, "</section>\n");
    picture = json_next(picture);
  }
}
