#include "program/image.h"

#include <stdio.h>
#include <string.h>

// clang-format off
const Member DIAGNOSTIC_SHAPE[] = {
    FIELD(severity, MEMBER_TEXT, 0, "Such as `error` or `warning`"),
    FIELD(file, MEMBER_TEXT, MEMBER_NULLABLE, "The file's path in the workspace"),
    FIELD(line, MEMBER_INT, MEMBER_NULLABLE, "The line in it"),
    FIELD(message, MEMBER_TEXT, 0, "What the compiler said"),
    FIELD(context, MEMBER_TEXT, MEMBER_OPTIONAL, "The source that it quoted"),
    {0},
};
// clang-format on

Json *diagnostic_make(Arena *arena, const char *severity, const char *file, long line,
                      const char *message) {
  Json *diagnostic = json_object(arena);
  json_set_string(diagnostic, "severity", severity);
  json_set_string(diagnostic, "file", file);
  json_set(diagnostic, "line", line ? json_int(arena, line) : NULL);
  json_set_string(diagnostic, "message", message);
  return diagnostic;
}

const char *diagnostic_text(Arena *arena, const Json *diagnostic) {
  const char *file = json_get_text(diagnostic, "file");
  const long long line = json_get_int(diagnostic, "line", 0);
  Text text = text_open(arena);
  if (file) text_printf(&text, "%s:", file);
  if (line) text_printf(&text, "%lld:", line);
  text_separate(&text, " ");
  text_append(&text, json_display(arena, json_get(diagnostic, "message")));
  return text.data;
}

static const Member KERNEL_SHAPE[] = {
    MEMBER(Kernel, name, MEMBER_TEXT),
    MEMBER(Kernel, symbol, MEMBER_TEXT),
    MEMBER(Kernel, registers, MEMBER_INT),
    MEMBER(Kernel, smem_bytes, MEMBER_INT),
    MEMBER(Kernel, stack_bytes, MEMBER_INT),
    MEMBER(Kernel, spill_bytes, MEMBER_INT),
    MEMBER(Kernel, max_threads, MEMBER_INT),
    MEMBER(Kernel, threads, MEMBER_INT),
    {0},
};

static void pack_kernel(const Kernel *kernel, Json *json) {
  Arena *arena = json_arena(json);
  shape_write(KERNEL_SHAPE, kernel, json);
  Json *cluster = json_set_array(json, "cluster");
  for (int axis = 0; axis < 3; axis++) json_push(cluster, json_int(arena, kernel->cluster[axis]));
  Json *parameters = json_set_array(json, "parameters");
  EACH (parameter, kernel->parameters) {
    Json *item = json_push_object(parameters);
    json_set_int(item, "kind", parameter->kind);
    if (parameter->dtype != DTYPE_COUNT)
      json_set_string(item, "dtype", dtype_name(parameter->dtype));
    json_set_int(item, "size", parameter->size);
    json_set_int(item, "alignment", parameter->alignment);
  }
  Json *variables = json_set_object(json, "variables");
  EACH (variable, kernel->variables) {
    Json *item = json_set_object(variables, variable->name);
    json_set_string(item, "symbol", variable->symbol);
    json_set_int(item, "bytes", variable->bytes);
  }
}

static Kernel unpack_kernel(Arena *arena, const Json *json) {
  Kernel kernel = {.needs = json_get(json, "needs")};
  shape_read(KERNEL_SHAPE, json, &kernel);
  for (size_t axis = 0; axis < 3; axis++) {
    kernel.cluster[axis] = json_as_int(json_at(json_get(json, "cluster"), axis), 0);
  }
  JSON_EACH (item, json_get(json, "parameters")) {
    Parameter *parameter = LIST_ADD(arena, kernel.parameters);
    parameter->kind = (ParameterKind)json_get_int(item, "kind", 0);
    if (!dtype_find(json_get_text(item, "dtype"), &parameter->dtype))
      parameter->dtype = DTYPE_COUNT;
    parameter->size = (int)json_get_int(item, "size", 0);
    parameter->alignment = (int)json_get_int(item, "alignment", 1);
  }
  JSON_EACH (item, json_get(json, "variables")) {
    LIST_PUSH(arena, kernel.variables,
              (ConstantVariable){json_key(item), json_get_text(item, "symbol"),
                                 json_get_int(item, "bytes", 0)});
  }
  return kernel;
}

Json *image_pack(const Image *image, unsigned parts, Packet *packet) {
  Arena *arena = json_arena(packet->head);
  Json *json = json_object(arena);
  json_set_string(json, "key", image->key.hex);
  json_set_bool(json, "compiled", image->compiled);
  json_set_bool(json, "has_standard_headers", image->has_standard_headers);
  json_set_string(json, "toolchain", image->toolchain);
  json_set(json, "diagnostics", json_clone(arena, image->diagnostics));
  Json *kernels = json_set_array(json, "kernels");
  EACH (kernel, image->kernels) pack_kernel(kernel, json_push_object(kernels));
  json_set(json, "globals", json_strings(arena, image->globals));
  if (parts & WITH_CUBIN) {
    json_set(json, "cubin", packet_attach(packet, image->cubin.data, image->cubin.size));
  }
  if (parts & WITH_PTX)
    json_set(json, "ptx", packet_attach(packet, image->ptx.data, image->ptx.size));
  return json;
}

// Whatever loads or stores 256 bits has one of these vectors. TMA and all narrower accesses need
// no more than the least that a tensor has.
static unsigned alignment_of(Bytes ptx) {
  static const char *const WIDE[] = {".v8.b32", ".v8.u32", ".v8.s32", ".v8.f32",
                                     ".v4.b64", ".v4.u64", ".v4.s64", ".v4.f64"};
  enum { WIDE_BYTES = 32 };
  for (size_t i = 0; ptx.size && i < COUNT_OF(WIDE); i++) {
    if (memmem(ptx.data, ptx.size, WIDE[i], strlen(WIDE[i]))) return WIDE_BYTES;
  }
  return LEAST_TENSOR_ALIGNMENT;
}

Image *image_unpack(Arena *arena, const Json *json, const Packet *packet) {
  if (!json_get_text(json, "key")) return NULL;
  Image *image = NEW(arena, Image);
  snprintf(image->key.hex, sizeof image->key.hex, "%s", json_get_text(json, "key"));
  image->compiled = json_get_bool(json, "compiled");
  image->has_standard_headers = json_get_bool(json, "has_standard_headers");
  image->toolchain = json_get_text(json, "toolchain");
  image->diagnostics = json_get(json, "diagnostics");
  JSON_EACH (kernel, json_get(json, "kernels")) {
    LIST_PUSH(arena, image->kernels, unpack_kernel(arena, kernel));
  }
  image->globals = json_texts(arena, json_get(json, "globals"));
  image->cubin = packet_blob(packet, json_get(json, "cubin"));
  image->ptx = packet_blob(packet, json_get(json, "ptx"));
  image->alignment = alignment_of(image->ptx);
  JSON_EACH (form, json_get(json, "intermediates"))
    LIST_PUSH(arena, image->intermediates,
              (Intermediate){json_key(form), packet_blob(packet, form)});
  return image;
}

unsigned routine_alignment(const Routine *routine) {
  unsigned alignment = LEAST_TENSOR_ALIGNMENT;
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    if (routine->images[unit]) alignment = MAX_OF(alignment, routine->images[unit]->alignment);
  }
  return alignment;
}

const Kernel *routine_kernel(const Routine *routine, const Stage *stage) {
  return &routine->images[stage->unit]->kernels.items[stage->kernel];
}

Json *routine_pack(const Routine *routine, unsigned parts, Packet *packet) {
  Arena *arena = json_arena(packet->head);
  if (!routine) return json_null(arena);
  Json *json = json_object(arena);
  json_set(json, "launch", packet_attach(packet, &routine->launch, sizeof(Launch)));
  Json *images = json_set_array(json, "images");
  for (int unit = 0; unit < MAX_UNITS; unit++) {
    const Image *image = routine->images[unit];
    json_push(images, image ? image_pack(image, parts, packet) : NULL);
  }
  return json;
}

Routine *routine_unpack(Arena *arena, const Json *json, const Packet *packet) {
  const Bytes launch = packet_blob(packet, json_get(json, "launch"));
  if (launch.size != sizeof(Launch)) return NULL;
  Routine *routine = NEW(arena, Routine);
  memcpy(&routine->launch, launch.data, sizeof(Launch));
  for (size_t unit = 0; unit < MAX_UNITS; unit++) {
    routine->images[unit] = image_unpack(arena, json_at(json_get(json, "images"), unit), packet);
  }
  return routine;
}
