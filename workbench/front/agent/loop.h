// The agent's loop: ask the model, run the tools that it calls, and store every step.
#pragma once

#include "front/agent/endpoint.h"
#include "front/agent/transcript.h"

typedef struct {
  int64_t turns, tokens, reply_tokens;
} Limits;

typedef struct {
  Lab *lab;
  Watch *watch;  // its deadline is the limit on time
  Endpoint endpoint;
  Transcript transcript;
  Limits limits;         // of this run, whatever a resumed transcript has used
  const Json *defaults;  // arguments for each tool that takes them, such as `device`
  void (*on_words)(const char *text);
  void (*on_call)(const ToolCall *call);
  int64_t turns, input_tokens, output_tokens, calls;  // used by this run
} Agent;

// Readies the conversation for the model's next turn, and adds `words` from the user, if any.
void agent_prepare(Agent *agent, const char *words);

// Returns why it stopped: "finished", "max_turns", "max_tokens", "max_seconds", "refused" or
// "context_full". NULL on failure, after which the transcript can be resumed.
const char *agent_run(Agent *agent, Error *error);
