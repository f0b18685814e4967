// The pages of results: the overview, a leaderboard, and runs.
#include <math.h>
#include <string.h>

#include "render/web/charts.h"
#include "render/web/pages.h"

enum { NEWEST_RUNS = 200 };

// The cells from the time to the baseline.
static void write_figures(Page *page, const Placing *placing) {
  const double speedup = placing_figure(placing, "speedup");
  html(page, "<td class=\"figure\">");
  page_link(page, "run", json_get_text(placing->run, "id"),
            isnan(placing->time_us) ? "checked, not timed" : page_time(page, placing->time_us));
  html(page, "</td><td class=\"share\">");
  chart_meter(page, placing_figure(placing, "roofline_share"));
  html(page, "</td><td class=\"figure %s\">", speedup >= 1 ? "gain" : "loss");
  if (!isnan(speedup)) {
    html(page, "%.2f× <span class=\"faint\">%s</span>", speedup,
         json_get_text(json_get(placing->run, "detail"), "baseline"));
  }
  html(page, "</td>");
}

static void write_plan_cell(Page *page, const Placing *placing) {
  html(page, "<td>");
  page_link(page, "plan", placing->plan, NULL);
  if (!placing->current) html(page, " <span class=\"badge\">other source</span>");
  html(page, "</td>");
}

static void write_board_row(Page *page, const Board *board, const Placing *placing) {
  html(page, "<tr><td><a class=\"problem\" href=\"%s\"><b>%s</b> ",
       page_address(page, "board", board->id), board->op);
  page_pairs(page, board->notable);
  html(page, "</a>");
  html(page, "</td>");
  write_plan_cell(page, placing);
  write_figures(page, placing);
  html(page, "</tr>\n");
}

static void write_device_table(Page *page, const char *device, const char *op, const char *plan) {
  const char *const headings[] = {"Problem",         plan ? "Plan" : "Best plan", ">Time",
                                  "Of the roofline", ">Against the baseline",     NULL};
  bool begun = false;
  bool above_the_roof = false;
  EACH (board, page->site->boards) {
    const Placing *placing = plan ? board_placing(board, plan) : board->placings.items;
    if (!placing || !str_equal(board->device, device) || (op && !str_equal(board->op, op)))
      continue;
    if (!begun) {
      html(page, "<section class=\"card\"><h2>%s <small>%s</small></h2>",
           plan ? "Results" : "Leaderboards", device);
      page_table(page, headings);
    }
    begun = true;
    above_the_roof |= placing_figure(placing, "roofline_share") > 1;
    write_board_row(page, board, placing);
  }
  if (!begun) return;
  page_table_end(page);
  if (above_the_roof)
    html(page,
         "<small>A share can pass 100%% where data stays in L2 and need not reach memory.</small>");
  html(page, "</section>\n");
}

void boards_table(Page *page, const char *op, const char *plan) {
  Strings devices = {0};
  EACH (board, page->site->boards) {
    if (!strings_contain(devices, board->device)) LIST_PUSH(page->arena, devices, board->device);
  }
  strings_sort(devices);
  EACH (device, devices) write_device_table(page, *device, op, plan);
}

static const char *count_text(Page *page, int64_t count) {
  return str_format(page->arena, "%lld", (long long)count);
}

bool overview_page(Page *page, Error *error) {
  const Site *site = page->site;
  const Json *totals = store_read(
      site->lab->store, page->arena,
      "SELECT count(*) AS runs, sum(verdict != 'pass') AS failed FROM runs", NULL, error);
  if (!totals || !site_load_boards(page->site, error)) return false;
  int64_t ops = 0;
  EACH (entry, site->entries) ops += entry->is_op;
  page_heading(page, "Workspace", path_name(page->workspace->root), NULL);
  html(page, "<div class=\"tiles\">");
  page_tile(page, count_text(page, ops), "ops");
  page_tile(page, count_text(page, (int64_t)site->entries.count - ops), "plans");
  page_tile(page, count_text(page, (int64_t)site->boards.count), "leaderboards");
  page_tile(page, count_text(page, json_get_int(json_first(totals), "runs", 0)), "runs judged");
  page_tile(page, count_text(page, json_get_int(json_first(totals), "failed", 0)), "runs rejected");
  html(page, "</div>\n");
  if (!site->boards.count) {
    html(page,
         "<section class=\"card\"><h2>No results yet</h2><p>Tune something, and its roofline, "
         "leaderboard and landscape appear here.</p>");
    page_code(page, "kwb tune rmsnorm tokens=16384 hidden=7168");
    html(page, "</section>\n");
  }
  chart_rooflines(page, NULL);
  boards_table(page, NULL, NULL);
  return true;
}

static void write_tiles(Page *page, const Json *run) {
  Arena *arena = page->arena;
  const Json *detail = json_get(run, "detail");
  if (isnan(json_get_number(run, "time_us"))) return;
  html(page, "<div class=\"tiles\">");
  page_tile(page, page_time(page, json_get_number(run, "time_us")),
            str_format(arena, "measured, %s L2", json_display(arena, json_get(run, "cache"))));
  page_tile(page, show_share(arena, json_get_number(detail, "roofline_share")), "of the roofline");
  page_tile(page, show_quantity(arena, json_get_number(detail, "tflops") * 1e12, "FLOP/s"),
            "arithmetic");
  page_tile(page, show_quantity(arena, json_get_number(detail, "gbs") * 1e9, "B/s"), "memory");
  const double speedup = json_get_number(detail, "speedup");
  if (!isnan(speedup)) {
    page_tile(
        page, str_format(arena, "%.2f×", speedup),
        str_format(arena, "the speed of %s", json_display(arena, json_get(detail, "baseline"))));
  }
  html(page, "</div>\n");
}

static void write_placings(Page *page, const Board *board) {
  static const char *const HEADINGS[] = {
      ">", "Plan", "Tiling", ">Time", "Of the roofline", ">Against the baseline", NULL};
  html(page,
       "<section class=\"card\"><h2>Leaderboard <small>each version's fastest run that passed "
       "the full check</small></h2>");
  page_table(page, HEADINGS);
  EACH (placing, board->placings) {
    html(page, "<tr><td class=\"figure faint\">");
    if (!isnan(placing->time_us)) html(page, "%zu", (size_t)(placing - board->placings.items) + 1);
    html(page, "</td>");
    write_plan_cell(page, placing);
    html(page, "<td>");
    page_pairs(page, json_get(placing->run, "tiling"));
    html(page, "</td>");
    write_figures(page, placing);
    html(page, "</tr>\n");
  }
  page_table_end(page);
  html(page, "</section>\n");
}

bool board_page(Page *page, Error *error) {
  if (!site_load_boards(page->site, error)) return false;
  const Board *board = NULL;
  EACH (candidate, page->site->boards) {
    if (str_equal(candidate->id, page->name)) board = candidate;
  }
  if (!board) return page_missing(page, "leaderboard", error);
  page_heading(
      page, board->device,
      str_format(page->arena, "%s %s", board->op, show_pairs(page->arena, board->notable, " ")),
      NULL);
  html(page, "<p class=\"facts\">");
  page_link(page, "op", board->op, NULL);
  html(page, " ");
  page_pairs(page, board->params);
  html(page, "</p>\n");
  write_tiles(page, board->placings.items[0].run);
  write_placings(page, board);
  if (!chart_lineage(page, board->op, board, error)) return false;
  EACH (placing, board->placings) {
    if (placing == board_placing(board, placing->plan) && !chart_landscape(page, placing, error))
      return false;
  }
  return true;
}

// "2031-05-17 09:30:00"
static const char *when(Page *page, const Json *run) {
  const char *stamp = json_get_text(run, "at");
  char *shown = arena_copy(page->arena, stamp, strcspn(stamp, "."));
  char *separator = strchr(shown, 'T');
  if (separator) *separator = ' ';
  return shown;
}

bool runs_page(Page *page, Error *error) {
  static const char *const HEADINGS[] = {"When (UTC)",        "Verdict", "Plan",
                                         "Params and tiling", ">Time",   NULL};
  const Json *runs = records_find(page->site->lab->store, page->arena, TABLE_RUNS, NULL,
                                  ORDER_NEWEST, NEWEST_RUNS, error);
  if (!runs) return false;
  page_heading(page, "Store", "Newest runs", json_count(runs) ? NULL : "There are none yet.");
  if (!json_count(runs)) return true;
  html(page, "<section class=\"card\">");
  page_table(page, HEADINGS);
  JSON_EACH (run, runs) {
    html(page, "<tr><td class=\"nowrap\">");
    page_link(page, "run", json_get_text(run, "id"), when(page, run));
    html(page, "</td><td>");
    page_verdict(page, json_get_text(run, "verdict"));
    html(page, "</td><td>%s</td><td>", json_get_text(run, "plan"));
    page_pairs(page, json_get(run, "params"));
    html(page, "<br>");
    page_pairs(page, json_get(run, "tiling"));
    const char *reason = json_get_text(json_get(run, "detail"), "reason");
    if (reason) html(page, "<small>%s</small>", str_clip(page->arena, reason, 300));
    html(page, "</td><td class=\"figure\">%s</td></tr>\n",
         page_time(page, json_get_number(run, "time_us")));
  }
  page_table_end(page);
  html(page, "</section>\n");
  return true;
}

bool run_page(Page *page, Error *error) {
  Json *where = json_object(page->arena);
  json_set_string(where, "id", page->name);
  const Json *runs =
      records_find(page->site->lab->store, page->arena, TABLE_RUNS, where, ORDER_ANY, 1, error);
  const Json *run = json_first(runs);
  if (!run) return runs && page_missing(page, "run", error);
  page_heading(
      page,
      str_format(page->arena, "Run on %s, %s UTC", json_get_text(run, "device"), when(page, run)),
      json_get_text(run, "plan"), json_get_text(json_get(run, "detail"), "reason"));
  html(page, "<p class=\"facts\">");
  page_verdict(page, json_get_text(run, "verdict"));
  if (str_equal(json_get_text(run, "verdict"), "pass") && !json_get_bool(run, "checked"))
    html(page, " <span class=\"badge\">screened, without the full check</span>");
  html(page, " ");
  page_link(page, "version", json_get_text(run, "plan_hash"), "The source that ran");
  html(page, " ");
  page_pairs(page, json_get(run, "params"));
  page_pairs(page, json_get(run, "tiling"));
  html(page, "</p>\n");
  write_tiles(page, run);
  page_source(page, "The stored record", json_pretty(page->arena, run));
  return true;
}
