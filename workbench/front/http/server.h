// The HTTP server, apart from its transport: what a request is, and what answers it.
#pragma once

#include "front/http/labs.h"
#include "tools/tool.h"

typedef struct {
  const char *workspace;
  const char *token;
  bool loopback;  // it listens on a loopback address
  Strings names;  // by which it may be reached, besides localhost
  bool allows_python;
  LabPool *labs;
  const Watch *watch;  // cancelled when the server is to stop
} Server;

typedef struct {
  const Server *server;
  Arena *arena;
  const char *method;
  const char *path;
  const char *query;  // the value of `q`, or NULL
  Json *headers;      // by their names in lower case
  bool trusted;       // it has the token
  Text body;
  int socket;
} HttpCall;

typedef struct Job Job;

typedef struct {
  unsigned status;  // 0 for none yet
  const char *type;
  const char *body;
  Job *stream;            // in place of the body, what this job writes
  const char *heartbeat;  // what the stream says while it has nothing to say
} Response;

bool call_is_for_api(const HttpCall *call);  // and not for a page

// Looks at the headers alone: Host, Origin, the token and the method. Sets `trusted`.
Response guard_check(HttpCall *call);
size_t guard_body_limit(const HttpCall *call);

// An error as a reply in JSON.
Response response_refuse(const HttpCall *call, unsigned status, ErrorCode code, const char *message,
                         const char *hint);
Response response_needs_token(const HttpCall *call);
Response response_json(const HttpCall *call, unsigned status, const Json *json);

// Answers a call that has passed the guard, and whose body has arrived.
Response routes_answer(HttpCall *call);
Response mcp_http_answer(HttpCall *call);
