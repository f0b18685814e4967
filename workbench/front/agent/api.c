#include "front/agent/api.h"

#include "base/random.h"

enum { LONGEST_REPLY_BYTES = 64 << 10 };

const Api *api_find(const char *name) {
  if (str_equal(name, OPENAI_API.name)) return &OPENAI_API;
  return str_equal(name, ANTHROPIC_API.name) ? &ANTHROPIC_API : NULL;
}

void messages_add_user(Json *messages, const char *text) {
  Json *message = json_push_object(messages);
  json_set_string(message, "role", "user");
  json_set_string(message, "content", text);
}

const char *message_text(Arena *arena, const Json *message) {
  const Json *content = json_get(message, "content");
  Text text = text_open(arena);
  if (json_text(content)) text_append(&text, json_text(content));
  JSON_EACH (block, content) {
    if (!json_get_text(block, "text")) continue;
    text_separate(&text, "\n");
    text_append(&text, json_get_text(block, "text"));
  }
  return str_trim(arena, text.data);
}

const char *call_reply_text(Arena *arena, const ToolCall *call) {
  return str_clip(arena, json_print(arena, call->reply), LONGEST_REPLY_BYTES);
}

void call_ensure_id(Json *call) {
  const char *id = json_get_text(call, "id");
  if (json_kind(call) == JSON_OBJECT && (!id || !*id))
    json_set_format(call, "id", "call_%.16s", random_id(json_arena(call)));
}
