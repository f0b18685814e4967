#include "front/slurm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "front/parcel/parcel.h"
#include "front/slurm_jobs.h"
#include "tune/shard.h"

static const size_t MAX_ANSWER_BYTES = (size_t)2 << 30;

typedef struct {
  Delegate delegate;
  int64_t shards;
  Strings options;
} Slurm;

// One command's work on the cluster.
typedef struct {
  const Context *context;
  const Tool *tool;
  Json *args;
  SlurmStep step;
} Batch;

static bool takes(const Tool *tool) {
  return tool->merge;
}

// The same call on the same sources has the same folder, whatever was stored or logged since.
static const char *folder_of(const Batch *batch, const Parcel *parcel) {
  Arena *arena = batch->context->arena;
  Hash hash = hash_open();
  hash_add_text(&hash, json_get_text(parcel->call, "corpus"));
  hash_add_text(&hash, batch->tool->name);
  hash_add_text(&hash, json_print(arena, batch->args));
  hash_add(&hash, &batch->step.count, sizeof batch->step.count);
  EACH (file, parcel->files) {
    if (str_starts(file->path, "devlogs/")) continue;
    hash_add_text(&hash, file->path);
    hash_add(&hash, file->content.data, file->content.size);
  }
  const Digest digest = hash_finish(&hash);
  return workspace_state(arena, &batch->context->lab->workspace,
                         str_format(arena, "slurm/%.12s", digest.hex));
}

static const char *parcel_path(const Batch *batch) {
  return str_format(batch->context->arena, "%s/%s.parcel", batch->step.folder, batch->step.step);
}

static bool write_parcel(const Batch *batch, const Parcel *parcel, Error *error) {
  json_remove(parcel->call, "seconds");
  const char *text = parcel_text(parcel);
  return file_write(parcel_path(batch), text, strlen(text), error);
}

// An answer that holds an error is removed, so that its task is run again the next time.
static const Json *receive(const Batch *batch, int64_t task, Error *error) {
  Arena *arena = batch->context->arena;
  const char *path = slurm_task_path(arena, &batch->step, task, "answer");
  Bytes answer;
  Receipt receipt = {.context = batch->context};
  if (!file_read(arena, path, MAX_ANSWER_BYTES, &answer, error)) return NULL;
  const bool whole = receipt_take(&receipt, answer.data, answer.size, error);
  const Json *result = whole && receipt.reply ? receipt_result(&receipt, error) : NULL;
  if (result) return receipt_update_devlogs(&receipt, error) ? result : NULL;
  if (whole && !receipt.reply) {
    error_set(error, ERROR_IO, "its answer is cut short");
    error_hint(error, "run the same command again");
  }
  if (error->code != ERROR_STORE) unlink(path);
  error_place(error, "%s %lld", batch->step.step, (long long)task);
  return NULL;
}

static bool report_lost(const Batch *batch, Strings lost, Error *error) {
  Arena *arena = batch->context->arena;
  const SlurmStep *step = &batch->step;
  if (str_equal(step->step, "shard")) {
    error_set(error, ERROR_MISSING, "shard %s of %lld was lost", str_join(arena, lost, ", "),
              (long long)step->count);
  } else {
    error_set(error, ERROR_MISSING, "the job of the last round was lost");
  }
  return HINT(error, "see %s; the same command runs only what is missing, and then merges",
              slurm_task_path(arena, step, strtoll(lost.items[0], NULL, 10), "log"));
}

// The result of each task. Whatever came back is stored, even if other tasks did not.
static Json *run_step(const Batch *batch, Error *error) {
  Arena *arena = batch->context->arena;
  if (!slurm_step_run(arena, &batch->step, batch->context->watch, error)) return NULL;
  const Strings lost = slurm_step_missing(arena, &batch->step);
  Json *results = json_array(arena);
  bool failed = false;
  for (int64_t task = 1; task <= batch->step.count; task++) {
    if (strings_contain(lost, str_format(arena, "%lld", (long long)task))) continue;
    Error later;
    const Json *result = receive(batch, task, failed ? &later : error);
    if (result) json_push(results, result);
    failed |= !result;
  }
  return !failed && (!lost.count || report_lost(batch, lost, error)) ? results : NULL;
}

// The last round of a search needs a card, so it is one more job.
static bool merge_on_cluster(Batch *batch, const Json *shards, Json *result, Error *error) {
  const Context *context = batch->context;
  batch->step.step = "final";
  batch->step.count = 1;
  Parcel parcel;
  if (!parcel_pack(context, batch->tool, batch->args, &parcel, error)) return false;
  json_set(parcel.call, "shards", shards);
  if (!write_parcel(batch, &parcel, error)) return false;
  const Json *merged = json_first(run_step(batch, error));
  json_merge(result, merged);
  return merged;
}

// A suite's rows are only put together, which needs no card.
static bool merge(Batch *batch, const Json *shards, Json *result, Error *error) {
  if (!json_get(json_first(shards), "rows")) return merge_on_cluster(batch, shards, result, error);
  return batch->tool->merge(batch->context, batch->args, shards, result, error);
}

// A misspelt param should not have to wait in the queue to be noticed.
static bool check_call(const Context *context, const Json *args, Error *error) {
  static const char *const KEYS[] = {"plan", "params", "tiling", "target"};
  const char *device = json_get_text(args, "device");
  if (json_get(args, "shard") || (device && strchr(device, ','))) {
    error_set(error, ERROR_BAD_INPUT, "--slurm makes the shards, and gives each one device");
    return HINT(error, "leave out --shard, and name one device at most");
  }
  if (!json_get(args, "plan")) return true;
  Json *subject = json_object(context->arena);
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) json_set(subject, KEYS[i], json_get(args, KEYS[i]));
  return tool_run(context, tools_find("plan", error), subject, error);
}

static int claim_folder(const Batch *batch, Error *error) {
  const char *folder = batch->step.folder;
  if (!folder_make(folder, error)) return -1;
  const int lock = file_lock(path_join(batch->context->arena, folder, "lock"), false, error);
  if (lock < 0 && errno == EWOULDBLOCK) {
    error_set(error, ERROR_BAD_INPUT, "another kwb is waiting for the same jobs");
    error_hint(error, "let it finish, or stop it first");
  }
  return lock;
}

static bool run(const Delegate *delegate, const Context *context, const Tool *tool,
                const Json *args, Json *result, Error *error) {
  const Slurm *slurm = (const Slurm *)delegate;
  const char *device = json_get_text(args, "device");
  Batch batch = {
      context, tool, json_clone(context->arena, args),
      (SlurmStep){NULL, "shard", slurm->shards, !str_equal(device, "sim"), slurm->options}};
  // On a node without a GPU, `auto` would quietly simulate.
  if (!device || str_equal(device, "auto")) json_set_string(batch.args, "device", "cuda:0");
  Parcel parcel;
  if (!check_call(context, args, error) || !parcel_pack(context, tool, batch.args, &parcel, error))
    return false;
  batch.step.folder = folder_of(&batch, &parcel);
  const int lock = claim_folder(&batch, error);
  if (lock < 0) return false;
  // A shard that is run again must see what the others saw, or it might rank differently.
  const bool is_written = file_exists(parcel_path(&batch)) || write_parcel(&batch, &parcel, error);
  const Json *shards = is_written ? run_step(&batch, error) : NULL;
  const bool ok = shards && merge(&batch, shards, result, error);
  close(lock);
  if (ok) folder_remove(batch.step.folder);
  return ok;
}

// Quotes group words as in a shell, and nothing is run.
static bool split_options(Arena *arena, const char *text, Strings *options, Error *error) {
  wordexp_t words;
  if (wordexp(text, &words, WRDE_NOCMD) != 0) {
    error_set(error, ERROR_BAD_INPUT, "cannot split --sbatch %s into words", text);
    return HINT(error, "close each quote, and quote any of | & ; < > ( ) { }");
  }
  for (size_t i = 0; i < words.we_wordc; i++)
    LIST_PUSH(arena, *options, str_copy(arena, words.we_wordv[i]));
  wordfree(&words);
  return true;
}

const Delegate *slurm_delegate(Arena *arena, const char *shards, const char *options,
                               Error *error) {
  Slurm *slurm = NEW(arena, Slurm);
  char *end = NULL;
  *slurm = (Slurm){{takes, run}, strtoll(shards, &end, 10), {0}};
  if (*end || slurm->shards < 1 || slurm->shards > MAX_SHARDS) {
    error_set(error, ERROR_BAD_INPUT, "--slurm takes a number of shards, not `%s`", shards);
    return HINT_NULL(error, "give one from 1 to %d, as in --slurm 4", MAX_SHARDS);
  }
  return !options || split_options(arena, options, &slurm->options, error) ? &slurm->delegate
                                                                           : NULL;
}
