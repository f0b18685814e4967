// From what a person or a model types to patterns for SQLite's full-text search. Nothing in the
// text is syntax: quotes, stars, AND and NEAR are only words, or the gaps between them.
#pragma once

#include "base/text.h"

// A word of a query that tells something.
typedef struct {
  const char *word;
  const char *pattern;  // the word in either spelling
  const char *prefix;   // any word that starts so
} QueryTerm;

typedef struct {
  LIST(QueryTerm) terms;  // none if the text has no word
  const char *phrase;     // the pattern of a short query as a whole, or NULL
} Query;

Query query_read(Arena *arena, const char *text);
