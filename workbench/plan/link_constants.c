// The constants of a plan's model. They are names like any other, but a target may have other
// values for them. That must never change a program, so one that a program reads keeps its value.
#include "plan/link.h"

enum { BASIS_DIGITS = 12 };

void link_declare_constants(Frame *frame) {
  JSON_EACH (json, json_get(frame->json, "constants")) {
    if (!(json_as_number(json) > 0)) {
      link_fail(frame, json, "write a number above zero; a formula belongs in `let` or `model`",
                "`%s` cannot be a constant", json_key(json));
    }
    const bool inherited = link_is_inherited(frame, json);
    link_declare(frame, json, (Name){.cell = NO_CELL, .inherited = inherited, .is_constant = true});
  }
}

// Every cell but the lets and the model's terms is there for the program.
static const bool *find_program_inputs(Arena *arena, const Plan *plan) {
  const Sheet *sheet = &plan->blueprint.sheet;
  bool *is_read = NEW_ARRAY(arena, bool, sheet->count);
  for (size_t cell = 0; cell < sheet->count; cell++) is_read[cell] = true;
  EACH (let, plan->lets) is_read[let->cell] = false;
  EACH (term, plan->model) is_read[term->cell] = false;
  EACH (unit, plan->units) {
    EACH (constant, unit->constants) is_read[constant->cell] = true;
  }
  sheet_mark_inputs(sheet, is_read);
  return is_read;
}

static void add_constants_of(Frame *frame, const DefinitionFile *file, const bool *is_read) {
  Arena *arena = frame->linker->arena;
  if (!json_get(file->json, "constants")) return;
  Hash hash = hash_open();
  hash_add_text(&hash, json_print(arena, json_get(file->json, "constants")));
  if (json_get(file->json, "model"))
    hash_add_text(&hash, json_print(arena, json_get(file->json, "model")));
  const Digest digest = hash_finish(&hash);
  const char *basis = arena_copy(arena, digest.hex, BASIS_DIGITS);
  EACH (name, frame->names) {
    if (!name->is_constant || name->cell == NO_CELL || is_read[name->cell] ||
        !str_equal(json_origin(name->definition), file->entry.path))
      continue;
    LIST_PUSH(arena, frame->linker->plan->constants,
              (ModelConstant){name->name, file->entry.name, basis, json_as_number(name->definition),
                              name->cell});
  }
}

void link_find_fittable(Frame *frame, PlanDefinition definition) {
  if (frame->linker->failed || !json_count(json_get(frame->json, "constants"))) return;
  SCRATCH(scratch);
  const bool *is_read = find_program_inputs(scratch, frame->linker->plan);
  EACH (base, definition.bases) add_constants_of(frame, base, is_read);
  add_constants_of(frame, &definition.own, is_read);
}
