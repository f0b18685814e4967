// A pipeline: stages in sequence, side by side, or taken from another plan.
#include <string.h>

#include "plan/link.h"

static const Key STAGE_KEYS[] = {
    {"kernel", IS_STRING | IS_REQUIRED},
    {"grid", IS_ARRAY | IS_EXPRESSION | IS_REQUIRED},
    {"block", IS_ARRAY | IS_EXPRESSION},
    {"args", IS_ARRAY | IS_REQUIRED},
    {"symbols", IS_OBJECT},
    {"smem", IS_EXPRESSION},
    {"cluster", IS_ARRAY | IS_EXPRESSION},
    {"cooperative", IS_EXPRESSION},
    {"pdl", IS_EXPRESSION},
    {"when", IS_EXPRESSION},
    {"id", IS_STRING},
    {"summary", IS_STRING},
    {0},
};

static const Key FORK_KEYS[] = {
    {"concurrent", IS_ARRAY | IS_REQUIRED}, {"when", IS_EXPRESSION}, {0}};

static void link_extent(Frame *frame, const Json *json, CellId extent[3]) {
  extent[0] = extent[1] = extent[2] = CELL_ONE;
  if (json_kind(json) == JSON_ARRAY) {
    link_integers(frame, json, 1, 3, extent);
  } else if (json) {
    extent[0] = link_expression(frame, json, WANT_INT);
  }
}

bool link_is_cpp_name(const char *name) {
  for (const char *c = name; *c; c++) {
    if (!str_is_word_char(*c) && !strchr("<>:, -+*/%()[]{}&|^!~=?.", *c)) return false;
  }
  const bool has_comment = strstr(name, "//") || strstr(name, "/*");
  return !has_comment && (str_is_word_char(*name) || str_starts(name, "::"));
}

uint32_t link_kernel_stage(Frame *frame, const Json *json, CellId active, uint32_t after) {
  Linker *linker = frame->linker;
  Plan *plan = linker->plan;
  if (!link_shape(frame, json, STAGE_KEYS)) return after;
  SymbolFills fills = {0};
  after = link_symbols(frame, json, active, after, &fills);
  if (!link_room(frame, json, plan->blueprint.stages.count, MAX_STAGES, "stages")) return after;
  // The compilers of Python make a binary for each kernel.
  if (!frame->units.count || language_is_python(link_language(frame))) {
    if (!link_room(frame, json, plan->units.count, MAX_UNITS, "plans in it")) return after;
    LIST_PUSH(linker->arena, frame->units, (int)plan->units.count);
    LIST_PUSH(linker->arena, plan->units, (UnitForm){0});
  }

  StageForm stage = {.unit = frame->units.items[frame->units.count - 1],
                     .kernel = json_get_text(json, "kernel"),
                     .active = active,
                     .after = after,
                     .fills = fills};
  if (!link_is_cpp_name(stage.kernel)) {
    link_fail(frame, json_get(json, "kernel"),
              "write a C name, or an instance such as sum<float, 4>", "`%s` cannot name a kernel",
              stage.kernel);
  }
  LIST_PUSH(linker->arena, frame->kernels, stage.kernel);
  link_extent(frame, json_get(json, "grid"), stage.grid);
  link_extent(frame, json_get(json, "block"), stage.block);
  link_extent(frame, json_get(json, "cluster"), stage.cluster);
  stage.smem = link_member(frame, json, "smem", WANT_INT, CELL_ZERO);
  stage.cooperative = link_member(frame, json, "cooperative", WANT_BOOL, CELL_FALSE);
  stage.pdl = link_member(frame, json, "pdl", WANT_BOOL, CELL_FALSE);
  link_language_launch(frame, json, &stage);
  link_stage_limits(frame, json, &stage);
  link_arguments(frame, json_get(json, "args"), &stage);
  link_language_arguments(frame, json_get(json, "args"), &stage);
  LIST_PUSH(linker->arena, plan->blueprint.stages, stage);
  return after | 1U << (plan->blueprint.stages.count - 1);
}

static uint32_t link_stage(Frame *frame, const Json *json, CellId active, uint32_t after) {
  if (json_kind(json) == JSON_ARRAY) return link_stages(frame, json, active, after);
  active = link_both(frame, json, active, link_member(frame, json, "when", WANT_BOOL, CELL_TRUE));
  if (json_get(json, "plan")) return link_child(frame, json, active, after);
  if (!json_get(json, "concurrent")) return link_kernel_stage(frame, json, active, after);

  uint32_t joined = after;
  if (!link_shape(frame, json, FORK_KEYS)) return after;
  JSON_EACH (branch, json_get(json, "concurrent"))
    joined |= link_stage(frame, branch, active, after);
  return joined;
}

uint32_t link_stages(Frame *frame, const Json *array, CellId active, uint32_t after) {
  if (!json_count(array)) link_fail(frame, array, "list at least one", "there are no stages");
  JSON_EACH (json, array) after = link_stage(frame, json, active, after);
  return after;
}
