// Live references: the judge's side of python/kwb_torch/fixtures.py. Tensors cross in pieces,
// through a window of memory that both processes map.
#include <sys/mman.h>
#include <unistd.h>

#include "judge/internal.h"

enum { WINDOW_BYTES = 32 << 20 };

bool judge_start_pytorch(PyTorch *pytorch, Error *error) {
  SCRATCH(arena);
  return pytorch->child.pid || pytorch_ask(pytorch, pytorch_job(arena, "start"), NULL, error);
}

static bool open_window(Window *window, Error *error) {
  if (window->data) return true;
  const int file = memfd_create("kwb-window", MFD_CLOEXEC);
  void *data = file >= 0 && ftruncate(file, WINDOW_BYTES) == 0
                   ? mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                   : MAP_FAILED;
  if (data != MAP_FAILED) {
    *window = (Window){file, data};
    return true;
  }
  error_from_errno(error, "share memory with", "Python");
  if (file >= 0) close(file);
  return false;
}

void live_close(Judge *judge) {
  if (!judge->window.data) return;
  munmap(judge->window.data, WINDOW_BYTES);
  close(judge->window.file);
}

static Json *ask(Judge *judge, const Json *job, Phase phase, Error *error) {
  judge->listener(judge->context, phase);
  Json *result = pytorch_ask(judge->pytorch, job, NULL, error);
  judge->listener(judge->context, PHASE_JUDGE);
  return result;
}

static Json *new_job(const Judge *judge, const char *name) {
  return pytorch_job(judge->executor->arena, name);
}

static void describe_tensors(const Problem *problem, Json *tensors) {
  for (const Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    const Buffer *buffer = &t->buffer;
    Json *json = json_set_object(tensors, buffer->name);
    json_set_string(json, "role", role_name(buffer->role));
    json_set_string(json, "dtype", dtype_name(buffer->dtype));
    json_set_int(json, "span", buffer->span);
    Json *shape = json_set_array(json, "shape");
    Json *strides = json_set_array(json, "strides");
    for (int i = 0; i < buffer->rank; i++) {
      json_push(shape, json_int(json_arena(json), buffer->shape[i]));
      json_push(strides, json_int(json_arena(json), buffer->strides[i]));
    }
  }
}

// A job that names the problem, and where and how it is to run.
static Json *posing_job(const Judge *judge, const char *name, const Question *question,
                        uint64_t seed) {
  Executor *executor = judge->executor;
  Json *job = new_job(judge, name);
  Json *posed = json_set(job, "question", json_clone(executor->arena, question->python));
  describe_tensors(&question->problem, json_set_object(posed, "tensors"));
  json_set(posed, "device", json_get(executor->ops->describe(executor, executor->arena), "device"));
  json_set_int(job, "seed", (int64_t)(scramble(seed) >> 16));
  return job;
}

static bool draw(Judge *judge, const Question *question, Distribution distribution, uint64_t seed,
                 Error *error) {
  if (!open_window(&judge->window, error)) return false;
  Json *job = posing_job(judge, "draw", question, scramble(seed) + distribution);
  json_set_bool(job, "as_generated", distribution == DRAW_GENERATED);
  json_set_format(job, "window", "/proc/%d/fd/%d", getpid(), judge->window.file);
  return ask(judge, job, PHASE_OP, error);
}

// `job` is "read", which brings the bytes from Python, or "write".
static bool transfer(Judge *judge, const char *job_name, const char *name, const char *part,
                     const Memory *memory, Error *error) {
  Executor *executor = judge->executor;
  const bool reads = str_equal(job_name, "read");
  for (size_t offset = 0; offset < memory->bytes; offset += WINDOW_BYTES) {
    const size_t bytes = MIN_OF(memory->bytes - offset, WINDOW_BYTES);
    Json *job = new_job(judge, job_name);
    json_set_format(job, "name", "%s%s", name, part);
    json_set_int(job, "offset", (int64_t)offset);
    json_set_int(job, "size", (int64_t)bytes);
    if (!reads) executor->ops->read(executor, judge->window.data, memory->address + offset, bytes);
    if (!pytorch_ask(judge->pytorch, job, NULL, error)) return false;
    if (reads) executor->ops->write(executor, memory->address + offset, judge->window.data, bytes);
  }
  return true;
}

static bool fetch(Judge *judge, const Buffer *buffer, const char *part, size_t bytes,
                  Memory *memory, Error *error) {
  if (!judge_require(judge, buffer->name, bytes, memory, error)) return false;
  return transfer(judge, "read", buffer->name, part, memory, error);
}

static bool share_input(Judge *judge, const Problem *problem, int index, Fixture *fixture,
                        Error *error) {
  const Tensor *tensor = &problem->tensors[index];
  Memory *memory = &fixture->input[index];
  if (tensor->generated || fixture->distribution == DRAW_GENERATED)
    return fetch(judge, &tensor->buffer, "", (size_t)tensor->buffer.bytes, memory, error);
  return fixture_draw_input(judge, problem, index, fixture, error) &&
         transfer(judge, "write", tensor->buffer.name, "", memory, error);
}

static bool fetch_answers(Judge *judge, const Problem *problem, Fixture *fixture, Error *error) {
  const Json *answered = ask(judge, new_job(judge, "answer"), PHASE_OP, error);
  const Strings masked = json_texts(judge->executor->arena, json_get(answered, "masked"));
  bool ok = answered;
  for (int i = 0; ok && i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    const size_t span = (size_t)buffer->span;
    if (!role_is_output(buffer->role)) continue;
    ok = fetch(judge, buffer, ".expected", span * sizeof(double), &fixture->expected[i], error) &&
         fetch(judge, buffer, ".bound", span * sizeof(double), &fixture->bound[i], error) &&
         (!strings_contain(masked, buffer->name) ||
          fetch(judge, buffer, ".mask", span, &fixture->mask[i], error));
  }
  return ok;
}

// Python gives its device memory back, whatever came of the work.
static bool conclude(Judge *judge, bool ok) {
  Error ignored;
  if (judge->pytorch->child.pid)
    pytorch_ask(judge->pytorch, new_job(judge, "forget"), NULL, &ignored);
  return ok;
}

static bool load_once(Judge *judge, const Question *question, Fixture *fixture, Error *error) {
  const Problem *problem = &question->problem;
  bool ok = draw(judge, question, fixture->distribution, fixture->seed, error);
  for (int i = 0; ok && i < problem->tensor_count; i++)
    ok = problem->tensors[i].buffer.role == ROLE_OUT ||
         share_input(judge, problem, i, fixture, error);
  return conclude(judge, ok && fetch_answers(judge, problem, fixture, error));
}

bool fixture_load_live(Judge *judge, const Question *question, Fixture *fixture, Error *error) {
  if (load_once(judge, question, fixture, error)) return true;
  // PyTorch may have lacked the room that earlier fixtures take.
  if (error->code != ERROR_MISSING || !fixture_evict_one(judge)) return false;
  while (fixture_evict_one(judge)) {
  }
  fixture_release(judge, fixture);
  fixture->valid = true;
  return load_once(judge, question, fixture, error);
}

bool live_run_baseline(Judge *judge, const Trial *trial, Error *error) {
  const Problem *problem = &trial->question->problem;
  const Fixture *fixture = trial->fixture;
  bool ok = draw(judge, trial->question, DRAW_GENERATED, fixture->seed, error);
  for (int i = 0; ok && i < problem->tensor_count; i++) {
    const char *name = problem->tensors[i].buffer.name;
    ok = transfer(judge, "write", name, "", &fixture->input[i], error);
  }
  Json *job = new_job(judge, "run_baseline");
  json_set_bool(job, "compiled", str_equal(trial->runnable->pytorch, PYTORCH_COMPILED));
  ok = ok && ask(judge, job, PHASE_JUDGE, error);
  for (int i = 0; ok && i < problem->tensor_count; i++) {
    const Buffer *buffer = &problem->tensors[i].buffer;
    const Memory *memory = trial_tensor(trial, i);
    ok = !role_is_output(buffer->role) || transfer(judge, "read", buffer->name, "", memory, error);
  }
  return conclude(judge, ok);
}

void live_time_baseline(Judge *judge, const Question *question, TimingOptions options,
                        PyTorchTimes *times) {
  Arena *arena = judge->executor->arena;
  Json *job = posing_job(judge, "time_baseline", question, options.seed);
  json_set_bool(job, "warm", options.warm);
  Error error;
  const Json *result = times->eager.reason ? NULL : ask(judge, job, PHASE_JUDGE, &error);
  if (!result && !times->eager.reason)
    times->eager.reason = times->compiled.reason = str_copy(arena, error.message);
  if (json_get_text(result, "compiled_reason"))
    times->compiled.reason = json_get_text(result, "compiled_reason");
  JSON_EACH (sample, json_get(result, "eager_us"))
    LIST_PUSH(arena, times->eager.samples, json_as_number(sample));
  JSON_EACH (sample, json_get(result, "compiled_us"))
    LIST_PUSH(arena, times->compiled.samples, json_as_number(sample));
}

static void write_time(const PyTorchTime *time, Json *json) {
  json_set_string(json, "reason", time->reason);
  if (!time->reason) json_set_figure(json, "time_us", samples_summarize(time->samples).median);
}

void live_write_times(Judge *judge, const PyTorchTimes *times, Json *json) {
  write_time(&times->eager, json);
  write_time(&times->compiled, json_set_object(json, "compiled"));
  conclude(judge, true);
}
