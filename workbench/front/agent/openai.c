// OpenAI's chat completions, as most local and hosted servers speak them too.
#include <string.h>

#include "front/agent/api.h"

static Strings headers(Arena *arena, const char *key) {
  Strings list = {0};
  if (key) LIST_PUSH(arena, list, str_format(arena, "Authorization: Bearer %s", key));
  return list;
}

// Empties the arguments that are no JSON, and says whether there were any.
static bool drop_malformed_arguments(Json *messages) {
  bool found = false;
  JSON_EACH (message, messages) {
    JSON_EACH (call, json_get(message, "tool_calls")) {
      Error malformed;
      const char *text = json_get_text(json_get(call, "function"), "arguments");
      if (!text || json_parse(json_arena(call), text, strlen(text), NULL, &malformed)) continue;
      json_set_string(json_get(call, "function"), "arguments", "{}");
      found = true;
    }
  }
  return found;
}

static Json *write_request(Arena *arena, const Prompt *prompt) {
  Json *request = json_object(arena);
  json_set_string(request, "model", prompt->model);
  json_set_int(request,
               prompt->quirks & QUIRK_OLD_TOKEN_LIMIT ? "max_tokens" : "max_completion_tokens",
               prompt->reply_tokens);
  json_set(request, "tools", tool_definitions(arena, DIALECT_OPENAI, AGENT_EFFECTS));
  Json *messages = json_set_array(request, "messages");
  Json *system = json_push_object(messages);
  json_set_string(system, "role", "system");
  json_set_string(system, "content", AGENT_INSTRUCTIONS);
  JSON_EACH (message, prompt->messages) json_push(messages, message);
  if (prompt->quirks & QUIRK_PARSES_ARGUMENTS) drop_malformed_arguments(messages);
  return request;
}

static unsigned explain_refusal(Arena *arena, const Prompt *prompt, const char *body) {
  if (strstr(body, "max_completion_tokens")) return QUIRK_OLD_TOKEN_LIMIT;
  return drop_malformed_arguments(json_clone(arena, prompt->messages)) ? QUIRK_PARSES_ARGUMENTS : 0;
}

static bool read_turn(Json *response, Turn *turn) {
  const Json *choice = json_first(json_get(response, "choices"));
  Json *message = json_get(choice, "message");
  if (json_kind(message) != JSON_OBJECT) return false;
  json_set_string(message, "role", "assistant");
  JSON_EACH (call, json_get(message, "tool_calls")) call_ensure_id(call);
  // The API refuses these two when they come back to it.
  if (!json_count(json_get(message, "tool_calls"))) {
    json_remove(message, "tool_calls");
    if (json_kind(json_get(message, "content")) == JSON_NULL)
      json_set_string(message, "content", "");
  }

  const char *reason = json_get_text(choice, "finish_reason");
  const Json *usage = json_get(response, "usage");
  *turn = (Turn){message, ENDING_NORMAL, json_get_int(usage, "prompt_tokens", -1),
                 json_get_int(usage, "completion_tokens", -1)};
  if (str_equal(reason, "length")) turn->ending = ENDING_CUT_OFF;
  if (str_equal(reason, "content_filter") || json_get_text(message, "refusal"))
    turn->ending = ENDING_REFUSED;
  return true;
}

static ToolCalls calls_of(Arena *arena, const Json *message) {
  ToolCalls calls = {0};
  JSON_EACH (call, json_get(message, "tool_calls")) {
    const Json *function = json_get(call, "function");
    LIST_PUSH(arena, calls,
              (ToolCall){json_get_text(call, "id"), json_get_text(function, "name"),
                         json_get(function, "arguments"), NULL});
  }
  return calls;
}

static void answer_calls(Json *messages, ToolCalls calls) {
  EACH (call, calls) {
    Json *message = json_push_object(messages);
    json_set_string(message, "role", "tool");
    json_set_string(message, "tool_call_id", call->id);
    json_set_string(message, "content", call_reply_text(json_arena(messages), call));
  }
}

const Api OPENAI_API = {
    .name = "openai",
    .key_variable = "OPENAI_API_KEY",
    .path = "/chat/completions",
    .headers = headers,
    .write_request = write_request,
    .explain_refusal = explain_refusal,
    .read_turn = read_turn,
    .calls_of = calls_of,
    .answer_calls = answer_calls,
};
