#include "tools/spread.h"

#include <pthread.h>
#include <string.h>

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
} Lane;

static void hear_progress(void *listener, const char *activity, size_t done, size_t total) {
  Lane *lane = listener;
  if (!str_equal(activity, "Tuning")) return;
  atomic_store(&lane->done, done);
  atomic_store(&lane->total, total);
}

static void *run_lane(void *argument) {
  Lane *lane = argument;
  lane->result = tool_run(&lane->context, lane->tool, lane->args, &lane->error);
  atomic_store(&lane->ended, true);
  return NULL;
}

// The first lane borrows the caller's lab, whose worker the merge then finds warm.
static bool start_lane(Lane *lane, const Context *caller, const Json *args, const char *device,
                       Shard shard, Error *error) {
  Lab *lab = shard.index ? lab_open(caller->lab->workspace.root, error) : caller->lab;
  if (!lab) return false;
  if (shard.index) lab->allows_python = caller->lab->allows_python;
  lane->context = *caller;
  lane->context.lab = lab;
  lane->context.arena = arena_open();
  lane->context.watch = &lane->watch;
  lane->watch.deadline = caller->watch ? caller->watch->deadline : 0;
  lane->watch.on_progress = hear_progress;
  lane->watch.listener = lane;
  lane->args = json_clone(lane->context.arena, args);
  json_set_string(lane->args, "device", device);
  json_set_string(lane->args, "shard", shard_text(lane->context.arena, shard));
  lane->started = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
  if (lane->started) return true;
  error_set(error, ERROR_MISSING, "cannot start a thread for %s", device);
  return HINT(error, "name fewer devices");
}

// Returns the lane that failed first, which stops the others, or NULL.
static const Lane *await_lanes(Lane *lanes, size_t count, const Watch *watch, bool stop) {
  const Lane *failed = NULL;
  size_t shown = SIZE_MAX;
  for (size_t running = count; running; clock_sleep(0.005)) {
    size_t done = 0;
    size_t total = 0;
    running = 0;
    for (Lane *lane = lanes; lane < lanes + count; lane++) {
      const bool ended = atomic_load(&lane->ended);
      if (ended && !lane->result && !failed) failed = lane;
      if (stop || failed || watch_cancelled(watch)) atomic_store(&lane->watch.cancelled, true);
      running += lane->started && !ended;
      done += atomic_load(&lane->done);
      total += atomic_load(&lane->total);
    }
    if (done != shown) watch_progress(watch, "Tuning", done, total);
    shown = done;
  }
  return failed;
}

static void close_lanes(Lane *lanes, size_t count) {
  for (Lane *lane = lanes; lane < lanes + count; lane++) {
    if (lane->started) pthread_join(lane->thread, NULL);
    if (lane != lanes) lab_close(lane->context.lab);
    if (lane->context.arena) arena_close(lane->context.arena);
  }
}

bool spread_applies(const Tool *tool, const Json *args) {
  const char *device = json_get_text(args, "device");
  return tool->merge && device && strchr(device, ',');
}

bool spread_run(const Context *context, const Tool *tool, const Json *args, Json *result,
                Error *error) {
  Arena *arena = context->arena;
  const double start = clock_seconds();
  const Strings devices = str_split(arena, json_get_text(args, "device"), ',');
  if (json_get(args, "shard") || devices.count > MAX_DEVICES) {
    error_set(error, ERROR_BAD_INPUT, "a shard takes one device, and a whole run up to %d",
              MAX_DEVICES);
    return HINT(error, "name fewer devices, or leave out --shard");
  }
  Lane *lanes = NEW_ARRAY(arena, Lane, devices.count);
  bool ok = true;
  for (size_t i = 0; ok && i < devices.count; i++) {
    lanes[i].tool = tool;
    ok = start_lane(&lanes[i], context, args, str_trim(arena, devices.items[i]),
                    (Shard){(int64_t)i, (int64_t)devices.count}, error);
  }
  const Lane *failed = await_lanes(lanes, devices.count, context->watch, !ok);
  if (ok && failed) *error = failed->error;
  ok = ok && !failed;
  Json *shards = json_array(arena);
  for (size_t i = 0; ok && i < devices.count; i++) json_push(shards, lanes[i].result);
  close_lanes(lanes, devices.count);

  Json *last_round = json_clone(arena, args);
  json_set_string(last_round, "device", str_trim(arena, devices.items[0]));
  if (!ok || !tool->merge(context, last_round, shards, result, error)) return false;
  json_set(result, "device", json_get(args, "device"));
  if (json_get(result, "seconds")) json_set_figure(result, "seconds", clock_seconds() - start);
  return true;
}
