#include "tools/devices.h"

#include <pthread.h>

#include "base/c_locale.h"
#include "base/clock.h"
#include "tune/shard.h"

enum { MAX_DEVICES = 64 };

// One device's shard, on a thread of its own. A lab serves one request at a time, so each has one.
typedef struct {
  const Tool *tool;
  Context context;
  Watch watch;
  Json *args;
  Json *result;
  Error error;
  pthread_t thread;
  bool started;
  atomic_bool ended;
  atomic_size_t done, total;
} Share;

static void hear_progress(void *listener, const char *activity, size_t done, size_t total) {
  Share *share = listener;
  if (!str_equal(activity, "Tuning")) return;
  atomic_store(&share->done, done);
  atomic_store(&share->total, total);
}

static void *run_share(void *argument) {
  USE_C_LOCALE;
  Share *share = argument;
  share->result = tool_run(&share->context, share->tool, share->args, &share->error);
  atomic_store(&share->ended, true);
  return NULL;
}

// The first share borrows the caller's lab, whose worker the merge then finds warm.
static bool start_share(Share *share, const Context *caller, const Json *args, const char *device,
                        Shard shard, Error *error) {
  Lab *lab = shard.index ? lab_open(caller->lab->workspace.root, error) : caller->lab;
  if (!lab) return false;
  if (shard.index) lab->allows_python = caller->lab->allows_python;
  share->context = *caller;
  share->context.lab = lab;
  share->context.arena = arena_open();
  share->context.watch = &share->watch;
  share->watch.deadline = caller->watch ? caller->watch->deadline : 0;
  share->watch.on_progress = hear_progress;
  share->watch.listener = share;
  share->args = json_clone(share->context.arena, args);
  json_set_string(share->args, "device", device);
  json_set_string(share->args, "shard", shard_text(share->context.arena, shard));
  share->started = pthread_create(&share->thread, NULL, run_share, share) == 0;
  if (share->started) return true;
  error_set(error, ERROR_MISSING, "cannot start a thread for %s", device);
  return HINT(error, "name fewer devices");
}

// Returns the share that failed first, which stops the others, or NULL.
static const Share *await_shares(Share *shares, size_t count, const Watch *watch, bool stop) {
  const Share *failed = NULL;
  size_t shown = SIZE_MAX;
  for (size_t running = count; running; clock_sleep(0.005)) {
    size_t done = 0;
    size_t total = 0;
    running = 0;
    for (Share *share = shares; share < shares + count; share++) {
      const bool ended = atomic_load(&share->ended);
      if (ended && !share->result && !failed) failed = share;
      if (stop || failed || watch_cancelled(watch)) atomic_store(&share->watch.cancelled, true);
      running += share->started && !ended;
      done += atomic_load(&share->done);
      total += atomic_load(&share->total);
    }
    if (done != shown) watch_progress(watch, "Tuning", done, total);
    shown = done;
  }
  return failed;
}

static void close_shares(Share *shares, size_t count) {
  for (Share *share = shares; share < shares + count; share++) {
    if (share->started) pthread_join(share->thread, NULL);
    if (share != shares) lab_close(share->context.lab);
    arena_close(share->context.arena);
  }
}

bool devices_run(const Context *context, const Tool *tool, const Json *args, Json *result,
                 Error *error) {
  Arena *arena = context->arena;
  const double start = clock_seconds();
  const Strings devices = str_split(arena, json_get_text(args, "device"), ',');
  if (json_get(args, "shard") || devices.count > MAX_DEVICES) {
    error_set(error, ERROR_BAD_INPUT, "a shard takes one device, and a whole run up to %d",
              MAX_DEVICES);
    return HINT(error, "name fewer devices, or leave out --shard");
  }
  Share *shares = NEW_ARRAY(arena, Share, devices.count);
  bool ok = true;
  for (size_t i = 0; ok && i < devices.count; i++) {
    shares[i].tool = tool;
    ok = start_share(&shares[i], context, args, str_trim(arena, devices.items[i]),
                     (Shard){(int64_t)i, (int64_t)devices.count}, error);
  }
  const Share *failed = await_shares(shares, devices.count, context->watch, !ok);
  if (ok && failed) *error = failed->error;
  ok = ok && !failed;
  Json *shards = json_array(arena);
  for (size_t i = 0; ok && i < devices.count; i++) json_push(shards, shares[i].result);
  close_shares(shares, devices.count);

  Json *last_round = json_clone(arena, args);
  json_set_string(last_round, "device", str_trim(arena, devices.items[0]));
  if (!ok || !tool->merge(context, last_round, shards, result, error)) return false;
  json_set(result, "device", json_get(args, "device"));
  if (json_get(result, "seconds")) json_set_figure(result, "seconds", clock_seconds() - start);
  return true;
}
