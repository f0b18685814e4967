#include "profile/trace/lanes.h"

#include <math.h>

enum { LETTERS = 26, WARPGROUP = 4, MAX_LANES_OF_BLOCK = 6 };

// clang-format off
const Member LANE_SHAPE[] = {
    FIELD(block, MEMBER_INT, 0, "The block's number, with x running fastest"),
    FIELD(slowest, MEMBER_BOOL, 0, "Whether that is the slowest block, and not the typical one"),
    FIELD(warp, MEMBER_INT, 0, "The warp's number in it"),
    FIELD(role, MEMBER_TEXT, 0, "Its role"),
    FIELD(cell_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The time that one cell stands for"),
    FIELD(cells, MEMBER_TEXT, 0, "From the block's start: the `letter` of the region that takes most of each cell"),
    {0},
};
// clang-format on

char lanes_letter(const Timeline *timeline, int region) {
  if (region >= MAX_MARKS) return region == REGION_UNMARKED ? '.' : '?';
  const MarkKind kind = timeline->marks.items[region].kind;
  int earlier = 0;
  for (int i = 0; i < region; i++) earlier += timeline->marks.items[i].kind == kind;
  if (earlier >= LETTERS) return kind == MARK_WAIT ? '-' : '#';
  return (char)((kind == MARK_WAIT ? 'a' : 'A') + earlier);
}

static const char *draw_cells(Arena *arena, const Timeline *timeline, const WarpTrack *warp,
                              double start_us, double cell_us, int cells) {
  Text text = text_open(arena);
  const Visit *visit = warp->visits.items;
  const Visit *const end = visit + warp->visits.count;
  for (int cell = 0; cell < cells && visit < end; cell++) {
    const double from_us = start_us + cell * cell_us;
    const double to_us = from_us + cell_us;
    double spent_us[REGION_COUNT] = {0};
    int longest = -1;
    for (; visit < end && visit->start_us < to_us; visit++) {
      spent_us[visit->region] += fmin(visit->end_us, to_us) - fmax(visit->start_us, from_us);
      if (longest < 0 || spent_us[visit->region] > spent_us[longest]) longest = visit->region;
      if (visit->end_us > to_us) break;
    }
    text_printf(&text, "%c", longest < 0 ? ' ' : lanes_letter(timeline, longest));
  }
  return text.data;
}

static bool leads_its_kind(const BlockTrack *block, const WarpTrack *warp) {
  for (const WarpTrack *other = block->warps.items; other < warp; other++) {
    if (other->role == warp->role && other->index / WARPGROUP == warp->index / WARPGROUP)
      return false;
  }
  return true;
}

static bool has_marked_warp(const BlockTrack *block) {
  EACH (warp, block->warps) {
    if (warp->visits.count > 1) return true;
  }
  return false;
}

Json *lanes_draw(Arena *arena, const Timeline *timeline, const StageTrack *stage, int cells) {
  Json *lanes = json_array(arena);
  if (!stage->blocks.count) return lanes;
  const BlockTrack **ranked = timeline_rank_blocks(arena, stage);
  const BlockTrack *slowest = ranked[stage->blocks.count - 1];
  const BlockTrack *const shown[] = {ranked[stage->blocks.count / 2], slowest};
  const double cell_us = (slowest->end_us - slowest->start_us) / cells;
  if (!(cell_us > 0)) return lanes;
  for (size_t i = shown[0] == slowest; i < COUNT_OF(shown); i++) {
    const BlockTrack *block = shown[i];
    int drawn = 0;
    EACH (warp, block->warps) {
      const bool is_dull = warp->visits.count == 1 && (drawn || has_marked_warp(block));
      if (is_dull || !leads_its_kind(block, warp) || ++drawn > MAX_LANES_OF_BLOCK) continue;
      Json *lane = json_push_object(lanes);
      json_set_int(lane, "block", block->index);
      json_set_bool(lane, "slowest", block == slowest);
      json_set_int(lane, "warp", warp->index);
      json_set_string(lane, "role", timeline_role_name(timeline, warp->role));
      json_set_figure(lane, "cell_us", cell_us);
      json_set_string(lane, "cells",
                      draw_cells(arena, timeline, warp, block->start_us, cell_us, cells));
    }
  }
  return lanes;
}
