// One program as a C function that checks params, adds up scratch, and launches the stages.
#include "exec/cuda/pipeline.h"
#include "export/writer.h"
#include "lab/covers.h"

static void write_refusal(const Binder *binder, const char *condition, const char *status,
                          const char *why, Text *checks) {
  Arena *arena = checks->arena;
  if (!status) status = str_format(arena, "%s_REFUSED", binder->exporter->upper_name);
  text_printf(checks, "  if (!%s) {\n    return refuse(needs, %s, %s);\n  }\n", condition, status,
              spell_string(arena, why));
}

static const char *write_equality(Binder *binder, const char *formula, Value value) {
  return str_format(binder->exporter->arena, "truth(equal(%s, %s))", formula,
                    formula_constant(binder->exporter, value));
}

static void check_static_param(Binder *binder, const Param *param, Value value, Text *checks) {
  Arena *arena = checks->arena;
  const char *same =
      is_spelled_as_text(value)
          ? str_format(arena, "same_text(params->%s, %s)", spell_member(arena, param->name),
                       spell_string(arena, value_text(arena, value)))
          : write_equality(binder, formula_param(arena, "params", param), value);
  write_refusal(binder, same, "OTHER_VARIANT",
                str_format(arena, "no variant was compiled for this `%s`", param->name), checks);
}

static void check_dynamic_param(Binder *binder, const Param *param, CellId cell, Text *checks) {
  Arena *arena = checks->arena;
  const char *formula = formula_cell(binder, cell);
  const char *why = str_format(arena, "the op does not allow this `%s`", param->name);
  write_refusal(binder,
                str_format(arena, "within(%s, %s, %s)", formula, spell_real(arena, param->min),
                           spell_real(arena, param->max)),
                NULL, why, checks);
  Strings options = {0};
  EACH (value, param->values) LIST_PUSH(arena, options, write_equality(binder, formula, *value));
  if (options.count)
    write_refusal(binder, str_format(arena, "(%s)", str_join(arena, options, " || ")), NULL, why,
                  checks);
}

// Rules that no dynamic param reaches held when the program was made.
static void check_rules(Binder *binder, Text *checks) {
  Arena *arena = checks->arena;
  Strings written = {0};
  EACH (rule, binder->build->form.program->blueprint->rules) {
    if (!formula_is_dynamic(binder, rule->when) &&
        (!value_is_true(binder->values[rule->when]) || !formula_is_dynamic(binder, rule->that))) {
      continue;
    }
    const char *when = formula_cell(binder, rule->when);
    const char *that = formula_cell(binder, rule->that);
    const char *holds = str_format(arena, "holds(%s, %s)", when, that);
    if (!strings_add(arena, &written, holds)) continue;
    write_refusal(binder, holds, NULL,
                  str_format(arena, "`%s` does not hold: %s",
                             binder->sheet->items[rule->that].formula->source->text, rule->why),
                  checks);
  }
}

static void check_covered(Binder *binder, const Json *all_covers, Text *checks) {
  Arena *arena = checks->arena;
  const ParamList params = binder->build->form.request.plan->op->params;
  Strings options = {0};
  Strings words = {0};
  JSON_EACH (covers, all_covers) {
    Strings ranges = {0};
    EACH (param, params) {
      const Json *range = json_get(covers, param->name);
      if (!range) continue;
      LIST_PUSH(
          arena, ranges,
          str_format(arena, "within(%s(%s), %s, %s)", param->type == PARAM_LIST ? "fn_sum" : "",
                     formula_param(arena, "params", param),
                     spell_real(arena, json_as_number(json_at(range, 0))),
                     spell_real(arena, json_as_number(json_at(range, 1)))));
    }
    if (!ranges.count) return;
    LIST_PUSH(arena, options, str_format(arena, "(%s)", str_join(arena, ranges, " && ")));
    LIST_PUSH(arena, words, covers_text(arena, covers));
  }
  if (!options.count) return;
  write_refusal(binder, str_format(arena, "(%s)", str_join(arena, options, " || ")), NULL,
                str_format(arena,
                           "the checks cover only %s; run `kwb check` at these params with this "
                           "tiling, and export again",
                           str_join(arena, words, ", or ")),
                checks);
}

typedef struct {
  Text checks, needs, addresses, zeroing;
  Text preparing_addresses;
  uint64_t of_preparing, of_stages;  // the buffers that each are given
} BufferCode;

// A launch does without the tensors that only `prepare` reads.
static void add_address(BufferCode *code, int index, const char *line) {
  const bool prepares = code->of_preparing >> index & 1;
  if (prepares) text_append(&code->preparing_addresses, line);
  if (!prepares || code->of_stages >> index & 1) text_append(&code->addresses, line);
}

static void write_buffer(Binder *binder, const BufferForm *form, int index, BufferCode *code) {
  Arena *arena = binder->exporter->arena;
  const char *what = str_format(arena, "the size of `%s`", form->name);
  Reading outer = {binder, {0}};
  Reading inner = {binder, {0}};
  const char *present = read_truth(&outer, form->present);
  read_finish(&outer, "true", what, &code->checks);
  if (str_equal(present, "false")) return;
  const char *bytes = read_integer(&inner, form->bytes);
  read_finish(&inner, present, what, &code->checks);
  if (!str_equal(present, "true")) bytes = str_format(arena, "%s ? %s : 0", present, bytes);

  const char *variable = buffer_variable(arena, index);
  if (form->role != ROLE_SCRATCH) {
    const char *member = spell_member(arena, form->name);
    const Routine *routine = binder->build->routine;
    const char *alignment = str_format(
        arena, "%u", buffer_alignment(&routine->launch.buffers[index], routine_alignment(routine)));
    peers_write_addresses(binder, index, member, alignment, bytes, &code->addresses);
    add_address(code, index,
                str_format(arena, "  %s = address(call, call->tensors->%s, %s, %s);\n", variable,
                           member, alignment, bytes));
    return;
  }
  if (form->init == INIT_RING_COUNTS) {
    text_printf(&code->addresses, "  %s = (uintptr_t)call->tensors->network->counts;\n", variable);
    return;
  }
  const char *region = form->init == INIT_KEPT_ZERO ? "zeros" : "scratch";
  const char *member = region;
  if (init_is_on_network(form->init)) {
    region = "network";
    member = "network->memory";
  } else if (form->init == INIT_PREPARED) {
    region = "prepared";
    member = "prepared.memory";
  }
  text_printf(&code->needs, "  %s = scratch_reserve(&needs->%s_bytes, %s);  // %s\n", variable,
              region, bytes, spell_comment(arena, form->name));
  peers_write_addresses(binder, index, member, "SCRATCH_ALIGNMENT", bytes, &code->addresses);
  add_address(
      code, index,
      str_format(arena, "  %s += address(call, call->tensors->%s, SCRATCH_ALIGNMENT, %s);\n",
                 variable, member, bytes));
  if (form->init == INIT_ZERO)
    text_printf(&code->zeroing, "  zero(call, %s, %s);\n", variable, bytes);
}

static void write_lanes(const Lanes *lanes, Text *body) {
  text_printf(body,
              "  static const Lanes LANES = {\n      .count = %d, .stage_count = %d, .of_stage = {",
              lanes->count, lanes->stage_count);
  for (int i = 0; i < lanes->stage_count; i++) text_printf(body, "%d,", lanes->of_stage[i]);
  text_append(body, "}, .waits = {");
  for (int i = 0; i < lanes->stage_count; i++) text_printf(body, "%#xU,", lanes->waits[i]);
  text_printf(body, "},\n      .forks = %#xU, .joins = %#xU, .awaited = %#xU};\n", lanes->forks,
              lanes->joins, lanes->awaited);
}

// A stage that does not run still waits and is waited for, so one schedule serves all params.
static void write_stages(Binder *binder, Text *checks, Text *body) {
  const Blueprint *blueprint = binder->build->form.program->blueprint;
  int forms[MAX_STAGES];  // all but those of `prepare`
  uint32_t after[MAX_STAGES] = {0};
  int count = 0;
  for (int i = 0; i < (int)blueprint->stages.count; i++) {
    const StageForm *form = &blueprint->stages.items[i];
    if (form->prepares) continue;
    for (int earlier = 0; earlier < count; earlier++)
      after[count] |= (form->after >> forms[earlier] & 1) << earlier;
    forms[count++] = i;
  }
  const Lanes lanes = lanes_assign(after, count);
  binder->exporter->lane_count = MAX_OF(binder->exporter->lane_count, lanes.count);
  binder->exporter->stage_count = MAX_OF(binder->exporter->stage_count, count);

  if (lanes.count > 1) write_lanes(&lanes, body);
  for (int i = 0; i < count; i++) {
    if (lanes.count > 1) text_printf(body, "  enter(call, &LANES, %d);\n", i);
    stage_write(binder, forms[i], lanes.of_stage[i], checks, body);
    if (lanes.count > 1) text_printf(body, "  leave(call, &LANES, %d);\n", i);
  }
}

// The start of a call: all of one that prepares, and for a launch the test that one has been made.
static const char *write_preparing(Binder *binder, BufferCode *code) {
  Arena *arena = binder->exporter->arena;
  const Blueprint *blueprint = binder->build->form.program->blueprint;
  bool has_prepared = false;
  EACH (buffer, blueprint->buffers) {
    has_prepared |=
        buffer->init == INIT_PREPARED && (formula_is_dynamic(binder, buffer->present) ||
                                          value_is_true(binder->values[buffer->present]));
  }
  if (!has_prepared) return "";
  preparation_write_form(binder, &code->needs);
  Text stages = text_open(arena);
  for (int i = 0; i < (int)blueprint->stages.count; i++) {
    if (blueprint->stages.items[i].prepares) stage_write(binder, i, 0, &code->checks, &stages);
  }
  const char *body =
      str_format(arena, "%s%s  return call->status;", code->preparing_addresses.data, stages.data);
  return str_format(
      arena,
      "  if (call->preparing) {\n  %s\n  }\n"
      "  if (call->tensors->prepared.form != needs->prepared_form) return %s_NOT_PREPARED;\n",
      str_replace(arena, body, "\n", "\n  "), binder->exporter->upper_name);
}

const char *binder_write(Exporter *exporter, const Variant *variant) {
  Arena *arena = exporter->arena;
  const Build *build = &variant->build;
  const Request *request = &build->form.request;
  const Blueprint *blueprint = build->form.program->blueprint;
  Binder binder = {
      .exporter = exporter,
      .build = build,
      .sheet = &blueprint->sheet,
      .values = build->form.program->values,
      .variables = NEW_ARRAY(arena, const char *, blueprint->sheet.count),
      .known = json_object(arena),
      .declarations = text_open(arena),
  };
  Text gate = text_open(arena);
  Text stages = text_open(arena);
  BufferCode code = {text_open(arena),
                     text_open(arena),
                     text_open(arena),
                     text_open(arena),
                     text_open(arena),
                     preparation_buffers(&binder, true),
                     preparation_buffers(&binder, false)};
  const ParamList params = request->plan->op->params;
  for (int i = 0; i < (int)params.count; i++) {
    if (plan_is_dynamic(request->plan, i)) {
      check_dynamic_param(&binder, &params.items[i], request->plan->params[i], &code.checks);
    } else {
      check_static_param(&binder, &params.items[i], request->params.values[i], &gate);
    }
  }
  check_rules(&binder, &code.checks);
  peers_write_checks(&binder, &code.addresses);
  for (size_t i = 0; i < blueprint->buffers.count; i++)
    write_buffer(&binder, &blueprint->buffers.items[i], (int)i, &code);
  write_stages(&binder, &code.checks, &stages);
  const char *preparing = write_preparing(&binder, &code);
  check_covered(&binder, variant->covers, &code.checks);

  return str_format(arena,
                    "  (void)params;\n  (void)needs;\n%s%s%s"
                    "  __attribute__((unused)) CUdeviceptr buffers[%zu] = {0};\n%s"
                    "  if (!call) return %s_OK;\n\n%s%s%s%s  return call->status;\n",
                    gate.data, binder.declarations.data, code.checks.data, blueprint->buffers.count,
                    code.needs.data, exporter->upper_name, preparing, code.addresses.data,
                    code.zeroing.data, stages.data);
}
