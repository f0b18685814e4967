#include "program/recording.h"

bool recording_find(const Safetensors *file, int sample, const Buffer *buffer, bool expected,
                    StoredTensor *stored, Error *error) {
  Arena *arena = json_arena(file->index);
  const char *name =
      str_format(arena, "%d.%s%s", sample, buffer->name, expected ? ".expected" : "");
  if (!safetensors_find(file, name, stored, error)) return false;
  Json *shape = json_array(arena);
  for (int i = 0; i < buffer->rank; i++) json_push(shape, json_int(arena, buffer->shape[i]));
  if (json_equal(shape, stored->shape) && (expected || stored->dtype == buffer->dtype)) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` was recorded as %s%s, and the op declares %s%s", name,
            dtype_name(stored->dtype), json_print(arena, stored->shape), dtype_name(buffer->dtype),
            json_print(arena, shape));
  return HINT(error, "record it again with kwb.capture, or mend the op");
}
