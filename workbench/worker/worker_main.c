// kwb-worker DEVICE: the process in which kernels run.
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/child.h"
#include "worker/jobs.h"

// The one file that kwb keeps outside a workspace: all users of a machine must agree on it.
static const char *gpu_lock_path(Arena *arena, Executor *executor) {
  const char *uuid = json_get_text(executor->ops->describe(executor, arena), "uuid");
  return uuid ? str_format(arena, "/tmp/kwb-gpu-%s.lock", uuid) : NULL;
}

static bool serve_job(WorkerState *state, const Error *unopened) {
  SCRATCH(arena);
  Packet job;
  if (channel_receive(state->socket, arena, 0, NULL, &job) != RECEIVED) return false;
  Packet *reply = &state->reply;
  *reply = packet_open(arena);
  Json *result = json_object(arena);
  Error error = *unopened;
  const bool ok = state->executor && jobs_run(state, &job, result, &error);
  json_set(reply->head, ok ? "result" : "error", ok ? result : error_to_json(arena, &error));
  const bool lost = !state->executor || state->executor->lost;
  json_set_bool(reply->head, "lost", lost);
  fflush(stdout);
  return channel_send(state->socket, reply) && !lost;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("kwb-worker is started by kwb\n", stderr);
    return 2;
  }
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  Error error = {0};
  WorkerState state = {.socket = child_attach()};
  state.executor = executor_open(argv[1], &error);
  if (state.executor) state.lock_path = gpu_lock_path(arena_open(), state.executor);
  while (serve_job(&state, &error)) {
  }
  _exit(0);
}
