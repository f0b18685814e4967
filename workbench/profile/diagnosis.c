#include "profile/diagnosis.h"

#include <math.h>

#include "knowledge/index.h"
#include "knowledge/trigger.h"

enum { SUGGESTIONS = 3 };
static const double DEFAULT_WEIGHT = 0.5;
static const double SATURATED = 0.6;  // of a unit's peak
static const double LAUNCH_US = 2;    // to start a kernel, fill the memory system and drain it

// A figure that is unknown is NaN, so no comparison with it holds.
#define FIGURE(name) json_get_number(figures, name)
#define PERCENT(name) (100 * FIGURE(name))
#define BECAUSE(name, ...) ((Bottleneck){name, str_format(json_arena(figures), __VA_ARGS__)})

static const Bottleneck UNDECIDED = {0};

static bool is_bound_by(const Json *figures, const char *roof) {
  return str_equal(json_get_text(figures, "bound"), roof);
}

bool diagnosis_at_roofline(const Json *figures) {
  return FIGURE("roofline_share") >= (is_bound_by(figures, "memory") ? 0.85 : 0.75);
}

static Bottleneck by_roofline(const Json *figures) {
  const char *bound = json_get_text(figures, "bound");
  return BECAUSE(bound, "at %.0f%% of the %s roofline", PERCENT("roofline_share"), bound);
}

static Bottleneck if_at_roofline(const Json *figures) {
  return diagnosis_at_roofline(figures) ? by_roofline(figures) : UNDECIDED;
}

static Bottleneck if_too_little_work(const Json *figures) {
  if (FIGURE("roofline_share") >= SATURATED) return UNDECIDED;
  if (FIGURE("gap_share") >= 0.25)
    return BECAUSE("latency", "no kernel runs for %.0f%% of the time", PERCENT("gap_share"));
  const double launches_us = LAUNCH_US * FIGURE("stages");
  if (FIGURE("sm_share") <= 0.5 && FIGURE("floor_us") / FIGURE("sm_share") >= launches_us)
    return BECAUSE("latency", "the grid has blocks for %.0f of %.0f SMs", FIGURE("blocks"),
                   FIGURE("sms"));
  if (FIGURE("floor_us") < launches_us && !(FIGURE("time_us") > 4 * launches_us)) {
    return BECAUSE("latency", "the work itself needs %.2g us, less than starting %s",
                   FIGURE("floor_us"), FIGURE("stages") > 1 ? "its kernels" : "a kernel");
  }
  return UNDECIDED;
}

// A bad ratio counts only if the accesses that have it are many, beside the bytes of the op.
static Bottleneck if_accesses_are_wasteful(const Json *figures) {
  if (FIGURE("sector_efficiency") <= 0.5 && !(FIGURE("unused_traffic") < 0.25)) {
    return BECAUSE("locality", "global accesses use %.0f%% of the sectors that they touch",
                   PERCENT("sector_efficiency"));
  }
  if (FIGURE("bank_conflicts") >= 2 && !(FIGURE("conflict_traffic") < 1)) {
    return BECAUSE("locality", "bank conflicts make shared memory do %.1f times the work",
                   FIGURE("bank_conflicts"));
  }
  const double local_bytes = fmax(FIGURE("spill_bytes"), FIGURE("stack_bytes"));
  if (local_bytes >= 64)
    return BECAUSE("locality", "each thread keeps %.0f bytes in local memory", local_bytes);
  return UNDECIDED;
}

static Bottleneck if_tensor_cores_are_unused(const Json *figures) {
  const double products = FIGURE("instructions.mma") + FIGURE("instructions.wgmma");
  if (is_bound_by(figures, "compute") && FIGURE("compute_bits") <= 16 && products == 0)
    return BECAUSE("compute", "the peak needs tensor cores, and the kernel uses none");
  return UNDECIDED;
}

static Bottleneck by_busy_cache(const Json *figures, const char *cache, double share) {
  const Bottleneck waste = if_accesses_are_wasteful(figures);
  if (waste.name) return waste;
  return BECAUSE("locality", "%s is %.0f%% busy, and device memory only %.0f%%", cache, 100 * share,
                 PERCENT("dram_share"));
}

static Bottleneck if_a_unit_is_saturated(const Json *figures) {
  if (FIGURE("tensor_share") >= SATURATED)
    return BECAUSE("compute", "the tensor cores are %.0f%% busy", PERCENT("tensor_share"));
  // A plain stream keeps L2 busier than device memory, so L2 counts only where data is read again.
  const double l2_share = FIGURE("l2_traffic") >= 1.5 ? FIGURE("l2_share") : 0;
  const double busiest =
      fmax(fmax(FIGURE("dram_share"), l2_share), fmax(FIGURE("l1_share"), FIGURE("issue_share")));
  if (!(busiest >= SATURATED)) return UNDECIDED;
  if (busiest == FIGURE("dram_share") && FIGURE("dram_traffic") >= 1.3) {
    return BECAUSE("locality", "device memory moves %.1f times the bytes that the op needs",
                   FIGURE("dram_traffic"));
  }
  if (busiest == FIGURE("dram_share"))
    return BECAUSE("memory", "device memory is %.0f%% busy", 100 * busiest);
  if (busiest == FIGURE("issue_share"))
    return BECAUSE("compute", "instructions issue in %.0f%% of all cycles", 100 * busiest);
  return by_busy_cache(figures, busiest == l2_share ? "L2" : "L1 with shared memory", busiest);
}

// Output that is still in L2 when a kernel ends never reaches the counters of device memory.
static Bottleneck if_near_roofline(const Json *figures) {
  return FIGURE("roofline_share") >= SATURATED ? by_roofline(figures) : UNDECIDED;
}

static Bottleneck if_warps_wait(const Json *figures) {
  static const char *const STALLS[][2] = {
      {"stalls.memory", "on global memory"},     {"stalls.shared", "on shared memory"},
      {"stalls.barrier", "at barriers"},         {"stalls.math", "for a math pipe"},
      {"stalls.throttle", "to queue an access"}, {"stalls.dependency", "for their own results"},
  };
  size_t worst = 0;
  for (size_t i = 1; i < COUNT_OF(STALLS); i++) {
    if (FIGURE(STALLS[i][0]) > FIGURE(STALLS[worst][0])) worst = i;
  }
  if (isnan(FIGURE(STALLS[worst][0]))) return UNDECIDED;
  return BECAUSE(str_equal(STALLS[worst][0], "stalls.math") ? "compute" : "latency",
                 "no unit is saturated, and warps wait %s for %.0f%% of their time",
                 STALLS[worst][1], PERCENT(STALLS[worst][0]));
}

static Bottleneck if_code_tells(const Json *figures) {
  const double products = FIGURE("instructions.mma") + FIGURE("instructions.wgmma");
  const double copies = FIGURE("instructions.tma") + FIGURE("instructions.async_copy");
  if (FIGURE("model_traffic") >= 1.5 && is_bound_by(figures, "memory")) {
    return BECAUSE("locality", "by its own model, the tiling moves %.1f times the op's bytes",
                   FIGURE("model_traffic"));
  }
  if (copies == 0 && products == 0 && FIGURE("warps_per_sm") <= 8) {
    return BECAUSE("latency", "an SM has only %.0f warps to cover the wait for memory",
                   FIGURE("warps_per_sm"));
  }
  return UNDECIDED;
}

static Bottleneck by_default(const Json *figures) {
  const char *bound = json_get_text(figures, "bound");
  if (!bound) return BECAUSE(NULL, "this card's peaks are unknown; add it to plans/targets.json");
  if (!isnan(FIGURE("roofline_share"))) return by_roofline(figures);
  return BECAUSE(bound, "at %.5g FLOP/B the op is %s-bound", round(10 * FIGURE("intensity")) / 10,
                 bound);
}

Bottleneck diagnosis_bottleneck(const Json *figures) {
  static Bottleneck (*const RULES[])(const Json *) = {
      if_at_roofline,         if_too_little_work, if_tensor_cores_are_unused,
      if_a_unit_is_saturated, if_near_roofline,   if_accesses_are_wasteful,
      if_warps_wait,          if_code_tells};
  for (size_t i = 0; i < COUNT_OF(RULES); i++) {
    const Bottleneck found = RULES[i](figures);
    if (found.name) return found;
  }
  return by_default(figures);
}

typedef struct {
  const Json *entry;
  const Json *because;
  double weight;
} Candidate;

// A trigger names its sign first. Later figures that are zero or false only rule other cases out.
static Json *telling_figures(const Json *used) {
  Json *telling = json_object(json_arena(used));
  JSON_EACH (figure, used) {
    const Value value = value_from_json(figure);
    if (!json_count(telling) || !value_is_number(value) || value_is_true(value))
      json_set(telling, json_key(figure), figure);
  }
  return telling;
}

// NULL if the entry has none, or a faulty one, which a search reports.
static const Expr *expression_of(Arena *arena, const Json *entry, const char *key) {
  Error reported_by_search;
  const char *text = json_get_text(entry, key);
  return text ? trigger_parse(arena, text, &reported_by_search) : NULL;
}

static bool is_triggered(const Json *entry, const Json *figures, Candidate *candidate) {
  Arena *arena = json_arena(figures);
  const Expr *trigger = expression_of(arena, entry, "trigger");
  Json *because = json_object(arena);
  if (!trigger || !trigger_holds(trigger, figures, because)) return false;
  const Expr *unless = expression_of(arena, entry, "unless");
  if (unless && trigger_holds(unless, figures, json_object(arena))) return false;
  const Expr *weight = expression_of(arena, entry, "weight");
  *candidate = (Candidate){entry, because, weight ? trigger_weigh(weight, figures) : NAN};
  if (isnan(candidate->weight)) candidate->weight = DEFAULT_WEIGHT;
  return true;
}

Json *diagnosis_suggestions(const Workspace *workspace, const Json *figures, Strings applied,
                            Error *error) {
  Arena *arena = json_arena(figures);
  const Json *entries = index_triggered(arena, workspace, error);
  if (!entries) return NULL;
  Candidate best[SUGGESTIONS + 1] = {0};
  JSON_EACH (entry, entries) {
    Candidate candidate;
    if (strings_contain(applied, json_get_text(entry, "id")) ||
        !is_triggered(entry, figures, &candidate))
      continue;
    size_t place = SUGGESTIONS;
    for (; place && (!best[place - 1].entry || best[place - 1].weight < candidate.weight); place--)
      best[place] = best[place - 1];
    best[place] = candidate;
  }

  Json *suggestions = json_array(arena);
  for (size_t i = 0; i < SUGGESTIONS && best[i].entry; i++) {
    Json *suggestion = json_push_object(suggestions);
    json_set(suggestion, "id", json_get(best[i].entry, "id"));
    json_set(suggestion, "title", json_get(best[i].entry, "title"));
    json_set(suggestion, "summary", json_get(best[i].entry, "summary"));
    json_set(suggestion, "because", telling_figures(best[i].because));
    json_set(suggestion, "evidence", json_get(best[i].entry, "evidence"));
  }
  return suggestions;
}
