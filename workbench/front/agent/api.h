// A model API's wire format: OpenAI-compatible chat completions, or Anthropic's messages.
// A conversation is kept as that API's own messages, so a turn is replayed exactly as it came.
#pragma once

#include "front/definitions.h"

typedef struct {
  const char *id;
  const char *name;
  const Json *arguments;  // an object, or the text of one, which may be malformed
  const Json *reply;      // ours, once there is one
} ToolCall;

typedef LIST(ToolCall) ToolCalls;

typedef enum {
  ENDING_NORMAL,
  ENDING_CUT_OFF,  // by the limit on tokens
  ENDING_PAUSED,   // it wants to be asked again
  ENDING_REFUSED,
  ENDING_CONTEXT_FULL,
} Ending;

typedef struct {
  const Json *message;
  Ending ending;
  int64_t input_tokens, output_tokens;  // -1 if the server does not say
} Turn;

// Ways in which some servers differ from the API that they copy. They are learned from refusals.
enum { QUIRK_OLD_TOKEN_LIMIT = 1, QUIRK_PARSES_ARGUMENTS = 2 };

typedef struct {
  const char *model;
  const Json *messages;
  int64_t reply_tokens;
  unsigned quirks;
} Prompt;

typedef struct {
  const char *name;
  const char *key_variable;
  const char *path;  // below /v1
  Strings (*headers)(Arena *arena, const char *key);
  Json *(*write_request)(Arena *arena, const Prompt *prompt);
  // The quirks that would explain why a server refused this prompt with this body. May be NULL.
  unsigned (*explain_refusal)(Arena *arena, const Prompt *prompt, const char *body);
  bool (*read_turn)(Json *response, Turn *turn);  // false if it holds no message
  ToolCalls (*calls_of)(Arena *arena, const Json *message);
  void (*answer_calls)(Json *messages, ToolCalls calls);
} Api;

extern const Api OPENAI_API, ANTHROPIC_API;

const Api *api_find(const char *name);  // NULL if there is none

// What both APIs have in common.
void messages_add_user(Json *messages, const char *text);
const char *message_text(Arena *arena, const Json *message);
const char *call_reply_text(Arena *arena, const ToolCall *call);

// Gives a call an id if its server left that out.
void call_ensure_id(Json *call);
