#include "tools/sweep.h"

#include <string.h>

#include "workspace/names.h"

enum { MOST_VALUES = 256 };

// clang-format off
static const Member ROW[] = {
    FIELD(value, MEMBER_ANY, 0, "The param's value"),
    FIELD(valid, MEMBER_BOOL, 0, "Whether the tiling is valid there"),
    FIELD(plan, MEMBER_TEXT, 0, "The plan that was taken there"),
    FIELD(flops, MEMBER_NUMBER, MEMBER_NULLABLE, "The op's arithmetic"),
    FIELD(bytes, MEMBER_NUMBER, MEMBER_NULLABLE, "The op's bytes"),
    FIELD(intensity, MEMBER_FIGURE, MEMBER_NULLABLE, "`flops` over `bytes`"),
    FIELD(bound, MEMBER_TEXT, MEMBER_NULLABLE, "`memory` or `compute`"),
    FIELD(floor_us, MEMBER_FIGURE, MEMBER_NULLABLE, "The least time that the roofline allows"),
    FIELD(predicted_us, MEMBER_NUMBER, MEMBER_NULLABLE, "The time by the plan's model"),
    FIELD(terms, MEMBER_OBJECT, 0, "The model's times, and its answers to yes-or-no questions"),
    {0},
};

const Member SWEEP_SHAPE[] = {
    FIELD(param, MEMBER_TEXT, 0, "The param that was swept"),
    FIELD(rows, MEMBER_ARRAY, 0, "One for each of its values", .shape = ROW),
    {0},
};
// clang-format on

static bool has_several(const Json *value) {
  return json_kind(value) == JSON_ARRAY || (json_text(value) && strchr(json_text(value), ','));
}

// The member of `params` that is swept, if any. Lists and layouts have commas of their own.
static bool find_swept(const Context *context, const Json *args, const Json **swept, Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  JSON_EACH (given, json_get(args, "params")) {
    if (!has_several(given)) continue;
    Entry entry;
    if (!names_find(context->arena, workspace, json_get_text(args, "plan"), &entry, error))
      return false;
    const Op *op = op_load(context->arena, workspace, entry.op, error);
    if (!op) return false;
    const int index = params_find(op->params, json_key(given));
    if (index < 0) continue;
    const ParamType type = op->params.items[index].type;
    if (type == PARAM_LIST || type == PARAM_LAYOUT) continue;
    if (*swept) {
      error_set(error, ERROR_BAD_INPUT, "both `%s` and `%s` have several values", json_key(*swept),
                json_key(given));
      return HINT(error, "sweep one param at a time");
    }
    *swept = given;
  }
  return true;
}

// Of the model, a row keeps the times and the answers to yes-or-no questions.
static void add_row(const Json *answer, const char *param, const Json *given, Json *rows) {
  Json *row = json_push_object(rows);
  for (const Member *member = ROW; member->name; member++)
    json_set(row, member->name, json_get(answer, member->name));
  // A feature at its default is not among the answer's params.
  const Json *value = json_get(json_get(answer, "params"), param);
  json_set(row, "value", value ? value : given);
  Json *terms = json_set_object(row, "terms");
  JSON_EACH (term, json_get(json_get(answer, "model"), "terms")) {
    const bool is_time = str_ends(json_key(term), "_us") && !str_equal(json_key(term), "time_us");
    if (is_time || json_kind(term) == JSON_BOOL) json_set(terms, json_key(term), term);
  }
}

bool sweep_run(const Context *context, const Json *args, SweptRun run, Json *result, Error *error) {
  Arena *arena = context->arena;
  const Json *swept = NULL;
  if (!find_swept(context, args, &swept, error)) return false;
  if (!swept) return run(context, args, result, error);

  const char *param = json_key(swept);
  const Json *values =
      json_text(swept) ? json_strings(arena, str_split(arena, json_text(swept), ',')) : swept;
  if (!json_count(values) || json_count(values) > MOST_VALUES) {
    error_set(error, ERROR_BAD_INPUT, "`%s` has %zu values", param, json_count(values));
    return HINT(error, "sweep over 1 to %d", MOST_VALUES);
  }
  Json *sweep = json_object(arena);
  json_set_string(sweep, "param", param);
  Json *rows = json_set_array(sweep, "rows");
  JSON_EACH (value, values) {
    Json *one = json_clone(arena, args);
    json_set(json_get(one, "params"), param, value);
    Json *answer = json_count(rows) ? json_object(arena) : result;
    if (!watch_continue(context->watch, error) || !run(context, one, answer, error)) return false;
    add_row(answer, param, value, rows);
  }
  json_set(result, "sweep", sweep);
  return true;
}

static void view_rows(Screen *screen, const char *param, const Json *rows) {
  static const char *const FIXED[] = {">FLOP/B", "bound", ">floor", ">predicted"};
  Arena *arena = screen->text.arena;
  Strings headings = {0};
  Strings times = {0};
  LIST_PUSH(arena, headings, str_format(arena, ">%s", param));
  for (size_t i = 0; i < COUNT_OF(FIXED); i++) LIST_PUSH(arena, headings, FIXED[i]);
  JSON_EACH (term, json_get(json_first(rows), "terms")) {
    if (json_kind(term) == JSON_BOOL) continue;
    LIST_PUSH(arena, times, json_key(term));
    LIST_PUSH(arena, headings,
              str_format(arena, ">%.*s", (int)strlen(json_key(term)) - 3, json_key(term)));
  }
  LIST_PUSH(arena, headings, NULL);
  Grid grid = grid_open(arena, headings.items);
  JSON_EACH (row, rows) {
    grid_add(&grid, json_display(arena, json_get(row, "value")));
    grid_add_fields(&grid, row, "{intensity:.5g} | {bound} | {floor_us:time}");
    grid_add_fields(&grid, row, json_get_bool(row, "valid") ? "{predicted_us:time}" : "invalid");
    EACH (name, times)
      grid_add(&grid, show_time(arena, json_get_number(json_get(row, "terms"), *name)));
  }
  screen_grid(screen, &grid);
}

static void view_turn(Screen *screen, const char *param, const Json *row, const Json *before,
                      const Json *after) {
  Arena *arena = screen->text.arena;
  if (!before || !after || json_equal(before, after)) return;
  screen_status(screen, TONE_NOTE, "Turns", "%s is %s from %s=%s on", json_key(after),
                json_display(arena, after), param, json_display(arena, json_get(row, "value")));
}

void sweep_view(Screen *screen, const Json *result) {
  const char *param = json_get_text(json_get(result, "sweep"), "param");
  const Json *rows = json_get(json_get(result, "sweep"), "rows");
  Json *fixed = json_clone(screen->text.arena, json_get(result, "params"));
  json_remove(fixed, param);
  screen_status(screen, TONE_GOOD, "Swept", "%s %s on %s; nothing was measured",
                json_get_text(result, "plan"), show_pairs(screen->text.arena, fixed, " "),
                json_get_text(result, "target"));
  view_rows(screen, param, rows);
  JSON_EACH (row, rows) {
    const Json *next = json_next(row);
    view_turn(screen, param, next, json_get(row, "bound"), json_get(next, "bound"));
    JSON_EACH (term, json_get(row, "terms")) {
      if (json_kind(term) != JSON_BOOL) continue;
      view_turn(screen, param, next, term, json_get(json_get(next, "terms"), json_key(term)));
    }
  }
}
