// Everything that has a name, by kind: what `list` lists and `show` opens.
#pragma once

#include "tools/tool.h"

typedef struct {
  const char *name;
  // Adds {"name", "summary"} for each thing of the kind. NULL if there are too many to list.
  bool (*list)(const Context *context, Json *items, Error *error);
  // Adds the thing's fields to `result`; a long text goes in `text`. Adds nothing if there is none.
  bool (*show)(const Context *context, const char *name, Json *result, Error *error);
} Kind;

// Ends in a kind with no name. `show` tries them in this order.
const Kind *catalog_kinds(void);
const Kind *catalog_find_kind(const char *name, Error *error);
