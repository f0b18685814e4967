// Filling a fixture from an op's recording.
#include "judge/internal.h"

static const size_t MAX_RECORDING_BYTES = (size_t)16 << 30;

typedef struct {
  Judge *judge;
  Arena *arena;
  Safetensors file;
  Bytes content;
  int sample;
} Reader;

static const double *widen(Arena *arena, const char *data, StoredTensor stored) {
  const NumberFormat format = number_format(stored.dtype);
  const void *aligned = arena_copy(arena, data, stored.bytes);
  double *values = NEW_ARRAY(arena, double, (size_t)stored.elements);
  for (int64_t i = 0; i < stored.elements; i++)
    values[i] = number_decode(&format, number_load(&format, aligned, i));
  return values;
}

static bool load(const Reader *reader, const Buffer *buffer, bool expected, Memory *memory,
                 Error *error) {
  StoredTensor stored;
  if (!recording_find(&reader->file, reader->sample, buffer, expected, &stored, error))
    return false;
  const char *data = reader->content.data + stored.start;
  const size_t bytes = expected ? (size_t)stored.elements * sizeof(double) : stored.bytes;
  if (!judge_require(reader->judge, buffer->name, bytes, memory, error)) return false;
  Executor *executor = reader->judge->executor;
  executor->ops->write(executor, memory->address,
                       expected ? (const void *)widen(reader->arena, data, stored) : data, bytes);
  return true;
}

static bool open_recording(Reader *reader, const Recording *recording, Error *error) {
  if (!safetensors_open(reader->arena, recording->path, &reader->file, error) ||
      !file_read(reader->arena, recording->path, MAX_RECORDING_BYTES, &reader->content, error)) {
    return false;
  }
  const Digest digest = hash_of(reader->content.data, reader->content.size);
  if (reader->content.size == reader->file.size && str_equal(digest.hex, recording->digest.hex))
    return true;
  error_set(error, ERROR_BAD_INPUT, "%s does not have the `sha256` that its op states",
            recording->path);
  return HINT(error, "the file has changed; restore it, or record the op again with kwb.capture");
}

bool fixture_load_recorded(Judge *judge, const Problem *problem, Fixture *fixture, Error *error) {
  Reader reader = {.judge = judge, .arena = arena_open(), .sample = (int)fixture->seed};
  bool ok = open_recording(&reader, &problem->recording, error);
  for (int i = 0; ok && i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    if (!buffer->present) continue;
    ok = (buffer->role == ROLE_OUT || load(&reader, buffer, false, &fixture->input[i], error)) &&
         (buffer->role == ROLE_IN || load(&reader, buffer, true, &fixture->expected[i], error));
  }
  // The copies must have ended before their source is freed.
  const Finding finding = judge_finish(judge, PHASE_OP, NULL);
  arena_close(reader.arena);
  return ok && judge_blame_op(&finding, "recording", error);
}
