// kwb plan: whether a tiling is valid, its roofline, and what it would launch. Nothing is compiled.
#include <math.h>

#include "lab/build.h"
#include "plan/space.h"
#include "render/views.h"
#include "tools/common.h"
#include "tools/sweep.h"
#include "tune/rank.h"

enum { DEFAULT_TOP = 8, MOST_TOP = 10000 };

static Json *extent_json(Arena *arena, const uint32_t extent[3]) {
  Json *array = json_array(arena);
  for (int axis = 0; axis < 3; axis++) json_push(array, json_int(arena, extent[axis]));
  return array;
}

static void write_launches(const Specialization *form, Json *result) {
  Arena *arena = json_arena(result);
  Json *launches = json_set_array(result, "launches");
  const Launch *launch = form->launch;
  if (!launch) return;
  const int ranks = launch->nodes ? 1 : MAX_OF(launch->ranks, 1);
  for (int listed = 0; listed < launch->stage_count * ranks; listed++) {
    const int i = listed / ranks;
    const int rank = listed % ranks;
    const Stage *stage = &launch->stages[i];
    Json *json = json_push_object(launches);
    json_set_string(json, "kernel",
                    form->program->units.items[stage->unit].kernels.items[stage->kernel]);
    json_set(json, "grid", extent_json(arena, stage->grid));
    json_set(json, "block", extent_json(arena, stage->block));
    json_set(json, "cluster", extent_json(arena, stage->cluster));
    json_set_int(json, "smem_bytes", stage->smem_bytes);
    json_set_bool(json, "cooperative", stage->cooperative);
    json_set_bool(json, "pdl", stage->pdl);
    if (launch->ranks) json_set_int(json, "rank", rank);
    Json *after = json_set_array(json, "after");
    for (int earlier = 0; earlier < i; earlier++) {
      if (launch_predecessors(launch, i) >> earlier & 1)
        json_push(after, json_int(arena, earlier * ranks + rank));
    }
  }
  int64_t scratch_bytes = 0, prepared_bytes = 0;
  for (const Buffer *b = launch->buffers; b < launch->buffers + launch->buffer_count; b++) {
    if (b->role == ROLE_SCRATCH)
      *(b->init == INIT_PREPARED ? &prepared_bytes : &scratch_bytes) += b->bytes;
  }
  json_set_int(result, "scratch_bytes", scratch_bytes);
  if (launch->preparing_count) json_set_int(result, "prepared_bytes", prepared_bytes);
}

static void write_cells(NamedCells cells, const Value *values, Json *object) {
  EACH (named, cells) {
    const Value value = values[named->cell];
    if (value.kind == VALUE_FLOAT) json_set_figure(object, named->name, value.real);
    if (value.kind != VALUE_FLOAT)
      json_set(object, named->name, value_to_json(json_arena(object), value));
  }
}

static bool write_model(const Specialization *form, Json *result, Error *error) {
  const Plan *plan = form->request.plan;
  if (!plan->model.count || !form->program) return true;
  EACH (term, plan->model) {
    const Value value = form->values[term->cell];
    // A term may rest on a peak that this target does not state.
    if (value.kind == VALUE_FAULT && value.fault != FAULT_NULL) return expr_report(value, error);
  }
  const Roofline roofline = roofline_of_tiling(&form->request, form->values);
  Json *model = shape_write(ROOFLINE_SHAPE, &roofline, json_set_object(result, "model"));
  write_cells(plan->model, form->values, json_set_object(model, "terms"));
  json_set(result, "predicted_us", json_get(json_get(model, "terms"), "time_us"));
  return true;
}

static void write_space(Request request, Json *space) {
  request.tiling.given = 0;
  int64_t valid = 0;
  Error too_large;
  json_set_number(space, "total", space_total(&request));
  const bool counted = space_walk(&request, NULL, NULL, &valid, &too_large);
  json_set(space, "valid", counted ? json_int(json_arena(space), valid) : NULL);
  if (!counted) json_set_format(space, "note", "%s; %s", too_large.message, too_large.hint);
}

// A name stands for a whole tiling, but only the fields that the caller gave are held.
static bool write_ranking(Request request, const Json *args, Json *result, Error *error) {
  Arena *arena = json_arena(result);
  const Plan *plan = request.plan;
  const int64_t top = json_get_int(args, "top", 0);
  const RankOptions options = {top ? (size_t)MIN_OF(top, MOST_TOP) : DEFAULT_TOP, false};
  Candidates ranked;
  request.tiling.given = 0;
  if (!tiling_read(arena, plan, json_get(args, "tiling"), &request.tiling, error) ||
      !rank_tilings(arena, &request, options, &ranked, NULL, error))
    return false;
  json_set_string(result, "ranked_by", plan_has_model(plan) ? "model" : "nearness to the default");
  Json *ranking = json_set_array(result, "ranking");
  EACH (candidate, ranked) {
    Json *json = json_push_object(ranking);
    json_set(json, "tiling", tiling_to_json(arena, plan, &candidate->request.tiling));
    json_set_figure(json, "predicted_us", candidate->predicted_us);
    write_cells(plan->model, request_evaluate(arena, &candidate->request),
                json_set_object(json, "terms"));
  }
  return true;
}

static bool run_once(const Context *context, const Json *args, Json *result, Error *error) {
  Arena *arena = context->arena;
  Study study;
  Request request;
  Build build = {0};
  if (!tool_open_request(context, args, false, &study, &request, error)) return false;
  const Plan *plan = request.plan;
  const Posed *posed = op_pose(arena, plan->op, &request.params, study.target, error);
  if (!posed || !specialize(arena, &request, &build.form, error)) return false;

  json_set_bool(result, "valid", build.form.program);
  Report report = report_read(NULL);
  report.violations = json_array(arena);
  build_report(&study, &request, &build, &report);
  shape_write(BUILD_SHAPE, &report, result);
  json_set_bool(result, "measured", false);
  shape_write(ROOFLINE_SHAPE, &posed->roofline, result);
  write_cells(plan->lets, build.form.values, json_set_object(result, "let"));
  write_space(request, json_set_object(result, "space"));
  write_launches(&build.form, result);
  const Json *assumed = json_get(study.target->json, "assumed");
  if (assumed) json_set(result, "assumed", assumed);
  const bool ranks = json_get_bool(args, "rank") || json_get(args, "top");
  return write_model(&build.form, result, error) &&
         (!ranks || write_ranking(request, args, result, error));
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  return sweep_run(context, args, run_once, result, error);
}

static const char *show_extent(Arena *arena, const Json *extent) {
  size_t sides = 3;
  while (sides > 1 && json_as_int(json_at(extent, sides - 1), 1) == 1) sides--;
  Text text = text_open(arena);
  for (size_t axis = 0; axis < sides; axis++) {
    text_separate(&text, "x");
    text_append(&text, json_print(arena, json_at(extent, axis)));
  }
  return text.data;
}

static void view_roofline(Screen *screen, const char *word, const Json *json) {
  const bool sends =
      json_get_number(json, "link_bytes") + json_get_number(json, "network_bytes") > 0;
  Text pattern = text_open(screen->text.arena);
  text_append(&pattern, "{flops:flop} over {bytes:bytes}");
  if (sends) {
    text_append(&pattern, " on each rank, which sends {link_bytes:bytes} in its node and "
                          "{network_bytes:bytes} beyond");
  }
  if (json_get_text(json, "bound")) {
    if (!sends) text_append(&pattern, " is {intensity:.4g} FLOP/B (ridge {ridge:.3g})");
    text_append(&pattern, ": {bound}-bound, at least {floor_us:time}");
  } else {
    text_append(&pattern, "; the target's peaks are unknown");
  }
  screen_fields(screen, TONE_NOTE, word, json, pattern.data);
}

// A column for each tiling, since a model has more terms than a line has room for.
static void view_ranking(Screen *screen, const Json *ranking) {
  enum { COLUMNS = 8 };
  Arena *arena = screen->text.arena;
  for (size_t start = 0; start < json_count(ranking); start += COLUMNS) {
    const size_t count = MIN_OF(json_count(ranking) - start, COLUMNS);
    const char *headings[COLUMNS + 2] = {"rank"};
    for (size_t i = 0; i < count; i++) headings[i + 1] = str_format(arena, ">%zu", start + i + 1);
    Grid grid = grid_open(arena, headings);
    static const char *const PARTS[] = {"tiling", "terms"};
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
      JSON_EACH (line, json_get(json_first(ranking), PARTS[part])) {
        grid_add(&grid, json_key(line));
        for (size_t i = 0; i < count; i++) {
          const Json *cell =
              json_get(json_get(json_at(ranking, start + i), PARTS[part]), json_key(line));
          const bool figure = part > 0 && json_kind(cell) == JSON_NUMBER;
          grid_add(&grid, figure ? str_format(arena, "%.4g", json_as_number(cell))
                                 : json_display(arena, cell));
        }
      }
    }
    screen_grid(screen, &grid);
  }
}

static void view_once(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const Report report = report_read(result);
  const bool valid = json_get_bool(result, "valid");
  const Json *space = json_get(result, "space");
  screen_status(screen, valid ? TONE_GOOD : TONE_BAD, valid ? "Valid" : "Invalid", "%s on %s",
                view_subject(arena, result), report.target);
  view_tiling(screen, &report);
  view_violations(screen, &report);
  view_assumed(screen, result);
  view_roofline(screen, "Roofline", result);
  if (json_get(result, "model")) view_roofline(screen, "As tiled", json_get(result, "model"));
  if (!isnan(report.predicted_us))
    screen_fields(screen, TONE_NOTE, "Predicted", result,
                  "{predicted_us:time} by the plan's model");
  JSON_EACH (launch, json_get(result, "launches")) {
    if (json_get_int(launch, "rank", 0)) continue;
    const char *cluster = show_extent(arena, json_get(launch, "cluster"));
    screen_status(
        screen, TONE_NOTE, "Launch", "%s%s: %s blocks of %s threads%s, %s of dynamic smem",
        json_get_text(launch, "kernel"), json_get(launch, "rank") ? " on each rank" : "",
        show_extent(arena, json_get(launch, "grid")), show_extent(arena, json_get(launch, "block")),
        str_equal(cluster, "1") ? "" : str_format(arena, " in clusters of %s", cluster),
        show_quantity(arena, json_get_number(launch, "smem_bytes"), "B"));
  }
  if (json_get_text(space, "note")) {
    screen_fields(screen, TONE_WARNING, "Space", space, "{note}");
  } else {
    screen_fields(screen, TONE_NOTE, "Space", space, "{valid} of {total} tilings are valid");
  }
  if (!json_count(json_get(result, "ranking"))) return;
  screen_fields(screen, TONE_NOTE, "Ranked", result, "by {ranked_by}; nothing was measured");
  view_ranking(screen, json_get(result, "ranking"));
}

static void view(Screen *screen, const Json *result) {
  (json_get(result, "sweep") ? sweep_view : view_once)(screen, result);
}

static const Arg ARGS[] = {
    PLAN_ARG,
    {"params", ARG_PAIRS, 0, "The op's params; one may be swept, as s=1,2,4", NULL},
    TILING_ARG,
    DEFAULTS_ARG,
    {"rank", ARG_BOOL, 0, "Also list the best tilings by the plan's model, with its terms", NULL},
    {"top", ARG_INT, ARG_EXPERT, "How many to list (8)", NULL},
    TARGET_ARG,
    DEVICE_ARG,
    {0},
};

// clang-format off
static const Member SPACE[] = {
    FIELD(total, MEMBER_NUMBER, 0, "How many there are"),
    FIELD(valid, MEMBER_INT, MEMBER_NULLABLE, "How many break no rule"),
    FIELD(note, MEMBER_TEXT, MEMBER_OPTIONAL, "Why they were not counted"),
    {0},
};

static const Member LAUNCH[] = {
    FIELD(kernel, MEMBER_TEXT, 0, "The kernel's name"),
    FIELD(grid, MEMBER_ARRAY, 0, "Blocks along x, y and z"),
    FIELD(block, MEMBER_ARRAY, 0, "Threads along x, y and z"),
    FIELD(cluster, MEMBER_ARRAY, 0, "Blocks of a cluster along x, y and z"),
    FIELD(smem_bytes, MEMBER_INT, 0, "Dynamic shared memory"),
    FIELD(cooperative, MEMBER_BOOL, 0, "Whether it is a cooperative launch"),
    FIELD(pdl, MEMBER_BOOL, 0, "Whether it may start before the launch ahead of it ends"),
    FIELD(rank, MEMBER_INT, MEMBER_OPTIONAL, "The rank that runs it. With nodes only the first is listed, since all run the same"),
    FIELD(after, MEMBER_ARRAY, 0, "The indices of the launches that it waits for"),
    {0},
};

static const Member MODEL[] = {
    FIELD(roofline, MEMBER_GROUP, 0, .shape = ROOFLINE_SHAPE),
    FIELD(terms, MEMBER_OBJECT, 0, "The value of each of the model's terms"),
    {0},
};

static const Member RANKED[] = {
    FIELD(tiling, MEMBER_OBJECT, 0, "The whole tiling"),
    FIELD(predicted_us, MEMBER_FIGURE, MEMBER_NULLABLE, "Its time by the plan's model"),
    FIELD(terms, MEMBER_OBJECT, 0, "The value of each of the model's terms"),
    {0},
};

static const Member RESULT[] = {
    FIELD(valid, MEMBER_BOOL, 0, "Whether the tiling breaks no rule"),
    FIELD(build, MEMBER_GROUP, 0, .shape = BUILD_SHAPE),
    FIELD(measured, MEMBER_BOOL, 0, "Always false, since nothing runs"),
    FIELD(roofline, MEMBER_GROUP, 0, .shape = ROOFLINE_SHAPE),
    FIELD(let, MEMBER_OBJECT, 0, "The value of each of the plan's lets"),
    FIELD(space, MEMBER_OBJECT, 0, "The plan's tilings at these params", .shape = SPACE),
    FIELD(launches, MEMBER_ARRAY, 0, "What would be launched, in order", .shape = LAUNCH),
    FIELD(assumed, MEMBER_ARRAY, MEMBER_OPTIONAL, "The target's limits that its maker has not published"),
    FIELD(scratch_bytes, MEMBER_INT, MEMBER_OPTIONAL, "The size of the plan's scratch tensors"),
    FIELD(prepared_bytes, MEMBER_INT, MEMBER_OPTIONAL, "The size of the tensors that its `prepare` makes"),
    FIELD(model, MEMBER_OBJECT, MEMBER_OPTIONAL, "The roofline of this tiling, if the plan has a model", .shape = MODEL),
    FIELD(predicted_us, MEMBER_NUMBER, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The time by that model"),
    FIELD(ranked_by, MEMBER_TEXT, MEMBER_OPTIONAL, "With `rank`, what the order rests on"),
    FIELD(ranking, MEMBER_ARRAY, MEMBER_OPTIONAL, "The best tilings, best first", .shape = RANKED),
    FIELD(sweep, MEMBER_OBJECT, MEMBER_OPTIONAL, "With a swept param; the other fields are for its first value", .shape = SWEEP_SHAPE),
    {0},
};
// clang-format on

const Tool PLAN_TOOL = {
    .name = "plan",
    .summary = "Validate a tiling and predict its roofline, without compiling",
    .args = ARGS,
    .result = RESULT,
    .run = run,
    .view = view,
};
