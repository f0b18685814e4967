// The one server that an agent talks to, and asking it for a turn.
#pragma once

#include "front/agent/api.h"

typedef struct {
  const Api *api;
  const char *url;
  const char *key_variable;
  const char *key;  // NULL if the variable is not set
  int64_t retries;
  unsigned quirks;
} Endpoint;

// `base` is the URL with or without /v1 and the API's path. `key_variable` is NULL for the API's
// usual one. The key is taken out of the environment, so that no child process has it.
Endpoint endpoint_open(Arena *arena, const Api *api, const char *base, const char *key_variable,
                       int64_t retries);

// Retries as the official SDKs do, and gives up at the watch's deadline. Nothing that comes back
// holds the key. Token counts that the server leaves out are estimated.
bool endpoint_ask(Endpoint *endpoint, Arena *arena, Prompt prompt, const Watch *watch, Turn *turn,
                  Error *error);
