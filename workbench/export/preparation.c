// What a plan's `prepare` adds to an export: a way to run it, and a number that tells what it
// makes.
#include "export/writer.h"

uint64_t preparation_buffers(const Binder *binder, bool preparing) {
  const Program *program = binder->build->form.program;
  const Blueprint *blueprint = program->blueprint;
  uint64_t buffers = 0;
  EACH (stage, blueprint->stages) {
    if (stage->prepares != preparing || !program_may_run(program, stage)) continue;
    EACH (fill, stage->fills) buffers |= UINT64_C(1) << fill->buffer;
    EACH (argument, stage->arguments) {
      int buffer = argument->kind == ARGUMENT_BUFFER ? argument->index : -1;
      if (argument->kind == ARGUMENT_MAP) buffer = blueprint->maps.items[argument->index].buffer;
      if (buffer >= 0) buffers |= UINT64_C(1) << buffer;
    }
  }
  return buffers;
}

// All that decides what `prepare` writes, but for the values of the tensors.
typedef struct {
  Binder *binder;
  Text fixed;
  Strings dynamic;  // variables
} Form;

static void add_cells(Form *form, const CellId *cells, int count) {
  Arena *arena = form->binder->exporter->arena;
  for (const CellId *cell = cells; cell < cells + count; cell++) {
    const bool is_dynamic = formula_is_dynamic(form->binder, *cell);
    const char *formula = formula_cell(form->binder, *cell);
    if (is_dynamic) LIST_PUSH(arena, form->dynamic, formula);
    text_printf(&form->fixed, "%s,", is_dynamic ? "?" : formula);
  }
}

static void add_buffer(Form *form, const BufferForm *buffer) {
  add_cells(form, (const CellId[]){buffer->present, buffer->dtype}, 2);
  add_cells(form, buffer->shape, buffer->rank);
  add_cells(form, buffer->strides, buffer->rank);
  text_printf(&form->fixed, "%s;", buffer->name);
}

static void add_stage(Form *form, const StageForm *stage) {
  const Program *program = form->binder->build->form.program;
  text_printf(&form->fixed, "%s %s:", unit_digest(&program->units.items[stage->unit]).hex,
              stage->kernel);
  add_cells(form, &stage->active, 1);
  add_cells(form, stage->grid, 3);
  add_cells(form, stage->block, 3);
  add_cells(form, stage->cluster, 3);
  EACH (argument, stage->arguments) {
    if (argument->kind == ARGUMENT_BUFFER)
      add_buffer(form, &program->blueprint->buffers.items[argument->index]);
    add_cells(form, &argument->value, 1);
  }
}

void preparation_write_form(Binder *binder, Text *needs) {
  const Program *program = binder->build->form.program;
  Exporter *exporter = binder->exporter;
  Form form = {binder, text_open(exporter->arena), {0}};
  EACH (stage, program->blueprint->stages) {
    if (stage->prepares && program_may_run(program, stage)) add_stage(&form, stage);
  }
  EACH (buffer, program->blueprint->buffers) {
    if (buffer->init == INIT_PREPARED) add_buffer(&form, buffer);
    if (buffer->role != ROLE_SCRATCH && str_equal(buffer->name, "prepared")) {
      binder_fail(binder, "a tensor is named `prepared`",
                  "rename it: the export of a plan with `prepare` has a member of that name");
    }
  }
  exporter->prepares = true;
  text_printf(
      needs,
      "  needs->prepared_form = fingerprint(UINT64_C(0x%.16s), (const Value[]){%s%sfault()}, "
      "%zu);\n",
      hash_of(form.fixed.data, form.fixed.length).hex,
      str_join(exporter->arena, form.dynamic, ", "), form.dynamic.count ? ", " : "",
      form.dynamic.count);
}
