#include "front/mcp.h"

#include "base/install.h"
#include "base/schema.h"
#include "front/mcp_resources.h"

#define META(key) "io.modelcontextprotocol/" key

static const char *const VERSIONS[] = {MCP_STATELESS_VERSION, "2025-11-25", "2025-06-18",
                                       "2025-03-26",          "2024-11-05", NULL};
static const char *const *const HANDSHAKE_VERSIONS = VERSIONS + 1;

enum { HANDSHAKE = 1, STATELESS = 2, BOTH_ERAS = HANDSHAKE | STATELESS };

// How long a client may keep a result: for an hour if only another kwb would change it.
enum { NOT_CACHED = -1, CACHED_NEVER = 0, CACHED_LONG = 3600000 };

typedef struct {
  const char *name;
  unsigned eras;
  int ttl_ms;
  bool needs_lab;
  // Fills the result; NULL if that stays empty.
  bool (*answer)(const Context *context, const Json *params, Json *result, Error *error);
} Method;

static Json *server_info(Arena *arena) {
  Json *info = json_object(arena);
  json_set_string(info, "name", "kwb");
  json_set_string(info, "version", KWB_VERSION);
  return info;
}

static void introduce(Json *result) {
  Json *capabilities = json_set_object(result, "capabilities");
  json_set_object(capabilities, "tools");
  json_set_object(capabilities, "resources");
  json_set_string(result, "instructions", AGENT_INSTRUCTIONS);
}

static bool initialize(const Context *context, const Json *params, Json *result, Error *error) {
  (void)error;
  const char *wanted = json_get_text(params, "protocolVersion");
  const bool known = strings_contain(strings_of(HANDSHAKE_VERSIONS), wanted);
  json_set_string(result, "protocolVersion", known ? wanted : HANDSHAKE_VERSIONS[0]);
  json_set(result, "serverInfo", server_info(context->arena));
  introduce(result);
  return true;
}

static bool discover(const Context *context, const Json *params, Json *result, Error *error) {
  (void)params, (void)error;
  json_set(result, "supportedVersions", json_strings(context->arena, strings_of(VERSIONS)));
  introduce(result);
  return true;
}

static bool list_tools(const Context *context, const Json *params, Json *result, Error *error) {
  (void)params, (void)error;
  json_set(result, "tools", tool_definitions(context->arena, DIALECT_MCP, context->permitted));
  return true;
}

static void write_tool_result(const Json *reply, Json *result) {
  Json *block = json_push_object(json_set_array(result, "content"));
  json_set_string(block, "type", "text");
  json_set_string(block, "text", json_print(json_arena(result), reply));
  json_set(result, "structuredContent", reply);
  json_set_bool(result, "isError", !json_get_bool(reply, "ok"));
}

// What a model could mend, bad arguments too, is a result. Only a call of no tool is an error.
static bool call_tool(const Context *context, const Json *params, Json *result, Error *error) {
  const char *name = json_get_text(params, "name");
  const Json *arguments = json_get(params, "arguments");
  const Tool *tool = tools_find_offered(name ? name : "", context->permitted, error);
  if (!tool || !schema_expect(arguments, IS_OBJECT | IS_NULL, error)) return false;
  // The copy has no place in the envelope, so messages name an argument as the model wrote it.
  const Json *answer = tool_run(context, tool, json_clone(context->arena, arguments), error);
  write_tool_result(reply_make(context->arena, answer, error), result);
  return true;
}

static const Method METHODS[] = {
    {"initialize", HANDSHAKE, NOT_CACHED, false, initialize},
    {"ping", HANDSHAKE, NOT_CACHED, false, NULL},
    {"server/discover", STATELESS, CACHED_LONG, false, discover},
    {"tools/list", BOTH_ERAS, CACHED_LONG, false, list_tools},
    {"tools/call", BOTH_ERAS, NOT_CACHED, true, call_tool},
    {"resources/list", BOTH_ERAS, CACHED_NEVER, true, resources_list},
    {"resources/templates/list", BOTH_ERAS, CACHED_LONG, false, resources_list_templates},
    {"resources/read", BOTH_ERAS, CACHED_NEVER, true, resources_read},
};

static const Method *find_method(const Json *message) {
  for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
    if (str_equal(METHODS[i].name, json_get_text(message, "method"))) return &METHODS[i];
  }
  return NULL;
}

static const Json *meta_of(const Json *message, const char *key) {
  return json_get(json_get(json_get(message, "params"), "_meta"), key);
}

const Json *mcp_stated_version(const Json *message) {
  return meta_of(message, META("protocolVersion"));
}

bool mcp_supports_version(const char *version) {
  return strings_contain(strings_of(VERSIONS), version);
}

bool mcp_needs_lab(const Json *message) {
  const Method *method = find_method(message);
  return json_kind(message) == JSON_ARRAY || (method && method->needs_lab);
}

static bool is_id(const Json *json) {
  return json_text(json) || json_is_int(json);
}

static Json *envelope(Arena *arena) {
  Json *message = json_object(arena);
  json_set_string(message, "jsonrpc", "2.0");
  return message;
}

Json *mcp_error(Arena *arena, const Json *id, RpcCode code, const char *message) {
  Json *response = envelope(arena);
  json_set(response, "id", is_id(id) ? id : NULL);
  Json *error = json_set_object(response, "error");
  json_set_int(error, "code", code);
  json_set_string(error, "message", message);
  return response;
}

static Json *respond(const Json *request, Json *result) {
  Arena *arena = json_arena(result);
  const Method *method = find_method(request);
  if (mcp_stated_version(request)) {
    json_set_string(result, "resultType", "complete");
    json_set(json_set_object(result, "_meta"), META("serverInfo"), server_info(arena));
    if (method && method->ttl_ms != NOT_CACHED) {
      json_set_int(result, "ttlMs", method->ttl_ms);
      json_set_string(result, "cacheScope", "private");
    }
  }
  Json *response = envelope(arena);
  json_set(response, "id", json_get(request, "id"));
  json_set(response, "result", result);
  return response;
}

Json *mcp_tool_answer(Arena *arena, const Json *message, const Json *reply) {
  Json *result = json_object(arena);
  write_tool_result(reply, result);
  return respond(message, result);
}

static Json *respond_with_failure(Arena *arena, const Json *request, const Error *error) {
  RpcCode code = RPC_INTERNAL_ERROR;
  if (error->code == ERROR_BAD_INPUT || error->code == ERROR_NOT_FOUND) code = RPC_INVALID_PARAMS;
  if (error->code == ERROR_NOT_FOUND && !mcp_stated_version(request)) code = RPC_NO_RESOURCE;
  return mcp_error(
      arena, json_get(request, "id"), code,
      str_format(arena, "%s%s%s", error->message, *error->hint ? "; " : "", error->hint));
}

Json *mcp_refuse_meta(Arena *arena, const Json *request) {
  const Method *method = find_method(request);
  const Json *id = json_get(request, "id");
  const Json *version = mcp_stated_version(request);
  if (!version && (!method || method->eras & HANDSHAKE)) return NULL;
  if (json_text(version) && !str_equal(json_text(version), MCP_STATELESS_VERSION)) {
    Json *response = mcp_error(arena, id, RPC_UNSUPPORTED_VERSION, "unsupported protocol version");
    Json *data = json_set_object(json_get(response, "error"), "data");
    json_set(data, "supported", json_strings(arena, strings_of(VERSIONS)));
    json_set(data, "requested", version);
    return response;
  }
  if (json_text(version) && json_kind(meta_of(request, META("clientCapabilities"))) == JSON_OBJECT)
    return NULL;
  return mcp_error(arena, id, RPC_INVALID_PARAMS,
                   "`_meta` needs " META("protocolVersion") " and " META("clientCapabilities"));
}

typedef struct {
  McpListener listener;
  const Json *token;
  int64_t steps;
} Reporter;

// A call goes through several activities, each counting from zero, and MCP's progress must rise.
// So the number only counts notifications, and the message says how far the work is.
static void report_progress(void *context, const char *activity, size_t done, size_t total) {
  Reporter *reporter = context;
  SCRATCH(arena);
  Json *notification = envelope(arena);
  json_set_string(notification, "method", "notifications/progress");
  Json *params = json_set_object(notification, "params");
  json_set(params, "progressToken", reporter->token);
  json_set_int(params, "progress", ++reporter->steps);
  json_set_string(params, "message",
                  total ? str_format(arena, "%s %zu/%zu", activity, done, total) : activity);
  reporter->listener.notify(reporter->listener.context, notification);
}

static Json *run_method(const Context *context, const Json *request, const Method *method,
                        McpListener listener) {
  Watch *watch = context->watch;
  Reporter reporter = {listener, meta_of(request, "progressToken"), 0};
  const bool reports = listener.notify && is_id(reporter.token);
  if (reports) {
    watch->on_progress = report_progress;
    watch->listener = &reporter;
  }
  Error error = {0};
  Json *result = json_object(context->arena);
  const bool ok =
      !method->answer || method->answer(context, json_get(request, "params"), result, &error);
  if (reports) {
    watch->on_progress = NULL;
    watch->listener = NULL;
  }
  return ok ? respond(request, result) : respond_with_failure(context->arena, request, &error);
}

static Json *answer_one(const Context *context, const Json *message, McpListener listener) {
  Arena *arena = context->arena;
  const Json *id = json_get(message, "id");
  const char *name = json_get_text(message, "method");
  if (!name && (json_get(message, "result") || json_get(message, "error"))) return NULL;
  if (!name || !str_equal(json_get_text(message, "jsonrpc"), "2.0") || (id && !is_id(id))) {
    return mcp_error(arena, id, RPC_INVALID_REQUEST,
                     "a request has \"jsonrpc\": \"2.0\", a method, and a string or integer as id");
  }
  if (!id) return NULL;

  const Method *method = find_method(message);
  Json *refusal = mcp_refuse_meta(arena, message);
  if (refusal) return refusal;
  if (!method || !(method->eras & (mcp_stated_version(message) ? STATELESS : HANDSHAKE)))
    return mcp_error(arena, id, RPC_UNKNOWN_METHOD, str_format(arena, "no method `%s`", name));
  const JsonKind params = json_kind(json_get(message, "params"));
  if (params != JSON_OBJECT && params != JSON_NULL)
    return mcp_error(arena, id, RPC_INVALID_PARAMS, "`params` must be an object");
  return run_method(context, message, method, listener);
}

Json *mcp_answer(const Context *context, const Json *message, McpListener listener) {
  if (json_kind(message) != JSON_ARRAY || !json_count(message))
    return answer_one(context, message, listener);
  Json *answers = json_array(context->arena);
  JSON_EACH (item, message) {
    const Json *answer = answer_one(context, item, listener);
    if (answer) json_push(answers, answer);
  }
  return json_count(answers) ? answers : NULL;
}
