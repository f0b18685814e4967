// The requests of one MCP client that need the lab. A thread answers them in order.
//
// Every tool call is answered within the client's patience. A search stops early, with its best so
// far. Any other work goes on behind an answer of `complete: false`, and the same call, made again,
// gets its result.
#pragma once

#include "front/mcp.h"

typedef struct McpQueue McpQueue;

// Messages are written to the descriptor `output`, one to a line.
McpQueue *mcp_queue_open(Arena *arena, Lab *lab, int output, double patience_s, Error *error);

// Cancels whatever is left.
void mcp_queue_close(McpQueue *queue);

// Writes a message at once, unless it is NULL.
void mcp_queue_send(McpQueue *queue, const Json *message);

void mcp_queue_submit(McpQueue *queue, const Json *message);

// Stops the request with this id, which then gets no answer.
void mcp_queue_cancel(McpQueue *queue, const Json *id);

// Answers the calls whose time is up. To be called often. False once the client has gone.
bool mcp_queue_tick(McpQueue *queue);

// After the end of input: waits for the requests that are left, for as long as each is quick.
void mcp_queue_drain(McpQueue *queue, const Watch *watch);
