// What a plan inherits through `extends`. An inherited name is linked only when something uses it,
// so a plan of another op need not remove the terms that make no sense there.
#include <string.h>

#include "plan/link.h"

bool link_is_inherited(const Frame *frame, const Json *term) {
  return frame->bases.count && !str_equal(json_origin(term), json_origin(frame->json));
}

static void borrow(Frame *frame, const Json *definition, CellId cell) {
  bool taken = strings_contain(link_view_names(frame), json_key(definition));
  EACH (name, frame->names) taken |= str_equal(name->name, json_key(definition));
  if (taken) return;
  link_declare(frame, definition, (Name){.cell = cell, .may_be_hidden = true, .inherited = true});
}

static void borrow_from_op(Frame *frame, const char *name) {
  Linker *linker = frame->linker;
  Op op;
  Draft file;
  if (linker->failed ||
      !link_ok(frame, op_read(linker->arena, linker->workspace, name, &op, &file, linker->error))) {
    return;
  }
  LIST_PUSH(linker->arena, frame->inherited_files, file);
  EACH (param, op.params) {
    if (!param->feature) continue;
    const Cell fixed = {.formula = expr_constant(linker->arena, param->fallback, param->json),
                        .choices = param->choices};
    borrow(frame, param->json, link_cell(frame, param->json, fixed));
  }
  JSON_EACH (let, json_get(op.json, "let")) borrow(frame, let, NO_CELL);
}

void link_bases(Frame *frame) {
  Arena *arena = frame->linker->arena;
  Strings ops = {0};
  LIST_PUSH(arena, ops, frame->op->name);
  EACH (base, frame->bases) {
    LIST_PUSH(arena, frame->inherited_files, (Draft){base->entry.path, base->text});
    if (strings_add(arena, &ops, base->entry.op)) borrow_from_op(frame, base->entry.op);
  }
  EACH (file, frame->inherited_files) LIST_PUSH(arena, frame->linker->plan->definitions, *file);
}

bool link_try_inherited(Frame *frame, Name *name) {
  Linker *linker = frame->linker;
  if (linker->failed) return false;
  SCRATCH(scratch);
  const size_t names_bytes = frame->names.count * sizeof(Name);
  const Name *names = arena_copy(scratch, frame->names.items, names_bytes);
  const size_t cells = linker->plan->blueprint.sheet.count;
  const size_t facts = linker->plan->facts.count;
  Error *error = linker->error;
  linker->error = NEW(scratch, Error);
  link_name(frame, name);
  linker->error = error;

  const bool linked = !linker->failed;
  if (!linked) {
    memcpy(frame->names.items, names, names_bytes);
    linker->plan->blueprint.sheet.count = cells;
    linker->plan->facts.count = facts;
    linker->failed = false;
  }
  return linked;
}

void link_explain_inherited_failure(const Frame *frame) {
  Linker *linker = frame->linker;
  EACH (file, frame->inherited_files) {
    if (!str_starts(linker->error->message, file->path)) continue;
    error_place(linker->error, "%s", json_place(json_get(frame->json, "extends")));
    error_hint(linker->error,
               "`%s` inherits this term: replace it, remove it with null, or define what it lacks "
               "in `let`. Otherwise: %s",
               json_get_text(frame->json, "name"), str_copy(linker->arena, linker->error->hint));
    return;
  }
}
