#include "profile/trace/summary.h"

#include <math.h>

#include "judge/statistics.h"
#include "profile/trace/lanes.h"

enum { MAX_ROLES = 8, MAX_REGIONS = 16, TEXT_CELLS = 64, PICTURE_CELLS = 500 };

// clang-format off
static const Member REGION[] = {
    FIELD(name, MEMBER_TEXT, 0, "As its mark gives it; `(unmarked)` is the time before a warp's first mark"),
    FIELD(letter, MEMBER_TEXT, 0, "What stands for it in the `lanes`"),
    FIELD(waits, MEMBER_BOOL, 0, "Whether it is marked as a wait"),
    FIELD(count, MEMBER_FIGURE, 0, "How often a warp of the role enters it, on average"),
    FIELD(first_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The median time of a warp's first visit"),
    FIELD(typical_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The median time of all visits"),
    FIELD(longest_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The longest of them"),
    FIELD(total_us, MEMBER_FIGURE, MEMBER_NULLABLE, "A warp's whole time in it, on average"),
    FIELD(share, MEMBER_FIGURE, MEMBER_NULLABLE, "That, as a share of the warp's life"),
    FIELD(least_us, MEMBER_FIGURE, MEMBER_NULLABLE, "`total_us` in the block where it is least"),
    FIELD(most_us, MEMBER_FIGURE, MEMBER_NULLABLE, "`total_us` in the block where it is most"),
    {0},
};

static const Member ROLE[] = {
    FIELD(name, MEMBER_TEXT, 0, "As its mark gives it, or `(no role)`"),
    FIELD(warps, MEMBER_TEXT, 0, "The warps that have it in some block, such as `0-7`"),
    FIELD(life_us, MEMBER_FIGURE, MEMBER_NULLABLE, "From a warp's start to its end, on average"),
    FIELD(wait_share, MEMBER_FIGURE, MEMBER_NULLABLE, "The share of that in regions that are marked as waits"),
    FIELD(startup_us, MEMBER_FIGURE, MEMBER_NULLABLE, "From the block's start to the warp's first marked work; the median"),
    FIELD(tail_us, MEMBER_FIGURE, MEMBER_NULLABLE, "From the warp's end to the block's; the median"),
    FIELD(regions, MEMBER_ARRAY, 0, "In the order in which they were first entered; at most the 16 longest", .shape = REGION),
    FIELD(regions_left_out, MEMBER_INT, MEMBER_OPTIONAL, "How many more there are"),
    {0},
};

const Member TRACED_STAGE_SHAPE[] = {
    FIELD(kernel, MEMBER_TEXT, 0, "The kernel's name"),
    FIELD(blocks, MEMBER_INT, 0, "The size of its grid"),
    FIELD(blocks_logged, MEMBER_INT, 0, "How many of them the figures are from; a large launch is sampled"),
    FIELD(clock_mhz, MEMBER_FIGURE, MEMBER_NULLABLE, "The SMs' clock while it ran"),
    FIELD(start_us, MEMBER_FIGURE, MEMBER_NULLABLE, "When its first warp started, after the first of all stages"),
    FIELD(time_us, MEMBER_FIGURE, MEMBER_NULLABLE, "From then to the end of its last warp"),
    FIELD(sms, MEMBER_INT, MEMBER_NULLABLE, "How many SMs had a block; null, like the next two, if it was sampled"),
    FIELD(startup_us, MEMBER_FIGURE, MEMBER_NULLABLE, "How long such an SM stood idle before its first block, on average"),
    FIELD(tail_us, MEMBER_FIGURE, MEMBER_NULLABLE, "How long it stood idle after its last"),
    FIELD(quickest_block_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that a block took"),
    FIELD(typical_block_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The median"),
    FIELD(slowest_block_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The most"),
    FIELD(roles, MEMBER_ARRAY, 0, "At most eight", .shape = ROLE),
    FIELD(roles_left_out, MEMBER_INT, MEMBER_OPTIONAL, "How many more there are"),
    FIELD(lanes, MEMBER_ARRAY, 0, "Some warps of the typical and the slowest block, drawn in letters", .shape = LANE_SHAPE),
    {0},
};
// clang-format on

// What the warps of one role did in one region.
typedef struct {
  Samples visits, firsts;
  double total_us;
  double least_us, most_us;  // for each warp of a block
} RegionTally;

typedef struct {
  int64_t warps;
  uint32_t warp_bits;
  double life_us, wait_us;
  Samples startups, tails;
  LIST(int) order;  // of the regions
  RegionTally regions[REGION_COUNT];
} RoleTally;

typedef struct {
  Arena *arena;
  const Timeline *timeline;
  bool timed;
} Summarizer;

static void set_time(const Summarizer *summarizer, Json *json, const char *key, double value) {
  json_set_figure(json, key, summarizer->timed ? value : NAN);
}

// Adds the warp's time in each region to `totals_us`.
static void tally_warp(const Summarizer *summarizer, const BlockTrack *block, const WarpTrack *warp,
                       RoleTally *role, double *totals_us) {
  Arena *arena = summarizer->arena;
  bool entered[REGION_COUNT] = {0};
  bool has_worked = false;
  EACH (visit, warp->visits) {
    RegionTally *region = &role->regions[visit->region];
    const double time_us = visit->end_us - visit->start_us;
    const bool waits = timeline_region_waits(summarizer->timeline, visit->region);
    if (!region->visits.count) LIST_PUSH(arena, role->order, visit->region);
    LIST_PUSH(arena, region->visits, time_us);
    if (!entered[visit->region]) LIST_PUSH(arena, region->firsts, time_us);
    entered[visit->region] = true;
    totals_us[visit->region] += time_us;
    if (waits) role->wait_us += time_us;
    if (waits || has_worked || visit->region >= MAX_MARKS) continue;
    LIST_PUSH(arena, role->startups, visit->start_us - block->start_us);
    has_worked = true;
  }
  role->warps++;
  role->warp_bits |= 1U << warp->index;
  role->life_us += warp->end_us - warp->start_us;
  LIST_PUSH(arena, role->tails, block->end_us - warp->end_us);
}

static void tally_role(const Summarizer *summarizer, const StageTrack *stage, int index,
                       RoleTally *role) {
  for (int i = 0; i < REGION_COUNT; i++) role->regions[i].least_us = INFINITY;
  EACH (block, stage->blocks) {
    double totals_us[REGION_COUNT] = {0};
    const int64_t warps_before = role->warps;
    EACH (warp, block->warps) {
      if (warp->role == index) tally_warp(summarizer, block, warp, role, totals_us);
    }
    const double warps = (double)(role->warps - warps_before);
    for (int i = 0; warps > 0 && i < REGION_COUNT; i++) {
      RegionTally *region = &role->regions[i];
      region->total_us += totals_us[i];
      region->least_us = fmin(region->least_us, totals_us[i] / warps);
      region->most_us = fmax(region->most_us, totals_us[i] / warps);
    }
  }
}

// Such as "0-3,8".
static const char *show_warps(Arena *arena, uint64_t bits) {
  Text text = text_open(arena);
  for (int first = 0; bits >> first; first++) {
    if (!(bits >> first & 1)) continue;
    int last = first;
    while (bits >> (last + 1) & 1) last++;
    text_separate(&text, ",");
    text_printf(&text, "%d", first);
    if (last > first) text_printf(&text, "-%d", last);
    first = last;
  }
  return text.data;
}

static void write_region(const Summarizer *summarizer, const RoleTally *role, int index,
                         Json *json) {
  const RegionTally *region = &role->regions[index];
  double longest_us = 0;
  EACH (time_us, region->visits) longest_us = fmax(longest_us, *time_us);
  json_set_string(json, "name", timeline_region_name(summarizer->timeline, index));
  json_set_format(json, "letter", "%c", lanes_letter(summarizer->timeline, index));
  json_set_bool(json, "waits", timeline_region_waits(summarizer->timeline, index));
  json_set_figure(json, "count", (double)region->visits.count / (double)role->warps);
  set_time(summarizer, json, "first_us", samples_summarize(region->firsts).median);
  set_time(summarizer, json, "typical_us", samples_summarize(region->visits).median);
  set_time(summarizer, json, "longest_us", longest_us);
  set_time(summarizer, json, "total_us", region->total_us / (double)role->warps);
  set_time(summarizer, json, "share", region->total_us / role->life_us);
  set_time(summarizer, json, "least_us", region->least_us);
  set_time(summarizer, json, "most_us", region->most_us);
}

static bool is_among_longest(const RoleTally *role, int index) {
  const double own_us = role->regions[index].total_us;
  int ahead = 0;
  EACH (other, role->order) {
    const double other_us = role->regions[*other].total_us;
    ahead += other_us > own_us || (!(other_us < own_us) && *other < index);
  }
  return ahead < MAX_REGIONS;
}

static void write_role(const Summarizer *summarizer, const RoleTally *role, int index, Json *json) {
  json_set_string(json, "name", timeline_role_name(summarizer->timeline, index));
  json_set_string(json, "warps", show_warps(summarizer->arena, role->warp_bits));
  set_time(summarizer, json, "life_us", role->life_us / (double)role->warps);
  set_time(summarizer, json, "wait_share", role->wait_us / role->life_us);
  set_time(summarizer, json, "startup_us", samples_summarize(role->startups).median);
  set_time(summarizer, json, "tail_us", samples_summarize(role->tails).median);
  Json *regions = json_set_array(json, "regions");
  EACH (region, role->order) {
    if (is_among_longest(role, *region))
      write_region(summarizer, role, *region, json_push_object(regions));
  }
  if (role->order.count > MAX_REGIONS)
    json_set_int(json, "regions_left_out", (int64_t)role->order.count - MAX_REGIONS);
}

static void write_roles(Summarizer summarizer, const StageTrack *stage, Json *json) {
  bool present[NO_ROLE + 1] = {0};
  EACH (block, stage->blocks) {
    EACH (warp, block->warps) present[warp->role] = true;
  }
  Json *roles = json_set_array(json, "roles");
  int count = 0;
  for (int index = 0; index <= NO_ROLE; index++) {
    if (!present[index] || ++count > MAX_ROLES) continue;
    SCRATCH(scratch);
    summarizer.arena = scratch;
    RoleTally *role = NEW(scratch, RoleTally);
    tally_role(&summarizer, stage, index, role);
    write_role(&summarizer, role, index, json_push_object(roles));
  }
  if (count > MAX_ROLES) json_set_int(json, "roles_left_out", count - MAX_ROLES);
}

static void write_idle_sms(const Summarizer *summarizer, const StageTrack *stage, Json *json) {
  const SmSpans spans = timeline_sm_spans(summarizer->arena, stage);
  const double sms = spans.count ? (double)spans.count : NAN;
  double startup_us = 0;
  double tail_us = 0;
  EACH (span, spans) {
    startup_us += span->start_us - stage->start_us;
    tail_us += stage->end_us - span->end_us;
  }
  set_time(summarizer, json, "sms", sms);
  set_time(summarizer, json, "startup_us", startup_us / sms);
  set_time(summarizer, json, "tail_us", tail_us / sms);
}

static void write_block_times(const Summarizer *summarizer, const StageTrack *stage, Json *json) {
  static const char *const KEYS[] = {"quickest_block_us", "typical_block_us", "slowest_block_us"};
  const size_t count = stage->blocks.count;
  const size_t ranks[] = {0, count / 2, count - 1};
  const BlockTrack **ranked = timeline_rank_blocks(summarizer->arena, stage);
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
    const BlockTrack *block = count ? ranked[ranks[i]] : NULL;
    set_time(summarizer, json, KEYS[i], block ? block->end_us - block->start_us : NAN);
  }
}

Json *summary_of_stage(Arena *arena, const Timeline *timeline, const StageTrack *stage,
                       bool timed) {
  const Summarizer summarizer = {arena, timeline, timed};
  Json *json = json_object(arena);
  json_set_string(json, "kernel", stage->kernel);
  json_set_int(json, "blocks", stage->grid_blocks);
  json_set_int(json, "blocks_logged", (int64_t)stage->blocks.count);
  set_time(&summarizer, json, "clock_mhz", stage->clock_mhz);
  set_time(&summarizer, json, "start_us", stage->start_us);
  set_time(&summarizer, json, "time_us", stage->end_us - stage->start_us);
  write_idle_sms(&summarizer, stage, json);
  write_block_times(&summarizer, stage, json);
  write_roles(summarizer, stage, json);
  json_set(json, "lanes",
           timed ? lanes_draw(arena, timeline, stage, TEXT_CELLS) : json_array(arena));
  return json;
}

Json *summary_picture(Arena *arena, const Timeline *timeline, const StageTrack *stage) {
  Json *json = json_object(arena);
  json_set(json, "lanes", lanes_draw(arena, timeline, stage, PICTURE_CELLS));
  Json *starts = json_set_array(json, "sm_starts_us");
  Json *ends = json_set_array(json, "sm_ends_us");
  const SmSpans spans = timeline_sm_spans(arena, stage);
  EACH (span, spans) {
    json_push(starts, json_figure(arena, span->start_us));
    json_push(ends, json_figure(arena, span->end_us));
  }
  return json;
}
