// The Model Context Protocol, apart from any transport: one message in, one answer out.
//
// It serves the revisions that open with a handshake and the stateless one, and tells them apart
// request by request, so it keeps no state. A transport frames the messages, and cancels a call
// through its context's watch.
#pragma once

#include "front/definitions.h"

#define MCP_STATELESS_VERSION "2026-07-28"

typedef enum {
  RPC_PARSE_ERROR = -32700,
  RPC_INVALID_REQUEST = -32600,
  RPC_UNKNOWN_METHOD = -32601,
  RPC_INVALID_PARAMS = -32602,
  RPC_INTERNAL_ERROR = -32603,
  RPC_NO_RESOURCE = -32002,
  RPC_HEADER_MISMATCH = -32020,
  RPC_UNSUPPORTED_VERSION = -32022,
} RpcCode;

// Hears the progress of a call that asked for it, on the thread that runs the call.
typedef struct {
  void (*notify)(void *context, const Json *notification);  // NULL to hear nothing
  void *context;
} McpListener;

// The answer to a message or a batch, in the context's arena. NULL if none is due: to a
// notification or a response. The context's watch must be the call's own. The context needs a
// lab only if `mcp_needs_lab`, and a watch only then or with a listener.
Json *mcp_answer(const Context *context, const Json *message, McpListener listener);

// Whether answering may use the lab, and so take long.
bool mcp_needs_lab(const Json *message);

// The answer to the `tools/call` request `message`, given the tool's reply.
Json *mcp_tool_answer(Arena *arena, const Json *message, const Json *reply);

// An error response. `id` may be NULL.
Json *mcp_error(Arena *arena, const Json *id, RpcCode code, const char *message);

// The error response to a request whose `_meta` does not suit its era, or NULL.
Json *mcp_refuse_meta(Arena *arena, const Json *request);

// The protocol version in a request's `_meta`. NULL if it has none, and so is of the handshake's
// era.
const Json *mcp_stated_version(const Json *message);

bool mcp_supports_version(const char *version);  // of either era
