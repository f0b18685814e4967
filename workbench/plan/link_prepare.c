// A plan's `prepare`: stages that run once, untimed, and make tensors of the plan's own out of the
// op's constant inputs.
#include "plan/link.h"

static const Key PREPARE_KEYS[] = {
    {"source", IS_STRING | IS_REQUIRED},
    {"tensors", IS_OBJECT | IS_REQUIRED},
    {"stages", IS_ARRAY | IS_REQUIRED},
    {"summary", IS_STRING},
    {0},
};

// The buffer decides, and not the frame's view of it: a parent may bind anything to a constant.
static void check_arguments(Frame *frame, const StageForm *stage) {
  EACH (argument, stage->arguments) {
    if (argument->kind != ARGUMENT_BUFFER) continue;
    const BufferForm *buffer = &frame->linker->plan->blueprint.buffers.items[argument->index];
    const bool is_own = buffer->init == INIT_PREPARED && str_starts(buffer->name, frame->prefix);
    if (is_own || (buffer->role == ROLE_IN && buffer->constant)) continue;
    link_fail(
        frame, frame->json, "move the work on it into the plan's own `stages`",
        "`prepare` is not timed, so it takes only its own `tensors` and the inputs that the op "
        "marks `constant`; `%s` is neither",
        buffer->name);
  }
}

// Each would bring in work, or a source, that is not the preparation's own.
static void refuse_foreign_keys(Frame *frame, const Json *stages) {
  static const char *const KEYS[] = {"plan", "concurrent", "symbols", "pdl"};
  JSON_EACH (stage, stages) {
    if (json_kind(stage) == JSON_ARRAY)
      link_fail(frame, stage, "list its stages one by one", "`prepare` has no nested lists");
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
      const Json *key = json_get(stage, KEYS[i]);
      if (key) link_fail(frame, key, "use plain launches", "`prepare` has no `%s`", KEYS[i]);
    }
  }
}

void link_declare_prepared(Frame *frame) {
  const Json *json = json_get(frame->json, "prepare");
  if (!json || !link_shape(frame, json, PREPARE_KEYS)) return;
  if (frame->linker->plan->blueprint.has_ranks) {
    link_fail(frame, json, "repack the weights with a plan of their own",
              "a plan with `ranks` cannot have `prepare`");
  }
  refuse_foreign_keys(frame, json_get(json, "stages"));
  link_prepared_tensors(frame, json_get(json, "tensors"));
}

void link_prepare(const Frame *of_plan) {
  Linker *linker = of_plan->linker;
  Blueprint *blueprint = &linker->plan->blueprint;
  // It shares the plan's names and tensors, and has a unit of its own.
  Frame frame = {.linker = linker,
                 .op = of_plan->op,
                 .json = json_get(of_plan->json, "prepare"),
                 .bases = of_plan->bases,
                 .inherited_files = of_plan->inherited_files,
                 .prefix = of_plan->prefix,
                 .active = of_plan->active,
                 .depth = of_plan->depth,
                 .sees_target = of_plan->sees_target,
                 .names = of_plan->names,
                 .views = of_plan->views};
  if (!frame.json || linker->failed) return;
  const size_t first = blueprint->stages.count;
  linker->preparing =
      link_stages(&frame, json_get(frame.json, "stages"), frame.active, linker->preparing);
  for (size_t i = first; i < blueprint->stages.count; i++) {
    blueprint->stages.items[i].prepares = true;
    check_arguments(&frame, &blueprint->stages.items[i]);
  }
  link_unit(&frame);
}
