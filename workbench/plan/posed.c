#include "plan/posed.h"

#include <string.h>

#include "base/schema.h"
#include "plan/live.h"
#include "plan/recorded.h"

static bool pose_pipeline(Arena *arena, const Plan *pipeline, Request request,
                          Specialization *result, Error *error) {
  if (!pipeline) return true;
  request.plan = pipeline;
  if (!specialize(arena, &request, result, error)) return false;
  const Json *violation = json_first(result->violations);
  if (!violation) return true;
  error_set(error, ERROR_BAD_INPUT, "%s: %s", json_get_text(violation, "place"),
            violation_text(arena, violation));
  return HINT(error, "the op `%s` cannot run its own kernels at these params", pipeline->op->name);
}

static bool describe_input(const InputForm *form, const Value *values, Problem *problem,
                           Tensor *tensor, const Json *at, Error *error) {
  if (form->low != NO_CELL) {
    tensor->ranged = true;
    tensor->low = values[form->low].real;
    tensor->high = values[form->high].real;
  }
  if (form->per_page != NO_CELL) tensor->per_page = values[form->per_page].integer;
  if (form->values == NO_CELL) return true;
  const Value list = values[form->values];
  for (const Tensor *earlier = problem->tensors; earlier < tensor; earlier++) {
    tensor->first_listed += earlier->listed_count;
  }
  if ((size_t)tensor->first_listed + list.count > MAX_LISTED_VALUES) {
    schema_error(error, at, "an op may list at most %d values in all", MAX_LISTED_VALUES);
    return HINT(error, "make larger inputs in a `setup` kernel");
  }
  tensor->listed = true;
  tensor->listed_count = (int)list.count;
  memcpy(problem->listed + tensor->first_listed, list.list, list.count * sizeof *list.list);
  return true;
}

static bool describe_tensors(const Op *op, const Specialization *alone, Problem *problem,
                             Error *error) {
  JSON_EACH (json, json_get(op->json, "tensors")) {
    const int index = problem->tensor_count++;
    Tensor *tensor = &problem->tensors[index];
    *tensor = op->checks[index];
    tensor->buffer = alone->launch->buffers[index];
    if (!tensor->buffer.present) continue;
    if (!describe_input(&op->alone->inputs[index], alone->values, problem, tensor, json, error))
      return false;

    const bool stated = json_get(json, "check") || json_get(op->json, "check");
    if (tensor->comparison == COMPARE_EXACT && !stated && dtype_is_float(tensor->buffer.dtype)) {
      schema_error(error, json, "nothing says how much error the floating output `%s` may have",
                   json_key(json));
      return HINT(error, "let the reference write `%s.bound`, or give the op a `check`",
                  json_key(json));
    }
  }
  return true;
}

static void hash_pipeline(Arena *arena, Hash *hash, const Specialization *pipeline) {
  Digest digest = {{0}};
  if (pipeline->program) {
    Program anywhere = *pipeline->program;
    anywhere.units.items =
        arena_copy(arena, anywhere.units.items, anywhere.units.count * sizeof(Unit));
    EACH (unit, anywhere.units) unit->arch = "";
    digest = program_digest(&anywhere, pipeline->launch);
  }
  hash_add_text(hash, digest.hex);
}

static Digest hash_problem(Arena *arena, const Posed *posed) {
  const Problem *problem = &posed->problem;
  Text text = text_open(arena);
  text_printf(&text, "%a %a %d", problem->flops, problem->bytes, problem->exact_on_integers);
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (!t->buffer.present) continue;
    text_printf(&text, ";%s %d %a %a %d %a %a", t->buffer.name, t->ranged, t->low, t->high,
                t->comparison, t->rtol, t->atol);
    for (int i = 0; i < t->listed_count; i++) {
      text_printf(&text, " %lld", (long long)problem->listed[t->first_listed + i]);
    }
  }
  if (problem->recording.samples)
    text_printf(&text, ";%d of %s", problem->recording.samples, problem->recording.digest.hex);
  if (posed->python) text_printf(&text, ";%s", json_print(arena, posed->python));
  Hash hash = hash_open();
  hash_add_text(&hash, text.data);
  hash_pipeline(arena, &hash, &posed->setup);
  hash_pipeline(arena, &hash, &posed->reference);
  hash_pipeline(arena, &hash, &posed->verify);
  return hash_finish(&hash);
}

const Posed *op_pose(Arena *arena, const Op *op, const Params *params, const Target *target,
                     Error *error) {
  const Request request = {.plan = op->alone, .target = target, .params = *params};
  Posed *posed = NEW(arena, Posed);
  Specialization alone;
  if (!specialize(arena, &request, &alone, error)) return NULL;
  const CellId costs[] = {op->alone->flops, op->alone->bytes, op->alone->compute,
                          op->alone->exact_on_integers};
  for (size_t i = 0; i < COUNT_OF(costs); i++) {
    if (costs[i] == NO_CELL || alone.values[costs[i]].kind != VALUE_FAULT) continue;
    expr_report(alone.values[costs[i]], error);
    return NULL;
  }
  if (!describe_tensors(op, &alone, &posed->problem, error) ||
      !pose_pipeline(arena, op->setup, request, &posed->setup, error) ||
      !pose_pipeline(arena, op->reference, request, &posed->reference, error) ||
      !pose_pipeline(arena, op->verify, request, &posed->verify, error)) {
    return NULL;
  }
  posed->problem.recording = op->recording;
  if (op->recording.samples && !recorded_check(arena, &posed->problem, error)) return NULL;
  if (op->python_files) posed->python = live_pose(arena, op, params, &posed->problem);
  posed->roofline = roofline_of_op(&request, alone.values);
  posed->problem.flops = posed->roofline.flops;
  posed->problem.bytes = posed->roofline.bytes;
  posed->problem.exact_on_integers = value_is_true(alone.values[op->alone->exact_on_integers]);
  posed->problem.digest = hash_problem(arena, posed);
  return posed;
}
