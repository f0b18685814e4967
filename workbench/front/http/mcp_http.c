// MCP's Streamable HTTP transport, for both eras and without sessions.
#include <nettle/base64.h>
#include <string.h>

#include "base/clock.h"
#include "front/http/job.h"
#include "front/mcp.h"

// The official clients give up on a call after 60 s. A search stops by then, with its best so far.
enum { SEARCH_SECONDS = 35 };

// A name that a header cannot hold comes as =?base64?...?=.
static const char *decode_header(Arena *arena, const char *value) {
  static const char OPENING[] = "=?base64?", CLOSING[] = "?=";
  const size_t frame = strlen(OPENING) + strlen(CLOSING);
  if (!value || strlen(value) < frame || !str_starts(value, OPENING) || !str_ends(value, CLOSING))
    return value;
  const size_t length = strlen(value) - frame;
  size_t size = BASE64_DECODE_LENGTH(length);
  char *decoded = arena_alloc(arena, size + 1, 1);
  struct base64_decode_ctx decoder;
  base64_decode_init(&decoder);
  const bool ok =
      base64_decode_update(&decoder, &size, (uint8_t *)decoded, length, value + strlen(OPENING)) &&
      base64_decode_final(&decoder);
  return ok ? str_sanitize(arena, decoded, size) : NULL;
}

// The header of a stateless request that does not say what its body says, or NULL.
static const char *mismatched_header(const HttpCall *call, const Json *message) {
  const char *method = json_get_text(message, "method");
  const Json *params = json_get(message, "params");
  const char *name = json_get_text(params, str_equal(method, "resources/read") ? "uri" : "name");
  const char *version = json_text(mcp_stated_version(message));
  const bool is_named = str_equal(method, "tools/call") || str_equal(method, "resources/read") ||
                        str_equal(method, "prompts/get");
  if (version && !str_equal(json_get_text(call->headers, "mcp-protocol-version"), version))
    return "MCP-Protocol-Version";
  if (!str_equal(json_get_text(call->headers, "mcp-method"), method)) return "Mcp-Method";
  if (is_named && name &&
      !str_equal(decode_header(call->arena, json_get_text(call->headers, "mcp-name")), name))
    return "Mcp-Name";
  return NULL;
}

static Json *refuse_headers(const HttpCall *call, const Json *message) {
  Arena *arena = call->arena;
  const Json *id = json_get(message, "id");
  const char *version = json_get_text(call->headers, "mcp-protocol-version");
  if (mcp_stated_version(message)) {
    const char *header = id ? mismatched_header(call, message) : NULL;
    if (!header) return NULL;
    return mcp_error(
        arena, id, RPC_HEADER_MISMATCH,
        str_format(arena, "the header %s is missing, or differs from the body", header));
  }
  if (id && str_equal(version, MCP_STATELESS_VERSION))
    return mcp_error(arena, id, RPC_INVALID_PARAMS,
                     "this protocol version needs `_meta` in every request");
  if (!version || mcp_supports_version(version)) return NULL;
  return mcp_error(arena, id, RPC_INVALID_REQUEST, "unsupported MCP-Protocol-Version");
}

static unsigned status_of(const Json *message, const Json *answer) {
  const int64_t code = json_get_int(json_get(answer, "error"), "code", 0);
  if (code == RPC_INVALID_REQUEST || code == RPC_UNSUPPORTED_VERSION) return 400;
  if (!mcp_stated_version(message)) return 200;
  return code == RPC_UNKNOWN_METHOD ? 404 : code == RPC_INVALID_PARAMS ? 400 : 200;
}

static void write_event(void *job, const Json *message) {
  job_write(job, str_format(json_arena(message), "event: message\ndata: %s\n\n",
                            json_print(json_arena(message), message)));
}

static Json *answer_job(Job *job, const Context *context, const Error *error,
                        McpListener listener) {
  const Json *message = json_clone(context->arena, job_order(job)->message);
  if (context->lab) return mcp_answer(context, message, listener);
  return mcp_error(context->arena, json_get(message, "id"), RPC_INTERNAL_ERROR, error->message);
}

static void work_in_events(Job *job, const Context *context, const Error *error) {
  const Json *answer = answer_job(job, context, error, (McpListener){write_event, job});
  if (answer) write_event(job, answer);
}

static void work_in_silence(Job *job, const Context *context, const Error *error) {
  const Json *answer = answer_job(job, context, error, (McpListener){0});
  if (answer) job_write(job, json_print(context->arena, answer));
}

static bool is_heavy(const Json *message) {
  const char *name = json_get_text(json_get(message, "params"), "name");
  Error unknown;
  return json_kind(message) == JSON_ARRAY || (name && tool_is_heavy(tools_find(name, &unknown)));
}

// Long work is answered as a stream, whose heartbeat keeps proxies and clients from giving up.
static bool is_streamed(const HttpCall *call, const Json *message) {
  const char *accepted = json_get_text(call->headers, "accept");
  return accepted && strstr(accepted, "text/event-stream") && json_get(message, "id") &&
         is_heavy(message) && !mcp_refuse_meta(call->arena, message);
}

Response mcp_http_answer(HttpCall *call) {
  Arena *arena = call->arena;
  Error error = {0};
  const Json *message = json_parse(arena, call->body.data, call->body.length, NULL, &error);
  const Json *refusal = message ? refuse_headers(call, message)
                                : mcp_error(arena, NULL, RPC_PARSE_ERROR, error.message);
  if (refusal) return response_json(call, 400, refusal);

  // Only in the stateless era does hanging up cancel a request.
  JobOrder order = {call,
                    message,
                    is_heavy(message),
                    .outlives_client = !mcp_stated_version(message),
                    .deadline = clock_seconds() + SEARCH_SECONDS,
                    .work = work_in_silence};
  if (is_streamed(call, message)) {
    order.work = work_in_events;
    Job *job = job_start(order);
    return job ? (Response){200, "text/event-stream", .stream = job, .heartbeat = ":\n\n"}
               : response_busy(call);
  }
  const char *text = job_run(order);
  if (!text) return response_busy(call);
  if (!*text) return (Response){202, .body = ""};
  const unsigned status = status_of(message, json_parse(arena, text, strlen(text), NULL, &error));
  return (Response){status, "application/json", .body = text};
}
