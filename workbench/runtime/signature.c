#include "runtime/signature.h"

#include "base/schema.h"
#include "plan/targets.h"
#include "runtime/infer.h"
#include "workspace/names.h"

static const Key TENSOR_KEYS[] = {
    {"dtype", IS_STRING | IS_REQUIRED},
    {"shape", IS_ARRAY | IS_REQUIRED},
    {"strides", IS_ARRAY},
    {0},
};

static const Json *declaration_of(const Op *op, const char *tensor) {
  return json_get(json_get(op->json, "tensors"), tensor);
}

static bool check_form(Arena *arena, const Op *op, const Json *given, Error *error) {
  const char *name = json_key(given);
  const Json *declared = declaration_of(op, name);
  if (!declared) {
    Strings names = {0};
    EACH (form, op->alone->blueprint.buffers) LIST_PUSH(arena, names, form->name);
    error_set(error, ERROR_BAD_INPUT, "the op `%s` has no tensor `%s`", op->name, name);
    return error_suggest(error, name, names);
  }
  if (!schema_check(given, TENSOR_KEYS, error)) return false;
  Dtype dtype;
  if (!dtype_parse(json_get_text(given, "dtype"), &dtype)) {
    error_set(error, ERROR_BAD_INPUT, "`%s` holds %s, which is no dtype of kwb's", name,
              json_get_text(given, "dtype"));
    return HINT(error, "convert it to one of: %s", str_join(arena, dtype_names(arena), ", "));
  }
  const Json *shape = json_get(given, "shape");
  if (json_count(shape) == json_count(json_get(declared, "shape"))) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` has the shape %s, and the op `%s` takes %s", name,
            json_print(arena, shape), op->name, json_print(arena, json_get(declared, "shape")));
  return HINT(error, "reshape it to %zu dimensions", json_count(json_get(declared, "shape")));
}

// Frameworks keep integers of four bits in tensors of bytes, two to each. Where the op takes such
// integers and no bytes, a tensor of bytes is described anew as what it holds.
static void count_halves(const Op *op, const BufferForm *form, Json *given) {
  const Strings choices = op->alone->blueprint.sheet.items[form->dtype].choices;
  Dtype whole;
  if (!dtype_parse(json_get_text(given, "dtype"), &whole) ||
      (whole != DTYPE_U8 && whole != DTYPE_I8))
    return;
  const char *half = dtype_name(whole == DTYPE_U8 ? DTYPE_U4 : DTYPE_I4);
  if (!strings_contain(choices, half) || strings_contain(choices, dtype_name(whole))) return;
  json_set_string(given, "dtype", half);
  for (int of_strides = 0; of_strides < 2; of_strides++) {
    const char *key = of_strides ? "strides" : "shape";
    const Json *counts = json_get(given, key);
    if (!counts) continue;
    Json *doubled = json_array(json_arena(given));
    JSON_EACH (count, counts) {
      const bool is_last = json_count(doubled) + 1 == json_count(counts);
      const int64_t number = json_as_int(count, -1);
      const bool doubles = is_last != of_strides && number >= 0 && number <= INT64_MAX / 2;
      json_push(doubled, doubles ? json_int(json_arena(given), 2 * number) : count);
    }
    json_set(given, key, doubled);
  }
}

static Observations observe(Arena *arena, const Op *op, const Json *tensors) {
  Observations seen = {0};
  EACH (form, op->alone->blueprint.buffers) {
    const Json *given = json_get(tensors, form->name);
    Dtype dtype;
    if (!dtype_parse(json_get_text(given, "dtype"), &dtype)) continue;
    LIST_PUSH(arena, seen, (Observation){form->present, value_bool(true), false});
    LIST_PUSH(arena, seen, (Observation){form->dtype, value_string(dtype_name(dtype)), true});
    for (int i = 0; i < form->rank; i++) {
      const Value size = value_from_json(json_at(json_get(given, "shape"), (size_t)i));
      LIST_PUSH(arena, seen, (Observation){form->shape[i], size, true});
    }
    const Json *strides = json_get(given, "strides");
    if (!strides || !json_get(declaration_of(op, form->name), "layout")) continue;
    for (int i = 0; i < form->rank; i++) {
      const Value stride = value_from_json(json_at(strides, (size_t)i));
      if (json_as_int(json_at(json_get(given, "shape"), (size_t)i), 0) > 1)
        LIST_PUSH(arena, seen, (Observation){form->strides[i], stride, true});
    }
  }
  return seen;
}

static Json *integers_json(Arena *arena, const int64_t *integers, int count) {
  Json *array = json_array(arena);
  for (int i = 0; i < count; i++) json_push(array, json_int(arena, integers[i]));
  return array;
}

// The stride of a dimension with one element says nothing.
static bool has_strides(const Buffer *buffer, const Json *strides) {
  for (int i = 0; strides && buffer->elements && i < buffer->rank; i++) {
    if (buffer->shape[i] > 1 && json_as_int(json_at(strides, (size_t)i), -1) != buffer->strides[i])
      return false;
  }
  return true;
}

static bool check_fit(Arena *arena, const Op *op, const Buffer *buffer, const Json *given,
                      Error *error) {
  const Json *declared = declaration_of(op, buffer->name);
  if (!buffer->present) {
    error_set(error, ERROR_BAD_INPUT, "the op `%s` takes `%s` only when `%s`", op->name,
              buffer->name, json_display(arena, json_get(declared, "when")));
    return HINT(error, "leave the tensor out, or give the params that call for it");
  }
  Dtype dtype = DTYPE_COUNT;
  dtype_parse(json_get_text(given, "dtype"), &dtype);
  if (dtype != buffer->dtype) {
    error_set(error, ERROR_BAD_INPUT, "`%s` holds %s, and here the op `%s` takes %s", buffer->name,
              dtype_name(dtype), op->name, dtype_name(buffer->dtype));
    return HINT(error, "convert the tensor; kwb never does that silently");
  }
  const Json *shape = integers_json(arena, buffer->shape, buffer->rank);
  if (!json_equal(shape, json_get(given, "shape"))) {
    error_set(error, ERROR_BAD_INPUT, "`%s` has the shape %s, and the op `%s` takes %s, here %s",
              buffer->name, json_print(arena, json_get(given, "shape")), op->name,
              json_print(arena, json_get(declared, "shape")), json_print(arena, shape));
    return HINT(error, "make the tensors agree, or give the params that they do not determine");
  }
  if (has_strides(buffer, json_get(given, "strides"))) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` has the strides %s, and the op `%s` takes %s",
            buffer->name, json_print(arena, json_get(given, "strides")), op->name,
            json_print(arena, integers_json(arena, buffer->strides, buffer->rank)));
  return HINT(error, json_get(declared, "layout") ? "copy it into that layout"
                                                  : "make the tensor contiguous");
}

bool signature_open(Arena *arena, const Workspace *workspace, const char *name,
                    Signature *signature, Error *error) {
  Entry entry;
  Targets targets;
  if (!names_find(arena, workspace, name, &entry, error) ||
      !targets_load(arena, workspace, &targets, error)) {
    return false;
  }
  const Op *op = op_load(arena, workspace, entry.op, error);
  // An op cannot depend on the target, so any will do.
  if (op) *signature = (Signature){op, params_default(op->params), &targets.items[0], NULL};
  return op;
}

static Request request_of(const Signature *signature) {
  return (Request){signature->op->alone, signature->target, signature->params, {0}};
}

uint32_t signature_placing_params(const Signature *signature) {
  SCRATCH(arena);
  const Op *op = signature->op;
  const Blueprint *blueprint = &op->alone->blueprint;
  bool *in_shapes = NEW_ARRAY(arena, bool, blueprint->sheet.count);
  bool *in_strides = NEW_ARRAY(arena, bool, blueprint->sheet.count);
  EACH (form, blueprint->buffers) {
    in_shapes[form->present] = in_shapes[form->dtype] = true;
    for (int i = 0; i < form->rank; i++)
      in_shapes[form->shape[i]] = in_strides[form->strides[i]] = true;
  }
  sheet_mark_inputs(&blueprint->sheet, in_shapes);
  sheet_mark_inputs(&blueprint->sheet, in_strides);
  uint32_t placing = 0;
  for (int i = 0; i < (int)op->params.count; i++) {
    const CellId cell = op->alone->params[i];
    const bool is_stride =
        op->params.items[i].type == PARAM_INT && in_strides[cell] && !in_shapes[cell];
    if (is_stride || i == op->pool_param) placing |= 1U << i;
  }
  return placing;
}

bool signature_has_same_tensors(const Signature *signature, const Params *params) {
  SCRATCH(arena);
  Request other = request_of(signature);
  other.params = *params;
  const Value *values = request_evaluate(arena, &other);
  bool same = true;
  for (int index = 0; index < signature->tensors->buffer_count; index++) {
    const Buffer *buffer = &signature->tensors->buffers[index];
    const BufferForm *form = &other.plan->blueprint.buffers.items[index];
    for (int i = 0; i < buffer->rank; i++) {
      same &= value_equal(values[form->shape[i]], value_int(buffer->shape[i])) &&
              (buffer->shape[i] < 2 ||
               value_equal(values[form->strides[i]], value_int(buffer->strides[i])));
    }
  }
  return same && request_admitted(&other);
}

// Dense tensors are then asked for in one way, for which there are tuned results, and which plans
// without strides take too.
static bool prefer_defaults(Signature *signature, const Json *inferred) {
  const ParamList list = signature->op->params;
  const uint32_t placing = signature_placing_params(signature);
  bool changed = false;
  for (size_t i = 0; i < list.count; i++) {
    if (!(placing >> i & 1) || !json_get(inferred, list.items[i].name)) continue;
    Params plain = signature->params;
    plain.values[i] = list.items[i].fallback;
    if (!signature_has_same_tensors(signature, &plain)) continue;
    signature->params = plain;
    changed = true;
  }
  return changed;
}

static bool find_tensors(Arena *arena, Signature *signature, Error *error) {
  const Request request = request_of(signature);
  Specialization form;
  if (!specialize(arena, &request, &form, error)) return false;
  signature->tensors = form.launch;
  return true;
}

// For strides that the op refuses, such as those of a transposed view. The error can then speak of
// the caller's tensor, and not of a param that the caller never gave.
static bool find_dense_tensors(Arena *arena, const Json *inferred, Signature *signature,
                               Error *error) {
  const Op *op = signature->op;
  const uint32_t placing = signature_placing_params(signature);
  for (int i = 0; i < (int)op->params.count; i++) {
    const Param *param = &op->params.items[i];
    if (placing >> i & 1 && i != op->pool_param && json_get(inferred, param->name))
      signature->params.values[i] = param->fallback;
  }
  return find_tensors(arena, signature, error);
}

bool signature_infer(Arena *arena, const Json *params, const Json *tensors, Signature *signature,
                     Error *error) {
  const Op *op = signature->op;
  JSON_EACH (given, tensors) {
    if (!check_form(arena, op, given, error)) return false;
  }
  if (tensors) tensors = json_clone(arena, tensors);
  EACH (form, op->alone->blueprint.buffers) count_halves(op, form, json_get(tensors, form->name));
  if (!params_read(arena, op->params, params, &signature->params, error)) return false;
  const Request request = request_of(signature);
  const Json *inferred = params_infer(arena, &request, params, observe(arena, op, tensors));
  if (!params_read(arena, op->params, inferred, &signature->params, error) ||
      !(find_tensors(arena, signature, error) ||
        find_dense_tensors(arena, inferred, signature, error)) ||
      (prefer_defaults(signature, inferred) && !find_tensors(arena, signature, error))) {
    return false;
  }
  for (int i = 0; i < signature->tensors->buffer_count; i++) {
    const Buffer *buffer = &signature->tensors->buffers[i];
    const Json *given = json_get(tensors, buffer->name);
    if (given && !check_fit(arena, op, buffer, given, error)) return false;
  }
  return true;
}

bool signature_find(Arena *arena, const Workspace *workspace, const char *name, const Json *params,
                    const Json *tensors, Signature *signature, Error *error) {
  return signature_open(arena, workspace, name, signature, error) &&
         signature_infer(arena, params, tensors, signature, error);
}

Params signature_with_pool(const Signature *signature) {
  const Op *op = signature->op;
  Params params = signature->params;
  for (int i = 0; i < signature->tensors->buffer_count; i++) {
    const Buffer *buffer = &signature->tensors->buffers[i];
    if (op->checks[i].is_pool && buffer->present)
      params.values[op->pool_param] = value_int(buffer->shape[0]);
  }
  return params;
}

uint32_t signature_batch_sizes(const Signature *signature) {
  SCRATCH(arena);
  const Request request = request_of(signature);
  const uint32_t *reads = sizes_read(arena, &request);
  const BufferForm *forms = request.plan->blueprint.buffers.items;
  const uint32_t batch = forms->rank ? reads[forms->shape[0]] : 0;
  uint32_t of_batches = 0;
  uint32_t of_weights = 0;
  for (int index = 0; index < signature->tensors->buffer_count; index++) {
    const Buffer *buffer = &signature->tensors->buffers[index];
    uint32_t own = 0;
    for (int i = 0; i < buffer->rank; i++) own |= reads[forms[index].shape[i]];
    if (own & batch) of_batches |= own;
    if (!(own & batch) && buffer->role != ROLE_OUT) of_weights |= own;
  }
  return of_batches & ~of_weights;
}

void signature_write(const Signature *signature, Json *result) {
  Arena *arena = json_arena(result);
  const Op *op = signature->op;
  const Request request = request_of(signature);
  const Json *sources = sizes_explain(arena, &request, signature->tensors);
  json_set_string(result, "op", op->name);
  json_set(result, "params", params_to_json(arena, op->params, &signature->params));
  Json *tensors = json_set_array(result, "tensors");
  for (int i = 0; i < signature->tensors->buffer_count; i++) {
    const Buffer *buffer = &signature->tensors->buffers[i];
    Json *tensor = json_push_object(tensors);
    json_set_string(tensor, "name", buffer->name);
    json_set_string(tensor, "role", role_name(buffer->role));
    json_set_bool(tensor, "present", buffer->present);
    json_set_string(tensor, "dtype", buffer->present ? dtype_name(buffer->dtype) : NULL);
    json_set(tensor, "shape", integers_json(arena, buffer->shape, buffer->rank));
    json_set(tensor, "strides", integers_json(arena, buffer->strides, buffer->rank));
    json_set(tensor, "shape_params", json_at(sources, (size_t)i));
  }
}
