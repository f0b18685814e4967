// The agent's loop: ask the model, run the tools that it calls, and store every step.
#pragma once

#include "front/agent/endpoint.h"
#include "front/agent/transcript.h"

typedef struct {
  int64_t turns, tokens;
  int64_t reply_tokens;    // 0 to suit the API
  int64_t context_tokens;  // it falls if the server turns out to take fewer
} Limits;

// How the model's present context stands.
typedef struct {
  int64_t first_tokens;    // of its first turn; 0 before that
  int turns_to_hand_over;  // left to the model since it was asked to; 0 if it has not been
  int fruitless;           // contexts in a row that had no room for a turn
} Filling;

typedef struct {
  Lab *lab;
  Watch *watch;  // its deadline is the limit on time
  const char *op;
  Endpoint endpoint;
  Transcript transcript;
  Limits limits;         // of this run, whatever a resumed transcript has used
  const Json *defaults;  // arguments for each tool that takes them, such as `device`

  Filling filling;
  int odd_endings;         // turns in a row that did nothing, and ended for an unknown reason
  const char *odd_reason;  // the last such reason
  int64_t turns, calls, renewals;  // used by this run
  Tokens tokens;
} Agent;

// Readies the conversation for the model's next turn, and adds `words` from the user, if any.
void agent_prepare(Agent *agent, const char *words);

// Returns why it stopped: "finished", "max_turns", "max_tokens", "max_seconds", "refused",
// "context_full" or "unknown_reason". NULL on failure, after which the transcript can be resumed.
const char *agent_run(Agent *agent, Error *error);
