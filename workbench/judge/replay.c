// Filling a fixture from an op's recording.
#include "judge/court.h"

static const size_t MAX_RECORDING_BYTES = (size_t)16 << 30;

typedef struct {
  Judge *judge;
  Arena *arena;
  Safetensors file;
  Bytes content;
  int sample;
} Replay;

static const double *widen(Arena *arena, const char *data, StoredTensor stored) {
  const NumberFormat format = number_format(stored.dtype);
  const void *aligned = arena_copy(arena, data, stored.bytes);
  double *values = NEW_ARRAY(arena, double, (size_t)stored.elements);
  for (int64_t i = 0; i < stored.elements; i++)
    values[i] = number_decode(&format, number_load(&format, aligned, i));
  return values;
}

static bool load(const Replay *replay, const Buffer *buffer, bool expected, Memory *memory,
                 Error *error) {
  StoredTensor stored;
  if (!recording_find(&replay->file, replay->sample, buffer, expected, &stored, error))
    return false;
  const char *data = replay->content.data + stored.start;
  const size_t bytes = expected ? (size_t)stored.elements * sizeof(double) : stored.bytes;
  if (!judge_allocate(replay->judge, buffer->name, bytes, NO_SIDE, memory))
    return judge_no_room(buffer->name, bytes, error);
  Executor *executor = replay->judge->executor;
  executor->ops->write(executor, memory->address,
                       expected ? (const void *)widen(replay->arena, data, stored) : data, bytes);
  return true;
}

static bool open_recording(Replay *replay, const Recording *recording, Error *error) {
  if (!safetensors_open(replay->arena, recording->path, &replay->file, error) ||
      !file_read(replay->arena, recording->path, MAX_RECORDING_BYTES, &replay->content, error)) {
    return false;
  }
  const Digest digest = hash_of(replay->content.data, replay->content.size);
  if (replay->content.size == replay->file.size && str_equal(digest.hex, recording->digest.hex))
    return true;
  error_set(error, ERROR_BAD_INPUT, "%s does not have the `sha256` that its op states",
            recording->path);
  return HINT(error, "the file has changed; restore it, or record the op again with kwb.capture");
}

bool replay_fixture(Judge *judge, const Problem *problem, Fixture *fixture, Error *error) {
  Replay replay = {.judge = judge, .arena = arena_open(), .sample = (int)fixture->seed};
  bool ok = open_recording(&replay, &problem->recording, error);
  for (int i = 0; ok && i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    if (!buffer->present) continue;
    ok = (buffer->role == ROLE_OUT || load(&replay, buffer, false, &fixture->input[i], error)) &&
         (buffer->role == ROLE_IN || load(&replay, buffer, true, &fixture->expected[i], error));
  }
  // The copies must have ended before their source is freed.
  const Finding finding = judge_finish(judge, PHASE_OP, NULL);
  arena_close(replay.arena);
  return ok && judge_blame_op(&finding, "recording", error);
}
