// Anthropic's messages.
#include "front/agent/api.h"

static Strings headers(Arena *arena, const char *key) {
  Strings list = {0};
  LIST_PUSH(arena, list, "anthropic-version: 2026-10-21");
  if (key) LIST_PUSH(arena, list, str_format(arena, "x-api-key: %s", key));
  return list;
}

// Everything up to the mark is cached, so that the next turn pays in full only for what is new.
static void mark_for_caching(Json *message) {
  const Json *content = json_get(message, "content");
  Json *block = json_at(content, json_count(content) - 1);
  if (block && str_equal(json_get_text(block, "type"), "tool_result"))
    json_set_string(json_set_object(block, "cache_control"), "type", "ephemeral");
}

static Json *write_request(Arena *arena, const Prompt *prompt) {
  Json *request = json_object(arena);
  json_set_string(request, "model", prompt->model);
  json_set_int(request, "max_tokens", prompt->reply_tokens);
  json_set_string(request, "system", AGENT_INSTRUCTIONS);
  json_set(request, "tools", tool_definitions(arena, DIALECT_ANTHROPIC, AGENT_EFFECTS));
  Json *messages = json_set_array(request, "messages");
  JSON_EACH (message, prompt->messages) {
    const Json *content = json_get(message, "content");
    if (!json_text(content) && !json_count(content)) continue;  // the API refuses an empty turn
    Json *copy = json_push(messages, message);
    if (!json_next(message)) mark_for_caching(copy);
  }
  return request;
}

static Ending ending_of(const char *reason) {
  if (str_equal(reason, "max_tokens")) return ENDING_CUT_OFF;
  if (str_equal(reason, "pause_turn")) return ENDING_PAUSED;
  if (str_equal(reason, "refusal")) return ENDING_REFUSED;
  return str_equal(reason, "model_context_window_exceeded") ? ENDING_CONTEXT_FULL : ENDING_NORMAL;
}

static bool is_call(const Json *block) {
  return str_equal(json_get_text(block, "type"), "tool_use");
}

static int64_t input_tokens(const Json *usage) {
  static const char *const CACHED[] = {"cache_read_input_tokens", "cache_creation_input_tokens"};
  int64_t tokens = json_get_int(usage, "input_tokens", -1);
  for (size_t i = 0; tokens >= 0 && i < COUNT_OF(CACHED); i++) {
    if (__builtin_add_overflow(tokens, json_get_int(usage, CACHED[i], 0), &tokens)) return -1;
  }
  return tokens;
}

static bool read_turn(Json *response, Turn *turn) {
  const Json *content = json_get(response, "content");
  if (json_kind(content) != JSON_ARRAY) return false;
  JSON_EACH (block, content) {
    if (is_call(block)) call_ensure_id(block);
  }
  Json *message = json_object(json_arena(response));
  json_set_string(message, "role", "assistant");
  json_set(message, "content", content);
  const Json *usage = json_get(response, "usage");
  *turn = (Turn){message, ending_of(json_get_text(response, "stop_reason")), input_tokens(usage),
                 json_get_int(usage, "output_tokens", -1)};
  return true;
}

static ToolCalls calls_of(Arena *arena, const Json *message) {
  ToolCalls calls = {0};
  JSON_EACH (block, json_get(message, "content")) {
    if (!is_call(block)) continue;
    LIST_PUSH(arena, calls,
              (ToolCall){json_get_text(block, "id"), json_get_text(block, "name"),
                         json_get(block, "input"), NULL});
  }
  return calls;
}

static void answer_calls(Json *messages, ToolCalls calls) {
  Json *message = json_push_object(messages);
  json_set_string(message, "role", "user");
  Json *content = json_set_array(message, "content");
  EACH (call, calls) {
    Json *block = json_push_object(content);
    json_set_string(block, "type", "tool_result");
    json_set_string(block, "tool_use_id", call->id);
    json_set_string(block, "content", call_reply_text(json_arena(messages), call));
    if (!json_get_bool(call->reply, "ok")) json_set_bool(block, "is_error", true);
  }
}

const Api ANTHROPIC_API = {
    .name = "anthropic",
    .key_variable = "ANTHROPIC_API_KEY",
    .path = "/messages",
    .headers = headers,
    .write_request = write_request,
    .read_turn = read_turn,
    .calls_of = calls_of,
    .answer_calls = answer_calls,
};
