// kwb serve: reads the arguments, and becomes libexec/kwb-serve.
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/install.h"
#include "front/command.h"

static int run(const Invocation *invocation, const Json *args) {
  Arena *arena = invocation->arena;
  Error error = {0};
  if (invocation->delegate) {
    error_set(&error, ERROR_BAD_INPUT, "a server uses the devices of its own machine");
    error_hint(&error, "leave out --remote and --slurm");
    return command_fail(invocation, &error);
  }
  Json *settings = json_clone(arena, args);
  json_set_string(settings, "workspace", invocation->workspace);
  json_set_bool(settings, "json", invocation->json);
  const char *program = install_path(arena, "libexec/kwb-serve");
  execl(program, program, json_print(arena, settings), (char *)NULL);
  error_set(&error, ERROR_MISSING, "cannot start %s: %s", program, strerror(errno));
  error_hint(&error, "install kwb again");
  return command_fail(invocation, &error);
}

static const Arg ARGS[] = {
    {"port", ARG_INT, 0, "The port to listen on (8737; 0 for any that is free)", NULL},
    {"host", ARG_STRING, 0, "The address to listen on (127.0.0.1)", NULL},
    {"names", ARG_STRING, 0, "Further host names by which it is reached, with commas", NULL},
    {"jobs", ARG_INT, 0, "How many calls may compile and run at once (4)", NULL},
    {"certificate", ARG_PATH, 0, "A certificate in PEM, to serve https", NULL},
    {"key", ARG_PATH, 0, "Its private key", NULL},
    ALLOW_PYTHON_ARG,
    {0},
};

const Command SERVE_COMMAND = {
    {.name = "serve",
     .summary = "Serve web pages, JSON calls, MCP and this machine's GPUs",
     .args = ARGS},
    run,
};
