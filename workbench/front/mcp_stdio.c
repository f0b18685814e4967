// kwb mcp: the Model Context Protocol on standard input and output.
//
// This thread reads, and answers what needs no lab. The rest goes to the queue, so that a
// cancellation or a ping is heard while a tool runs.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "front/command.h"
#include "front/mcp_queue.h"

enum { TICK_MS = 50, DEFAULT_PATIENCE_S = 50 };

static void handle_line(McpQueue *queue, const Text *line) {
  Arena *arena = line->arena;
  if (strspn(line->data, " \t\r") == line->length) return;
  Error error = {0};
  const Json *message = json_parse(arena, line->data, line->length, NULL, &error);
  if (!message) {
    mcp_queue_send(queue, mcp_error(arena, NULL, RPC_PARSE_ERROR, error.message));
  } else if (mcp_needs_lab(message)) {
    mcp_queue_submit(queue, message);
  } else {
    if (str_equal(json_get_text(message, "method"), "notifications/cancelled"))
      mcp_queue_cancel(queue, json_get(json_get(message, "params"), "requestId"));
    const Context context = {.arena = arena, .permitted = AGENT_EFFECTS};
    mcp_queue_send(queue, mcp_answer(&context, message, (McpListener){0}));
  }
}

// Of a line that is too long, just enough is kept for the parser to say so.
static void take_input(McpQueue *queue, Text *line, const char *data, size_t size) {
  while (size) {
    const char *end = memchr(data, '\n', size);
    const size_t length = end ? (size_t)(end - data) : size;
    if (line->length <= JSON_MAX_BYTES) text_append_bytes(line, data, length);
    if (!end) return;
    handle_line(queue, line);
    arena_close(line->arena);
    *line = text_open(arena_open());
    data += length + 1;
    size -= length + 1;
  }
}

static void serve(McpQueue *queue, const Watch *watch) {
  Text line = text_open(arena_open());
  while (!watch_cancelled(watch) && mcp_queue_tick(queue)) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, TICK_MS) <= 0) continue;
    char chunk[1 << 16];
    const ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    if (size > 0) take_input(queue, &line, chunk, (size_t)size);
    if (size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN))) continue;
    handle_line(queue, &line);
    mcp_queue_drain(queue, watch);
    break;
  }
  arena_close(line.arena);
}

static int run(const Invocation *invocation, const Json *args) {
  // Nothing but messages may reach the client, so whatever else is printed goes to standard error.
  const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  signal(SIGPIPE, SIG_IGN);

  Error error = {0};
  const double patience_s = json_get_number_or(args, "patience", DEFAULT_PATIENCE_S);
  Lab *lab = command_open_lab(invocation, &error);
  if (lab) lab->allows_python = json_get_bool(args, "allow_python");
  McpQueue *queue = lab ? mcp_queue_open(invocation->arena, lab, output, patience_s, &error) : NULL;
  if (queue) serve(queue, invocation->watch);
  const int status = queue ? 0 : command_fail(invocation, &error);
  mcp_queue_close(queue);
  lab_close(lab);
  return status;
}

static const Arg ARGS[] = {
    {"patience", ARG_NUMBER, 0, "Seconds within which every call is answered, done or not (50)",
     NULL},
    ALLOW_PYTHON_ARG,
    {0},
};

const Command MCP_COMMAND = {
    {.name = "mcp", .summary = "Serve the tools to a coding agent, on stdio", .args = ARGS},
    run,
};
