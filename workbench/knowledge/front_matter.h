// Markdown that opens with YAML between two lines of `---`, as knowledge entries and skills do.
#pragma once

#include "base/json.h"

typedef struct {
  Json *fields;  // every scalar is a string, or null if it is empty
  const char *body;
} Document;

// A text with no front matter is all body. Faulty YAML fails, and still gives the body.
bool document_parse(Arena *arena, const char *text, Document *document, Error *error);

// `fields` holds scalars and lists of them.
const char *document_print(Arena *arena, const Json *fields, const char *body);
