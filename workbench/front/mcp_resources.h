// What `show` opens, as MCP resources named kwb://<kind>/<name>. Private to the MCP core.
#pragma once

#include "tools/tool.h"

// Each fills the result of its method from the request's params.
bool resources_list(const Context *context, const Json *params, Json *result, Error *error);
bool resources_list_templates(const Context *context, const Json *params, Json *result,
                              Error *error);
bool resources_read(const Context *context, const Json *params, Json *result, Error *error);
