// The pages of results: the overview, a leaderboard, and runs.
#include <math.h>
#include <string.h>

#include "render/web/charts.h"
#include "render/web/pages.h"

enum { NEWEST_RUNS = 200, MOST_ENTRIES = 50, MOST_LANDSCAPES = 8 };

// The cells from the time to the baseline.
static void write_figures(Page *page, const Outcome *entry) {
  const Timing timing = run_report(entry->run).timing;
  const double speedup = timing.baseline.speedup;
  html(page, "<td class=\"figure\">");
  page_link(
      page, "run", entry->run->id,
      isnan(entry->run->time_us) ? "checked, not timed" : page_time(page, entry->run->time_us));
  html(page, "</td><td class=\"share\">");
  chart_meter(page, timing.measurement.roofline_share);
  html(page, "</td><td class=\"figure %s\">", speedup >= 1 ? "gain" : "loss");
  if (!isnan(speedup)) {
    html(page, "%.2f× <span class=\"faint\">%s</span>", speedup, timing.baseline.baseline);
  }
  html(page, "</td>");
}

static void write_plan_cell(Page *page, const Outcome *entry) {
  html(page, "<td>");
  page_link(page, "plan", entry->run->plan, NULL);
  if (entry->changes)
    html(page, " <span class=\"badge\">other %s</span>",
         str_join(page->arena, change_names(page->arena, entry->changes), " and "));
  html(page, "</td>");
}

static void write_board_row(Page *page, const Leaderboard *board, const Outcome *entry) {
  html(page, "<tr><td><a class=\"problem\" href=\"%s\"><b>%s</b> ",
       page_address(page, "board", board->id), board->op);
  page_pairs(page, board->notable);
  html(page, "</a></td>");
  write_plan_cell(page, entry);
  write_figures(page, entry);
  html(page, "</tr>\n");
}

static void write_device_table(Page *page, const char *device, const char *plan) {
  const char *const headings[] = {"Problem",         plan ? "Plan" : "Best plan", ">Time",
                                  "Of the roofline", ">Against the baseline",     NULL};
  html(page, "<section class=\"card\"><h2>%s <small>%s</small></h2>",
       plan ? "Results" : "Leaderboards", device);
  page_table(page, headings);
  bool above_the_roof = false;
  EACH (board, page->boards) {
    const Outcome *entry = board->entries.items;
    if (!str_equal(board->device, device)) continue;
    above_the_roof |= run_report(entry->run).timing.measurement.roofline_share > 1;
    write_board_row(page, board, entry);
  }
  page_table_end(page);
  if (above_the_roof)
    html(page,
         "<small>A share can pass 100%% where data stays in L2 and need not reach memory.</small>");
  html(page, "</section>\n");
}

void boards_table(Page *page, const char *plan) {
  Strings devices = {0};
  EACH (board, page->boards) strings_add(page->arena, &devices, board->device);
  strings_sort(devices);
  EACH (device, devices) write_device_table(page, *device, plan);
  if (page->more_boards) {
    html(page,
         "<p class=\"faint\">%zu older leaderboards are left out here. <code>kwb history</code> "
         "finds them by their params.</p>\n",
         (size_t)page->more_boards);
  }
}

static const char *count_text(Page *page, int64_t count) {
  return str_format(page->arena, "%lld", (long long)count);
}

bool overview_page(Page *page, Error *error) {
  const Site *site = page->site;
  int64_t runs = 0, failed = 0;
  if (!runs_count(site->lab->store, &runs, &failed, error) ||
      !page_load_boards(page, (LeaderboardFilter){.entries = 1}, error))
    return false;
  int64_t ops = 0;
  EACH (entry, site->entries) ops += entry->is_op;
  page_heading(page, "Workspace", path_name(page->workspace->root), NULL);
  html(page, "<div class=\"tiles\">");
  page_tile(page, count_text(page, ops), "ops");
  page_tile(page, count_text(page, (int64_t)site->entries.count - ops), "plans");
  page_tile(page, count_text(page, (int64_t)page->boards.count + page->more_boards),
            "leaderboards");
  page_tile(page, count_text(page, runs), "runs judged");
  page_tile(page, count_text(page, failed), "runs rejected");
  html(page, "</div>\n");
  if (!page->boards.count) {
    html(page,
         "<section class=\"card\"><h2>No results yet</h2><p>Tune something, and its roofline, "
         "leaderboard and landscape appear here.</p>");
    page_code(page, "kwb tune rmsnorm tokens=16384 hidden=7168");
    html(page, "</section>\n");
  }
  chart_rooflines(page, false);
  boards_table(page, NULL);
  return true;
}

static void write_tiles(Page *page, const Run *run) {
  Arena *arena = page->arena;
  const Timing timing = run_report(run).timing;
  if (isnan(run->time_us)) return;
  html(page, "<div class=\"tiles\">");
  page_tile(page, page_time(page, run->time_us),
            str_format(arena, "measured, %s L2", run->cache ? run->cache : "unknown"));
  page_tile(page, show_share(arena, timing.measurement.roofline_share), "of the roofline");
  page_tile(page, show_quantity(arena, timing.measurement.tflops * 1e12, "FLOP/s"), "arithmetic");
  page_tile(page, show_quantity(arena, timing.measurement.gbs * 1e9, "B/s"), "memory");
  const double speedup = timing.baseline.speedup;
  if (!isnan(speedup)) {
    page_tile(page, str_format(arena, "%.2f×", speedup),
              str_format(arena, "the speed of %s",
                         timing.baseline.baseline ? timing.baseline.baseline : "its baseline"));
  }
  html(page, "</div>\n");
}

static void write_entries(Page *page, const Leaderboard *board) {
  static const char *const HEADINGS[] = {
      ">", "Plan", "Tiling", ">Time", "Of the roofline", ">Against the baseline", NULL};
  html(page,
       "<section class=\"card\"><h2>Leaderboard <small>each version's fastest run that passed "
       "the full check</small></h2>");
  page_table(page, HEADINGS);
  EACH (entry, board->entries) {
    html(page, "<tr><td class=\"figure faint\">");
    if (!isnan(entry->run->time_us) && !entry->changes)
      html(page, "%zu", (size_t)(entry - board->entries.items) + 1);
    html(page, "</td>");
    write_plan_cell(page, entry);
    html(page, "<td>");
    page_pairs(page, entry->run->tiling);
    html(page, "</td>");
    write_figures(page, entry);
    html(page, "</tr>\n");
  }
  page_table_end(page);
  html(page, "</section>\n");
}

bool board_page(Page *page, Error *error) {
  const Board *stored = NULL;
  if (!boards_get(page->site->lab->store, page->arena, page->name, &stored, error) ||
      (stored &&
       !page_load_boards(page, (LeaderboardFilter){stored->op, NULL, stored, MOST_ENTRIES}, error)))
    return false;
  if (!page->boards.count) return page_missing(page, "leaderboard", error);
  const Leaderboard *board = page->boards.items;
  page_heading(
      page, board->device,
      str_format(page->arena, "%s %s", board->op, show_pairs(page->arena, board->notable, " ")),
      NULL);
  html(page, "<p class=\"facts\">");
  page_link(page, "op", board->op, NULL);
  html(page, " ");
  page_pairs(page, board->params);
  html(page, "</p>\n");
  write_tiles(page, board->entries.items[0].run);
  write_entries(page, board);
  if (!chart_lineage(page, board->op, board, error)) return false;
  EACH (entry, board->entries) {
    if (entry - board->entries.items == MOST_LANDSCAPES) break;
    if (entry == leaderboard_entry(board, entry->run->plan) && !chart_landscape(page, entry, error))
      return false;
  }
  return true;
}

// "2031-05-17 09:30:00"
static const char *when(Page *page, const Run *run) {
  char *shown = arena_copy(page->arena, run->at, strcspn(run->at, "."));
  char *separator = strchr(shown, 'T');
  if (separator) *separator = ' ';
  return shown;
}

bool runs_page(Page *page, Error *error) {
  static const char *const HEADINGS[] = {"When (UTC)",        "Verdict", "Plan",
                                         "Params and tiling", ">Time",   NULL};
  Runs runs;
  if (!runs_find(page->site->lab->store, page->arena, (RunFilter){.limit = NEWEST_RUNS}, &runs,
                 error))
    return false;
  page_heading(page, "Store", "Newest runs", runs.count ? NULL : "There are none yet.");
  if (!runs.count) return true;
  html(page, "<section class=\"card\">");
  page_table(page, HEADINGS);
  EACH (run, runs) {
    html(page, "<tr><td class=\"nowrap\">");
    page_link(page, "run", run->id, when(page, run));
    html(page, "</td><td>");
    page_verdict(page, run->verdict);
    html(page, "</td><td>%s", run->plan);
    if (str_equal(run->kind, "trace")) html(page, " <span class=\"badge\">trace</span>");
    html(page, "</td><td>");
    page_pairs(page, run->params);
    html(page, "<br>");
    page_pairs(page, run->tiling);
    const char *reason = run_report(run).finding.reason;
    if (reason) html(page, "<small>%s</small>", str_clip(page->arena, reason, 300));
    html(page, "</td><td class=\"figure\">%s</td></tr>\n", page_time(page, run->time_us));
  }
  page_table_end(page);
  html(page, "</section>\n");
  return true;
}

bool run_page(Page *page, Error *error) {
  const Run *run = NULL;
  if (!runs_get(page->site->lab->store, page->arena, page->name, &run, error)) return false;
  if (!run) return page_missing(page, "run", error);
  page_heading(page, str_format(page->arena, "Run on %s, %s UTC", run->device, when(page, run)),
               run->plan, run_report(run).finding.reason);
  html(page, "<p class=\"facts\">");
  page_verdict(page, run->verdict);
  if (run->verdict == VERDICT_PASS && !run->checked)
    html(page, " <span class=\"badge\">%s, without the full check</span>",
         str_equal(run->kind, "trace") ? "traced" : "screened");
  html(page, " ");
  page_link(page, "version", run->plan_hash, "The source that ran");
  html(page, " ");
  page_pairs(page, run->params);
  page_pairs(page, run->tiling);
  html(page, "</p>\n");
  write_tiles(page, run);
  chart_trace(page, run);
  page_source(page, "The stored record", json_pretty(page->arena, run_to_json(page->arena, run)));
  return true;
}
