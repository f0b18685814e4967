#include "profile/counts.h"

#include <math.h>

#include "judge/elements.h"
#include "lab/simulate.h"

enum { SECTOR_BYTES = 32, WAVEFRONT_BYTES = 128, WIDEST_ACCESS_BYTES = 32, MOST_LINES = 10 };

static double figure(const Json *object, const char *key) {
  return (double)json_get_int(object, key, 0);
}

static double sum_of(const Json *lines, const char *key) {
  double sum = 0;
  JSON_EACH (line, lines) sum += figure(line, key);
  return sum;
}

static double bytes_moved(const Json *line) {
  return figure(line, "sectors") * SECTOR_BYTES + figure(line, "wavefronts") * WAVEFRONT_BYTES;
}

static Json *costliest_lines(Arena *arena, const Json *lines) {
  const Json *costliest[MOST_LINES + 1] = {0};
  JSON_EACH (line, lines) {
    size_t at = MOST_LINES;
    for (; at && (!costliest[at - 1] || bytes_moved(costliest[at - 1]) < bytes_moved(line)); at--)
      costliest[at] = costliest[at - 1];
    costliest[at] = line;
  }
  Json *chosen = json_array(arena);
  for (size_t i = 0; i < MOST_LINES && costliest[i]; i++) json_push(chosen, costliest[i]);
  return chosen;
}

static void write_counts(const Json *counted, Json *counts) {
  const Json *lines = json_get(counted, "lines");
  const double bytes = sum_of(lines, "read_bytes") + sum_of(lines, "written_bytes");
  json_set(counts, "instructions", json_get(counted, "instructions"));
  json_set_figure(counts, "active_lanes",
                  figure(counted, "lanes") / figure(counted, "instructions"));
  json_set_number(counts, "read_bytes", sum_of(lines, "read_bytes"));
  json_set_number(counts, "written_bytes", sum_of(lines, "written_bytes"));
  json_set_number(counts, "sectors", sum_of(lines, "sectors"));
  // Lanes that read the same word ask for more bytes than their sector holds.
  double used = 0;
  JSON_EACH (line, lines) {
    used += fmin(figure(line, "read_bytes") + figure(line, "written_bytes"),
                 figure(line, "sectors") * SECTOR_BYTES);
  }
  json_set_figure(counts, "sector_efficiency",
                  bytes > 0 ? used / (sum_of(lines, "sectors") * SECTOR_BYTES) : NAN);
  json_set_figure(counts, "bank_conflicts",
                  sum_of(lines, "wavefronts") / sum_of(lines, "ideal_wavefronts"));
  json_set_number(counts, "replays",
                  sum_of(lines, "wavefronts") - sum_of(lines, "ideal_wavefronts"));
  json_set(counts, "lines", costliest_lines(json_arena(counts), lines));
}

// In the code a loop's body counts once, so only a run can tell which width moves the most.
static void correct_width(const Json *lines, const char *mnemonic, const char *direction,
                          Json *stage, const char *key) {
  double moved[WIDEST_ACCESS_BYTES + 1] = {0};
  int64_t best = 0;
  JSON_EACH (line, lines) {
    const int64_t width = json_get_int(line, "width_bytes", 0);
    if (!width || width > WIDEST_ACCESS_BYTES ||
        !str_starts(json_get_text(line, "instruction"), mnemonic))
      continue;
    moved[width] += figure(line, direction);
    if (moved[width] > moved[best]) best = width;
  }
  if (best) json_set_int(stage, key, best);
}

static void write_totals(const Simulation *simulation, Json *totals) {
  const Request *request = &simulation->request;
  const Specialization *form = &simulation->build.form;
  double bytes = 0;
  double sectors = 0;
  JSON_EACH (stage, simulation->stages) {
    const Json *lines = json_get(stage, "lines");
    bytes += sum_of(lines, "read_bytes") + sum_of(lines, "written_bytes");
    sectors += sum_of(lines, "sectors");
  }
  json_set(totals, "params",
           params_to_json(json_arena(totals), request->plan->op->params, &request->params));
  json_set_number(totals, "bytes", bytes);
  json_set_number(totals, "sector_bytes", sectors * SECTOR_BYTES);
  json_set_number(totals, "model_bytes", roofline_of_tiling(&form->request, form->values).bytes);
  json_set_number(totals, "op_bytes", simulation->posed->roofline.bytes);
}

void counts_add_waste(Json *figures, double op_bytes) {
  const double sector_traffic = json_get_number(figures, "sectors") * SECTOR_BYTES / op_bytes;
  const double unused_share = 1 - json_get_number(figures, "sector_efficiency");
  json_set_figure(figures, "sector_traffic", sector_traffic);
  json_set_figure(figures, "unused_traffic", sector_traffic * unused_share);
  json_set_figure(figures, "conflict_traffic",
                  json_get_number(figures, "replays") * WAVEFRONT_BYTES / op_bytes);
}

bool counts_read(const Study *study, const Attempt *attempt, Json *stages, Error *error) {
  Simulation simulation;
  json_set(attempt->profile, "counted", NULL);
  if (!study_simulate(study, &attempt->build.form.request, DRAW_NORMAL, true, &simulation, error))
    return study->can.run_cubins && error->code != ERROR_CANCELLED;
  if (!simulation.posed || !finding_passed(&simulation.finding)) return true;

  // A smaller problem may leave stages out, so they are matched by their kernels.
  JSON_EACH (counted, simulation.stages) {
    Json *stage = json_first(stages);
    while (stage && (json_get(stage, "counts") ||
                     !json_equal(json_get(stage, "kernel"), json_get(counted, "kernel"))))
      stage = json_next(stage);
    if (!stage) continue;
    write_counts(counted, json_set_object(stage, "counts"));
    counts_add_waste(json_get(stage, "counts"), simulation.posed->roofline.bytes);
    correct_width(json_get(counted, "lines"), "ld.", "read_bytes", stage, "load_bytes");
    correct_width(json_get(counted, "lines"), "st.", "written_bytes", stage, "store_bytes");
  }
  write_totals(&simulation, json_set_object(attempt->profile, "counted"));
  return true;
}
