// The tools as a model sees them: which ones, their JSON Schemas, and the words that start it off.
#pragma once

#include "tools/tool.h"

// What a model may do unless the user allows more: all but touching files outside the workspace.
enum { AGENT_EFFECTS = EFFECT_ALL & ~EFFECT_FILES };

typedef enum { DIALECT_MCP, DIALECT_OPENAI, DIALECT_ANTHROPIC } Dialect;

extern const char *const DIALECT_NAMES[];  // ends in NULL

extern const char AGENT_INSTRUCTIONS[];

bool tool_is_offered(const Tool *tool, unsigned permitted);

// Like `tools_find`, among those that are offered.
const Tool *tools_find_offered(const char *name, unsigned permitted, Error *error);

// The definitions of the tools that are offered, in the table's order.
Json *tool_definitions(Arena *arena, Dialect dialect, unsigned permitted);

const char *arg_json_type(const Arg *arg);  // such as "integer"
