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

bool signature_find(Arena *arena, const Workspace *workspace, const char *name, const Json *params,
                    const Json *tensors, Signature *signature, Error *error) {
  Entry entry;
  Targets targets;
  if (!names_find(arena, workspace, name, &entry, error) ||
      !targets_load(arena, workspace, &targets, error)) {
    return false;
  }
  const Op *op = op_load(arena, workspace, entry.op, error);
  if (!op) return false;
  JSON_EACH (given, tensors) {
    if (!check_form(arena, op, given, error)) return false;
  }

  // An op cannot depend on the target, so any will do.
  Request request = {op->alone, &targets.items[0], params_default(op->params), {0}};
  if (!params_read(arena, op->params, params, &request.params, error)) return false;
  const Json *inferred = params_infer(arena, &request, params, observe(arena, op, tensors));
  Specialization form;
  if (!params_read(arena, op->params, inferred, &request.params, error) ||
      !specialize(arena, &request, &form, error)) {
    return false;
  }
  for (int i = 0; i < form.launch->buffer_count; i++) {
    const Buffer *buffer = &form.launch->buffers[i];
    const Json *given = json_get(tensors, buffer->name);
    if (given && !check_fit(arena, op, buffer, given, error)) return false;
  }
  *signature =
      (Signature){op, entry.is_op ? NULL : name, request.params, request.target, form.launch};
  return true;
}

void signature_write(const Signature *signature, Json *result) {
  Arena *arena = json_arena(result);
  const Op *op = signature->op;
  const Request request = {op->alone, signature->target, signature->params, {0}};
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
    json_set(
        tensor, "shape_params",
        sizes_explain(arena, &request, op->alone->blueprint.buffers.items[i].shape, buffer->rank));
  }
}
