#include "tools/bench_chain.h"

#include <math.h>

#include "render/views.h"
#include "tune/choose.h"

// clang-format off
const Member CHAIN_SHAPE[] = {
    FIELD(timing, MEMBER_GROUP, MEMBER_OPTIONAL, .shape = TIMING_SHAPE),
    FIELD(alone_us, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The sum of the links' times alone"),
    FIELD(reason, MEMBER_TEXT, MEMBER_OPTIONAL, "Why the chain failed, though each link passed alone"),
    FIELD(before_us, MEMBER_FIGURE, MEMBER_OPTIONAL | MEMBER_NULLABLE, "With `tune`, the time of the chain that the search started from"),
    FIELD(tried, MEMBER_INT, MEMBER_OPTIONAL, "With `tune`, how many changes were tried"),
    {0},
};
// clang-format on

bool bench_chain_admit(const Json *args, const Suite *suite, Shard shard, Error *error) {
  if (!json_get_bool(args, "chain")) {
    if (!json_get_bool(args, "tune")) return true;
    error_set(error, ERROR_BAD_INPUT, "--tune searches a chain");
    return HINT(error, "add --chain; without both, rows that need it are tuned alone");
  }
  if (!suite->rows.count || suite->rows.count > MAX_LINKS) {
    error_set(error, ERROR_BAD_INPUT, "a chain has 1 to %d links, and `%s` has %zu rows", MAX_LINKS,
              suite->name, suite->rows.count);
    return HINT(error, "list the launches of one layer; kwb repeats them");
  }
  if (shard.count <= 1) return true;
  error_set(error, ERROR_BAD_INPUT, "a chain runs on one device, and cannot be cut into shards");
  return HINT(error, "name one device, or one shard");
}

static void write_failure(const ChainAttempt *chain, Json *result) {
  json_set_string(result, "verdict", verdict_name(chain->finding.verdict));
  json_set_string(json_get(result, "chain"), "reason", chain->finding.reason);
  if (chain->culprit < 0) return;
  Json *row = json_at(json_get(result, "rows"), (size_t)chain->culprit);
  json_set_string(row, "verdict", verdict_name(chain->finding.verdict));
  json_set_string(row, "reason", chain->finding.reason);
}

static Json *write_chain(const ChainAttempt *chain, Json *result) {
  Json *json = json_set_object(result, "chain");
  if (!finding_passed(&chain->finding)) {
    write_failure(chain, result);
    return json;
  }
  shape_write(TIMING_SHAPE, &chain->timing, json);
  double alone_us = 0;
  const LinkTime *link = chain->times;
  JSON_EACH (row, json_get(result, "rows")) {
    alone_us += json_get_number(row, "time_us");
    json_set_figure(row, "share_us", link->share_us);
    json_set_figure(row, "overlap_us", link++->overlap_us);
  }
  json_set_figure(json, "alone_us", alone_us);
  return json;
}

bool bench_chain_time(Study *study, Json *result, Error *error) {
  ChainAttempt *chain = NEW(study->arena, ChainAttempt);
  JSON_EACH (row, json_get(result, "rows")) {
    Attempt *attempt = chain->links[chain->count++] = NEW(study->arena, Attempt);
    Choice choice;
    if (!choose(study, json_get_text(row, "plan"), json_get(row, "params"), json_get(row, "tiling"),
                true, &choice, error) ||
        !attempt_open(study, &choice.request, attempt, error))
      return false;
    if (finding_passed(&attempt->report.finding)) continue;
    error_set(error, ERROR_BAD_INPUT, "`%s` no longer builds: %s", choice.request.plan->name,
              attempt->report.finding.reason);
    return HINT(error, "leave its files alone while this runs");
  }
  if (!chains_time(study, &chain, 1, false, error)) return false;
  write_chain(chain, result);
  return true;
}

void bench_chain_write(const ChainTuning *tuning, Json *result) {
  json_set_bool(result, "complete", tuning->complete);
  if (!tuning->links_pass) return;
  Json *json = write_chain(&tuning->chain, result);
  json_set_figure(json, "before_us", tuning->before_us);
  json_set_int(json, "tried", tuning->tried);
}

static void view_links(Screen *screen, const Json *rows) {
  static const char *const HEADINGS[] = {">link",  "plan",   ">share", ">overlap",
                                         ">alone", ">floor", "tiling", NULL};
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  int number = 0;
  JSON_EACH (row, rows) {
    const double overlap_us = json_get_number(row, "overlap_us");
    grid_add(&grid, str_format(arena, "%d", ++number));
    grid_add_fields(&grid, row, "{plan} | {share_us:time}");
    grid_add(&grid, isnan(overlap_us) ? NULL : str_format(arena, "%.2f us", overlap_us));
    grid_add_fields(&grid, row, "{time_us:time} | {floor_us:time} | {tiling:tiling}");
  }
  screen_grid(screen, &grid);
}

void bench_chain_view(Screen *screen, const Json *result) {
  const Json *chain = json_get(result, "chain");
  if (!chain) return;
  if (json_get(chain, "reason")) {
    screen_texts(screen, TONE_BAD, "Chain", json_get(chain, "reason"));
    return;
  }
  const Timing timing = report_read(chain).timing;
  if (timing.measured) {
    screen_fields(screen, TONE_GOOD, "Chain", chain,
                  "{time_us:time} for a lap, and {alone_us:time} for its links alone");
    view_links(screen, json_get(result, "rows"));
  }
  view_timing(screen, timing);
  if (!json_get(chain, "tried")) return;
  screen_fields(screen, TONE_NOTE, "Searched", chain,
                "from a lap of {before_us:time} (changes tried: {tried})");
  if (!json_get_bool(result, "complete"))
    screen_status(screen, TONE_WARNING, "Unfinished", "time ran out; run this again to go on");
}
