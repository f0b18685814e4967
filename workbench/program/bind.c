// From program to launch.
#include <string.h>

#include "program/program.h"
#include "program/ranks.h"

// Reads cells, and remembers the first that had failed.
typedef struct {
  const Value *values;
  Value fault;
} Reader;

static Value read_value(Reader *reader, CellId cell) {
  const Value value = reader->values[cell];
  if (value.kind != VALUE_FAULT) return value;
  if (reader->fault.kind != VALUE_FAULT) reader->fault = value;
  return value_int(0);
}

static int64_t read_int(Reader *reader, CellId cell) {
  return read_value(reader, cell).integer;
}

static Dtype read_dtype(Reader *reader, CellId cell) {
  const Value name = read_value(reader, cell);
  Dtype dtype = DTYPE_U8;
  if (name.kind == VALUE_STRING) dtype_find(name.string, &dtype);
  return dtype;
}

static void bind_buffer(Reader *reader, const BufferForm *form, Buffer *buffer) {
  memset(buffer, 0, sizeof *buffer);
  memcpy(buffer->name, form->name, strnlen(form->name, MAX_NAME - 1));
  buffer->role = form->role;
  buffer->init = form->init;
  buffer->tensor = form->tensor;
  buffer->constant = form->constant;
  buffer->settled = form->settled;
  buffer->any_alignment = form->any_alignment;
  buffer->present = read_int(reader, form->present);
  if (!buffer->present) return;

  buffer->dtype = read_dtype(reader, form->dtype);
  buffer->rank = form->rank;
  for (int i = 0; i < form->rank; i++) {
    buffer->shape[i] = read_int(reader, form->shape[i]);
    buffer->strides[i] = read_int(reader, form->strides[i]);
  }
  buffer->elements = read_int(reader, form->elements);
  buffer->span = read_int(reader, form->span);
  buffer->bytes = read_int(reader, form->bytes);
}

static void bind_map(Reader *reader, const MapForm *form, TensorMap *map) {
  memset(map, 0, sizeof *map);
  map->present = read_int(reader, form->present);
  if (!map->present) return;

  map->im2col = form->im2col;
  map->buffer = form->buffer;
  map->dtype = read_dtype(reader, form->dtype);
  map->rank = form->rank;
  const int64_t element_bytes = dtype_traits(map->dtype)->bits / 8;
  map->offset_bytes = read_int(reader, form->offset) * element_bytes;
  map->swizzle_bytes = (int)read_int(reader, form->swizzle);
  map->l2_promotion_bytes = (int)read_int(reader, form->l2_promotion);
  for (int i = 0; i < form->rank; i++) {
    const int outer = form->rank - 1 - i;
    map->dims[i] = (uint64_t)read_int(reader, form->shape[outer]);
    map->stride_bytes[i] = (uint64_t)(read_int(reader, form->strides[outer]) * element_bytes);
    map->steps[i] = (uint32_t)read_int(reader, form->steps[outer]);
  }
  const int box_rank = form->im2col ? 2 : form->rank;
  for (int i = 0; i < box_rank; i++) {
    map->box[i] = (uint32_t)read_int(reader, form->box[box_rank - 1 - i]);
  }
  const int corners = form->im2col ? form->rank - 2 : 0;
  for (int i = 0; i < corners; i++) {
    map->lower[i] = (int)read_int(reader, form->lower[corners - 1 - i]);
    map->upper[i] = (int)read_int(reader, form->upper[corners - 1 - i]);
  }
}

static void bind_argument(Reader *reader, const ArgumentForm *form, const Launch *launch,
                          Argument *argument) {
  memset(argument, 0, sizeof *argument);
  argument->kind = form->kind;
  argument->index = form->index;
  argument->typed = form->typed;
  argument->dtype = form->dtype;
  argument->reach = form->reach;
  argument->peer = form->peer;
  if (form->kind == ARGUMENT_BUFFER && launch->buffers[form->index].present) {
    argument->integer = read_int(reader, form->value);
  } else if (form->kind == ARGUMENT_INT) {
    const Value value = read_value(reader, form->value);
    if (value.kind == VALUE_FLOAT) argument->kind = ARGUMENT_FLOAT;
    if (value.kind == VALUE_BOOL) argument->kind = ARGUMENT_BOOL;
    argument->integer = value_is_int(value) ? value.integer : 0;
    argument->real = value_number(value);
  }
}

// Binds either the stages of `prepare` or the others, and returns how many run.
static int bind_stages(Reader *reader, const Program *program, bool preparing, Launch *launch) {
  int position[MAX_STAGES];  // of each form among those; -1 if it does not run
  Stage *stages = launch->stages + (preparing ? launch->stage_count : 0);
  int count = 0;
  for (size_t index = 0; index < program->blueprint->stages.count; index++) {
    const StageForm *form = &program->blueprint->stages.items[index];
    position[index] = form->prepares == preparing && read_int(reader, form->active) ? count++ : -1;
    if (position[index] < 0) continue;

    Stage *stage = memset(&stages[position[index]], 0, sizeof(Stage));
    stage->unit = form->unit;
    stage->kernel = program->kernel_of_stage[index];
    for (int axis = 0; axis < 3; axis++) {
      stage->grid[axis] = (uint32_t)read_int(reader, form->grid[axis]);
      stage->block[axis] = (uint32_t)read_int(reader, form->block[axis]);
      stage->cluster[axis] = (uint32_t)read_int(reader, form->cluster[axis]);
    }
    stage->smem_bytes = (uint32_t)read_int(reader, form->smem);
    stage->cooperative = read_int(reader, form->cooperative);
    stage->pdl = read_int(reader, form->pdl);
    for (size_t earlier = 0; earlier < index; earlier++) {
      if (form->after >> earlier & 1 && position[earlier] >= 0)
        stage->after |= 1U << position[earlier];
    }
    EACH (fill, form->fills) {
      launch->fills[launch->fill_count] = *fill;
      launch->fills[launch->fill_count++].stage = position[index];
    }
    stage->first_argument = launch->argument_count;
    stage->argument_count = (int)form->arguments.count;
    EACH (argument, form->arguments) {
      bind_argument(reader, argument, launch, &launch->arguments[launch->argument_count++]);
    }
  }
  return count;
}

RuleState rule_state(const Rule *rule, const Value *values) {
  if (values[rule->when].kind == VALUE_FAULT) return RULE_FAULTS;
  if (!values[rule->when].integer) return RULE_HOLDS;
  if (values[rule->that].kind == VALUE_FAULT) return RULE_FAULTS;
  return values[rule->that].integer ? RULE_HOLDS : RULE_BROKEN;
}

bool program_may_run(const Program *program, const StageForm *stage) {
  const Cell *active = &program->blueprint->sheet.items[stage->active];
  return (active->depends & DEPENDS_ON_DYNAMIC) || value_is_true(program->values[stage->active]);
}

static bool check_rules(const Blueprint *blueprint, const Value *values, Error *error) {
  EACH (rule, blueprint->rules) {
    const RuleState state = rule_state(rule, values);
    if (state == RULE_HOLDS) continue;
    if (state == RULE_FAULTS) {
      return expr_report(values[values[rule->when].kind == VALUE_FAULT ? rule->when : rule->that],
                         error);
    }
    SCRATCH(arena);
    error_set(error, ERROR_BAD_INPUT, "`%s` does not hold for %s: %s",
              blueprint->sheet.items[rule->that].formula->source->text,
              json_print(arena, sheet_explain(arena, &blueprint->sheet, rule->that, values)),
              rule->why);
    return HINT(error, "use another plan or tiling for these params");
  }
  return true;
}

static bool bind_values(const Program *program, const Value *values, Launch *launch, Error *error) {
  const Blueprint *blueprint = program->blueprint;
  Reader reader = {.values = values};
  launch->buffer_count = 0;
  EACH (form, blueprint->buffers)
    bind_buffer(&reader, form, &launch->buffers[launch->buffer_count++]);
  launch->map_count = 0;
  EACH (form, blueprint->maps) bind_map(&reader, form, &launch->maps[launch->map_count++]);
  launch->argument_count = launch->fill_count = 0;
  launch->stage_count = bind_stages(&reader, program, false, launch);
  launch->preparing_count = bind_stages(&reader, program, true, launch);
  launch->ranks = blueprint->has_ranks ? (int)read_int(&reader, blueprint->ranks) : 0;
  launch->nodes = blueprint->has_nodes ? (int)read_int(&reader, blueprint->nodes) : 0;
  if (reader.fault.kind == VALUE_FAULT) return expr_report(reader.fault, error);
  if (launch->ranks) ranks_slice_buffers(launch);
  return true;
}

bool program_bind(const Program *program, const Value *dynamic, Launch *launch, Error *error) {
  if (!dynamic) return bind_values(program, program->values, launch, error);

  const Blueprint *blueprint = program->blueprint;
  Value values[SHEET_MAX_CELLS];
  memcpy(values, program->values, blueprint->sheet.count * sizeof(Value));
  for (size_t i = 0; i < blueprint->dynamic.count; i++) {
    values[blueprint->dynamic.items[i].cell] = dynamic[i];
  }
  for (CellId id = 0; id < (CellId)blueprint->sheet.count; id++) {
    const Cell *cell = &blueprint->sheet.items[id];
    if (cell->formula && (cell->depends & DEPENDS_ON_DYNAMIC)) {
      values[id] = sheet_evaluate(&blueprint->sheet, id, values, NULL);
    }
  }
  return check_rules(blueprint, values, error) && bind_values(program, values, launch, error);
}
